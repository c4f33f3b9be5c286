"""A plain static host on loopback, which sends no header that the site could lean on."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath

_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".wasm": "application/wasm",
    ".svg": "image/svg+xml",
}


class Host:
    """A context manager. Assign `files` to deploy. `served` lists the names that were sent."""

    def __init__(self, files, under="/"):
        self.files = files
        self.under = under
        self.served = []
        self.reachable = True
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.host = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}{under}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        """Keeps test output clean."""

    def do_GET(self):
        host = self.server.host
        if not host.reachable:
            return
        path = self.path.partition("?")[0]
        name = path.removeprefix(host.under) or "index.html"
        content = host.files.get(name) if path.startswith(host.under) else None
        with suppress(ConnectionError):
            if content is None:
                self.send_error(404)
                return
            host.served.append(name)
            self.send_response(200)
            kind = _TYPES.get(PurePosixPath(name).suffix, "application/octet-stream")
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)
