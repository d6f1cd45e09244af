"""Rows about separate runs."""
