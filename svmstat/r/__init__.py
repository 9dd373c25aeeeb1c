"""Everything that involves R itself."""
