"""Local endpoints for notifications: one for HTTP, and one for mail."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import StreamRequestHandler, ThreadingTCPServer
from types import SimpleNamespace


class Web(BaseHTTPRequestHandler):
    """Answers 200, or what `statuses` has for the path. With "hang" it says nothing."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.statuses.get(self.path, 200)
        call = {"headers": dict(self.headers), "body": body, "json": json.loads(body)}
        self.server.received.append(SimpleNamespace(path=self.path, status=status, **call))
        if status == "hang":
            self.server.closing.wait()
            return
        with suppress(OSError):
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write(self.path.encode())

    def log_message(self, *_):
        pass


class Mail(StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                lines = iter(self.rfile.readline, b".\r\n")
                text = b"".join(each.removeprefix(b".") for each in lines)
                letter = email.message_from_bytes(text, policy=email.policy.default)
                self.server.received.append(letter)
            self.wfile.write(b"250 ok\r\n")


@contextmanager
def receiving(handler):
    kind = ThreadingHTTPServer if handler is Web else ThreadingTCPServer
    with kind(("127.0.0.1", 0), handler) as server:
        server.socket.listen(64)
        server.received, server.statuses, server.closing = [], {}, threading.Event()
        server.address = f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
