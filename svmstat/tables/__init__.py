"""Data at the edge: reading, naming and checking it, and the block table that steps work on."""
