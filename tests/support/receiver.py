"""A receiver of webhooks, on loopback."""

import hmac
import json
import threading
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

HANG, HANG_UP = "hang", "hang up"


class Received(NamedTuple):
    path: str
    headers: Message
    body: bytes

    @property
    def event(self):
        return json.loads(self.body)

    def is_signed_by(self, secret, header="X-Webhook-Signature"):
        signed = self.headers["X-Webhook-Timestamp"].encode() + b"." + self.body
        return self.headers[header] == "sha256=" + hmac.new(secret.encode(), signed, "sha256").hexdigest()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        receiver, answer = self.server, self.server.answer
        receiver.got.append(Received(self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
        if answer == HANG:
            receiver.closing.wait()
        if answer in (HANG, HANG_UP):
            self.close_connection = True
            return
        self.send_response(answer)
        for name, value in {"Content-Length": "0", **receiver.reply_headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    """`answer` is a status, HANG or HANG_UP. With `tls`, a server's SSLContext, it speaks HTTPS."""

    request_queue_size = 128

    def __init__(self, answer=200, host="127.0.0.1", port=0, tls=None):
        super().__init__((host, port), _Handler)
        self.answer, self.reply_headers, self.tls = answer, {}, tls
        self.got, self.connections, self.closing = [], 0, threading.Event()
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://{host}:{self.port}/hook"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def server_bind(self):
        """The base's would look this address up."""
        self.socket.bind(self.server_address)
        self.server_address = self.socket.getsockname()

    def finish_request(self, request, client_address):
        self.connections += 1
        with suppress(OSError):
            super().finish_request(self.tls.wrap_socket(request, True) if self.tls else request, client_address)

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def types(self):
        return sorted(each.event["type"] for each in self.got)
