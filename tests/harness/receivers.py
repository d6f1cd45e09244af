"""A real SMTP server and a webhook on loopback, which keep what they are sent."""

import asyncio
import email
import email.policy
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from aiosmtpd.smtp import SMTP, AuthResult


class Webhook:
    """It answers with `status`. While `answering` is clear, it trickles an answer with no end."""

    def __init__(self):
        self.asked = []
        self.accepted = []
        self.accepted_at = []
        self.status = 200
        self.answering = threading.Event()
        self.answering.set()
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                status = hook.status
                hook.asked.append(body)
                try:
                    self.wfile.write(f"HTTP/1.0 {status} X\r\nX-Wait: ".encode())
                    while not hook.answering.wait(0.2):
                        self.wfile.write(b".")
                    if status == 200:
                        hook.accepted_at.append(time.time())
                        hook.accepted.append(body)
                    self.wfile.write(b"\r\nContent-Length: 0\r\n\r\n")
                except OSError:
                    pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"json://127.0.0.1:{self._server.server_port}/alerts"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def close(self):
        self.answering.set()
        self._server.shutdown()
        self._server.server_close()


class MailServer:
    """`password` is the one that it accepts from whoever signs in."""

    password = "Hunter2secret"

    def __init__(self):
        self.mails = []
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(
            self._loop.create_server(self._session, "127.0.0.1", 0)
        )
        self.address = f"127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        self.url = f"mailto://{self.address}?from=taskcore@example.com&to=oncall@example.com"
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def _session(self):
        def check(server, session, envelope, mechanism, given):
            return AuthResult(success=given.password.decode() == self.password, handled=False)

        return SMTP(
            self, hostname="localhost", loop=self._loop, authenticator=check, auth_require_tls=False
        )

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        mail.recipients = envelope.rcpt_tos
        self.mails.append(mail)
        return "250 OK"

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
