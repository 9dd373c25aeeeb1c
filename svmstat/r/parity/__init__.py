"""Checking fits, splits and tuning results against live R."""
