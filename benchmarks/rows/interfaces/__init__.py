"""Rows about the command line, the HTTP API and the console."""
