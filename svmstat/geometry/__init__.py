"""Linear decision rules as equations and lines."""
