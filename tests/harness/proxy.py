"""A loopback TCP proxy in front of a test's own server, which can freeze or cut its connections."""

import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Proxy:
    def __init__(self, url):
        parts = urlsplit(url)
        self.port = parts.port  # the server's, or None while there is none
        self._host = parts.hostname
        self._listener = socket.create_server(("127.0.0.1", 0))
        credentials = parts.netloc.rpartition("@")[0]
        port = self._listener.getsockname()[1]
        self.url = parts._replace(netloc=f"{credentials}@127.0.0.1:{port}").geturl()
        self.answers_lost = 0
        self.requests_late = 0  # counted once the server has answered
        self.times_held = 0
        self.refusing = False
        self._to_lose = (b"", 0)
        self._to_delay = None
        self._flowing = threading.Event()
        self._flowing.set()
        self._pairs = set()
        self._late = set()
        threading.Thread(target=self._accept, daemon=True).start()

    def freeze(self):
        """Sockets stay open, and nothing passes."""
        self._flowing.clear()

    def thaw(self):
        self._flowing.set()

    def cut(self):
        """Ends the open connections, and returns how many there were."""
        pairs = list(self._pairs)
        for pair in pairs:
            _shut(*pair)
        return len(pairs)

    def lose_answers(self, request, every):
        """Each nth request that holds these bytes reaches the server, and is then cut off."""
        self._seen = 0
        self._to_lose = (request, every)

    def delay_request(self, request, wait):
        """The next request with these bytes is cut off, and reaches the server after `wait()`."""
        self._to_delay = request and (request, wait)

    def close(self):
        self.thaw()
        _shut(self._listener)
        self._listener.close()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=[client], daemon=True).start()

    def _serve(self, client):
        with suppress(OSError), client:
            if self.refusing or self.port is None:
                return
            with socket.create_connection((self._host, self.port)) as server:
                pair, doomed = (client, server), threading.Event()
                for each in pair:
                    each.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._pairs.add(pair)
                asking = threading.Thread(target=self._requests, args=[*pair, doomed], daemon=True)
                asking.start()
                self._answers(*pair, doomed)
                _shut(*pair)
                asking.join()
                self._pairs.remove(pair)

    def _requests(self, client, server, doomed):
        with suppress(OSError):
            for data in self._chunks(client):
                request, every = self._to_lose
                if every and request in data:
                    self._seen += 1
                    if self._seen % every == 0:
                        doomed.set()
                if (delay := self._to_delay) and delay[0] in data:
                    self._to_delay = None
                    self._late.add(server)
                    _shut(client)
                    delay[1]()
                    server.sendall(data)
                    break
                server.sendall(data)
            # Only this half, so that the server still acts on what it has been sent.
            server.shutdown(socket.SHUT_WR)

    def _answers(self, client, server, doomed):
        with suppress(OSError):
            for data in self._chunks(server):
                if server in self._late:
                    self.requests_late += 1
                    break
                if doomed.is_set():
                    self.answers_lost += 1
                    break
                client.sendall(data)

    def _chunks(self, source):
        data = None
        while data != b"":
            try:
                data = source.recv(1 << 16)
            except OSError:
                data = b""
            if not self._flowing.is_set():
                self.times_held += 1
                self._flowing.wait()
            if data:
                yield data


def _shut(*sockets):
    for each in sockets:
        with suppress(OSError):
            each.shutdown(socket.SHUT_RDWR)
