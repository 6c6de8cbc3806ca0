"""A relay on loopback to a test's own Doccano: a forwarded port, a TLS front, or version 1.8.5."""

import json
import re
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


@contextmanager
def relay(url, tls=None, assigned=None):
    """Yields its address. With a list as `assigned`, it takes assignments as 1.8.5 does."""

    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            bulk = re.fullmatch(r"/v1/projects/(\d+)/assignments/bulk_assign", self.path)
            if bulk and assigned is not None:
                assigned.append((int(bulk[1]), json.loads(body)))
                status, headers, content = 201, [], b""
            else:
                behind = HTTPConnection(urlsplit(url).netloc)
                behind.request(self.command, self.path, body, dict(self.headers))
                reply = behind.getresponse()
                status, headers, content = reply.status, reply.getheaders(), reply.read()
                behind.close()
            self.send_response_only(status)
            for name, value in headers:
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PATCH = do_DELETE = answer

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as front:
        if tls:
            front.socket = tls.wrap_socket(front.socket, server_side=True)
        threading.Thread(target=front.serve_forever, daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{front.server_port}"
        finally:
            front.shutdown()
