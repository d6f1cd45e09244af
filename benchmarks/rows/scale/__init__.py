"""Rows about what a deployment costs, and whether it holds as it grows."""
