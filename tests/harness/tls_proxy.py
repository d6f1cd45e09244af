"""A reverse proxy with TLS on loopback, set up as docs/security.md asks. Masters take turns."""

import http.client
import itertools
import ssl
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import trustme

from taskcore_master.web import PUBLIC_PREFIXES


class TlsProxy:
    def __init__(self, *urls):
        self.served = Counter()
        self.refused = []
        self.use(*urls)
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            def pass_on(self):
                path = urlsplit(self.path).path
                if path != "/" and not path.startswith(PUBLIC_PREFIXES):
                    proxy.refused.append(path)
                    self.send_error(404)
                    return
                url = next(proxy._turns)
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                master = http.client.HTTPConnection(urlsplit(url).netloc, timeout=60)
                headers = {**self.headers, "X-Forwarded-Proto": "https"}
                try:
                    master.request(self.command, self.path, body, headers)
                    answer = master.getresponse()
                    content = answer.read()
                except OSError:
                    self.send_error(502)
                    return
                finally:
                    master.close()
                proxy.served[url, self.command] += 1
                self.send_response_only(answer.status)
                for name, value in answer.getheaders():
                    if name.lower() != "transfer-encoding":
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_POST = pass_on

        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self._server.socket = context.wrap_socket(
            self._server.socket, server_side=True, do_handshake_on_connect=False
        )
        self.url = f"https://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def use(self, *urls):
        """From now on, only these masters take turns."""
        self._turns = itertools.cycle(urls)

    def close(self):
        self._server.shutdown()
        self._server.server_close()
