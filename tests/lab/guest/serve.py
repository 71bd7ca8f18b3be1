"""Serves a folder on loopback. Usage: serve.py FOLDER PORT USER:PASSWORD [TOKEN]

It is there again below /private/ for the login, and below /TOKEN/, where its listings have absolute links.
"""

from __future__ import annotations

import base64
import functools
import http.server
import io
import os
import sys
from typing import Any
from urllib.parse import quote


class Handler(http.server.SimpleHTTPRequestHandler):
    absolute = ""

    def send_head(self) -> Any:
        if self.path.startswith("/private/"):
            if self.headers.get("Authorization") != f"Basic {base64.b64encode(sys.argv[3].encode()).decode()}":
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="mirror"')
                self.send_header("Content-Length", "0")
                self.end_headers()
                return None
            self.path = self.path.removeprefix("/private")
        for token in sys.argv[4:]:
            if self.path.startswith(f"/{token}/"):
                self.absolute = f"http://{self.headers['Host']}{self.path}"
                self.path = self.path.removeprefix(f"/{token}")
        return super().send_head()

    def list_directory(self, path: Any) -> Any:
        if not self.absolute:
            return super().list_directory(path)
        links = "".join(f'<a href="{self.absolute}{quote(name)}">{name}</a>' for name in sorted(os.listdir(path)))
        page = f"<!DOCTYPE html><title>Index of {self.absolute}</title>{links}".encode()
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        return io.BytesIO(page)


if __name__ == "__main__":
    handler = functools.partial(Handler, directory=sys.argv[1])
    http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[2])), handler).serve_forever()
