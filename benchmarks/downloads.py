"""A web server on loopback, and the client that an agent runs against it."""

import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BLOCK = memoryview(bytes(2**20))
CLIENT = """
import http.client, ssl
trust, buffer = ssl.create_default_context(cafile={certificate!r}), bytearray(2**20)
proxy = os.environ['HTTP_PROXY'].removeprefix('http://') if {proxied} else None

def fetch(scheme, server, size):
    began, path = time.perf_counter(), f'/{{size}}'
    if scheme == 'https':
        link = http.client.HTTPSConnection(proxy or server, context=trust)
        if proxy:
            link.set_tunnel(server)
    else:
        link = http.client.HTTPConnection(proxy or server)
        path = f'http://{{server}}{{path}}' if proxy else path
    link.request('GET', path)
    reply = link.getresponse()
    while read := reply.readinto(buffer):
        size -= read
    assert (reply.status, size) == (200, 0), reply.reason
    link.close()
    return time.perf_counter() - began

for n in itertools.count():
    until(order := f'{folder}/order-{{n}}')
    *what, times = json.load(open(order))
    for time_ in range(times):
        note(f'{folder}/seconds-{{n}}', time_, fetch(*what))
"""
"""A script for the agent. Each download is a new connection, and is read to its end."""


class Zeros(BaseHTTPRequestHandler):
    """Serves as many bytes as the path says."""

    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        size = int(self.path[1:])
        self.send_response_only(200)
        self.send_header("Content-Length", str(size))
        self.end_headers()
        for sent in range(0, size, len(BLOCK)):
            self.wfile.write(BLOCK[: size - sent])


@contextmanager
def serving(certificate: Path | None) -> Iterator[str]:
    """Gives the server's address. With a certificate, it speaks TLS."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Zeros) as server:
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            server.socket = context.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
