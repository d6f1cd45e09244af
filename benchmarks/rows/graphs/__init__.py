"""Rows about tasks that wait for other tasks."""
