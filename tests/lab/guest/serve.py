"""Serves a folder on loopback, and again below /private/ for one login. Usage: serve.py FOLDER PORT USER:PASSWORD"""

from __future__ import annotations

import base64
import functools
import http.server
import sys
from typing import Any


class Handler(http.server.SimpleHTTPRequestHandler):
    def send_head(self) -> Any:
        if self.path.startswith("/private/"):
            if self.headers.get("Authorization") != f"Basic {base64.b64encode(sys.argv[3].encode()).decode()}":
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="mirror"')
                self.send_header("Content-Length", "0")
                self.end_headers()
                return None
            self.path = self.path.removeprefix("/private")
        return super().send_head()


if __name__ == "__main__":
    handler = functools.partial(Handler, directory=sys.argv[1])
    http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), handler).serve_forever()
