"""A reverse proxy that ends TLS, with a certificate of its own making."""

import ssl
import threading
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PROXY_ADDRESS = "127.0.0.3"
"""What the server sees as its peer."""


def write_certificate(file, address="127.0.0.1"):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=proxy")
    host = x509.DNSName(address) if address[0].isalpha() else x509.IPAddress(ip_address(address))
    hosts = x509.SubjectAlternativeName([host])
    valid = (now - timedelta(days=1), now + timedelta(days=1))
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, *valid)
    certificate = builder.add_extension(hosts, critical=False).sign(key, hashes.SHA256())
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    file.write_bytes(certificate.public_bytes(pem) + private)
    return file


class Forwarder(BaseHTTPRequestHandler):
    def forward(self):
        """Like nginx, it adds to an `X-Forwarded-For` that the client sent."""
        headers = {name.lower(): value for name, value in self.headers.items()}
        chain = filter(None, [headers.get("x-forwarded-for"), self.client_address[0]])
        headers |= {"x-forwarded-for": ", ".join(chain), "x-forwarded-proto": "https"}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        upstream = HTTPConnection(*self.server.upstream, source_address=(PROXY_ADDRESS, 0))
        with closing(upstream), suppress(OSError):
            upstream.request(self.command, self.path, body, headers)
            reply = upstream.getresponse()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            while chunk := reply.read1():
                self.wfile.write(chunk)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward


@contextmanager
def tls_proxy(certificate, upstream, address="127.0.0.1"):
    """Gives its address."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    with ThreadingHTTPServer((address, 0), Forwarder) as server:
        server.upstream = upstream
        server.socket = context.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"https://{address}:{server.server_port}"
        finally:
            server.shutdown()
