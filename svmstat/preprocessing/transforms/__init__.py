"""Learned numbers and how to apply them. Many steps share each transform."""
