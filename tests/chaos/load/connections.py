"""Connections that are used again, because a new session costs far more than its statements."""

import select
from collections import deque
from contextlib import contextmanager, suppress

import psycopg

_MOST_IDLE = 6


class Connections:
    def __init__(self, **options):
        self._options = {"connect_timeout": 10, "prepare_threshold": None, **options}
        self._idle = deque()

    @contextmanager
    def borrow(self, url):
        """`url` is used only if a new one is needed. Any error closes the connection."""
        conn = self._take_idle() or psycopg.connect(url, **self._options)
        is_kept = False
        try:
            yield conn
            is_kept = len(self._idle) < _MOST_IDLE
        finally:
            self._idle.append(conn) if is_kept else conn.close()

    def close(self):
        while conn := self._take_idle():
            conn.close()

    def _take_idle(self):
        with suppress(IndexError):
            while conn := self._idle.pop():
                poll = select.poll()
                poll.register(conn, select.POLLIN)
                if not poll.poll(0):  # else the other end has closed it
                    return conn
                conn.close()
        return None
