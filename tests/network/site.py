"""A web site on loopback that also plays the company's proxy, so any `.test` name leads to it."""

import select
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NO_LOOKUPS = {"RES_OPTIONS": "attempts:0"}
"""With this, the C library sends no DNS query, and finds no name beyond /etc/hosts."""
DOWNLOAD = "python3 -c \"import urllib.request as u; u.urlopen('http://{}/')\""


class Site(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = sent or self.server.files.get(self.path, b"hello")
        self.server.received.append((self.path, dict(self.headers)))
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_GET

    def do_CONNECT(self):
        self.server.received.append((self.path, dict(self.headers)))
        self.close_connection = True
        self.send_response(403 if self.path.startswith("blocked.") else 200)
        self.end_headers()
        with socket.create_connection(self.server.server_address) as inner, suppress(OSError):
            other = {inner: self.connection, self.connection: inner}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(2**16):
                other[ready].sendall(data)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 512

    def handle_error(self, *_):
        """A client may hang up at any moment."""

    def saw(self, host):
        return any(host in f"{path} {headers.get('Host')}" for path, headers in self.received)


@contextmanager
def serving(files=()):
    with Server(("127.0.0.1", 0), Site) as server:
        server.received, server.files, server.port = [], dict(files), server.server_port
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
