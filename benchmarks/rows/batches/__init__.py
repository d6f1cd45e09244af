"""Rows about the items of a batch."""
