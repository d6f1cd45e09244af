"""Rows about shell jobs on an SSH host."""
