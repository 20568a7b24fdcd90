"""A web server on loopback, for the tests of downloads."""

import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serve(answer):
    """`answer(path, headers)` gives a status, headers and a body, which is bytes or an iterable of them.

    The server has `url`, `requests`, `stop`, and the event `stopped`, on which an answer may wait to hang.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append((self.command, self.path))
            status, headers, body = answer(self.path, self.headers)
            self.send_response(status)
            for name, value in (({"Content-Length": len(body)} if isinstance(body, bytes) else {}) | headers).items():
                self.send_header(name, str(value))
            with suppress(ConnectionError):  # the client may hang up
                self.end_headers()
                if self.command == "GET":
                    self.wfile.writelines([body] if isinstance(body, bytes) else body)

        do_HEAD = do_GET

        def log_message(self, *_): ...

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.url, server.requests = f"http://127.0.0.1:{server.server_port}", []
    server.stopped = threading.Event()
    server.stop = lambda: (server.stopped.set(), server.shutdown(), server.server_close())
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield server
    finally:
        server.stop()


def allow_only_loopback(monkeypatch):
    """Stop every look-up of another host, and give the list of those that were tried."""
    tried, look_up = [], socket.getaddrinfo

    def guarded(host, *arguments, **options):
        if host != "127.0.0.1":
            tried.append(host)
            raise socket.gaierror(f"{host} is not the test's server")
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    monkeypatch.setenv("no_proxy", "*")
    return tried
