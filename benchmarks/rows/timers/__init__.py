"""Rows about timers and schedules."""
