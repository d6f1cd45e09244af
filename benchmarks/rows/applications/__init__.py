"""Rows about what an application's handlers use: Django, hooks, isolation and workflows."""
