"""Oban for Python, on psycopg and uvloop."""
