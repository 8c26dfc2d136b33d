"""Loopback servers that answer as Hugging Face, Kaggle and their storage do."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote, unquote

COMMIT = "c0ffee" * 6 + "abcd"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((unquote(self.path), self.headers.get("Range"), self.headers.get("Authorization")))
        status, headers, body, sent = self.server.answer(unquote(self.path), self.headers)
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[:sent])

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url, self.requests = f"http://127.0.0.1:{self.server_port}", []


class Storage(_Server):
    def __init__(self, files):
        super().__init__()
        self.files, self.ranges = files, True
        # For a name, what its next requests meet: a number of bytes before the line is cut, or "busy".
        self.troubles = {}

    def answer(self, path, headers):
        body = self.files[path[1:]]
        trouble = self.troubles[path[1:]].pop(0) if self.troubles.get(path[1:]) else None
        tag = {"ETag": f'"{hashlib.sha256(body).hexdigest()}"'}
        if trouble == "busy":
            return 503, {}, b"", None
        if not (self.ranges and headers.get("Range")):
            return 200, tag, body, trouble
        start = int(headers["Range"].removeprefix("bytes=").rstrip("-"))
        if start >= len(body):
            return 416, {}, b"", None
        return 206, tag | {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"}, body[start:], trouble

    def ranges_asked(self, name):
        return [span for path, span, _ in self.requests if path == f"/{name}"]


class Site(_Server):
    """The data set some/dora, gated, at the tag v1.1. On Kaggle it is the stored file mirror.zip."""

    def __init__(self, storage):
        super().__init__()
        self.storage = storage

    def answer(self, path, headers):
        if path.partition("?")[0] == "/api/v1/datasets/download/some/dora":
            return 302, {"Location": f"{self.storage.url}/mirror.zip"}, b"", None
        if "/some/dora/" not in path:
            return 401, {}, b"", None
        if path == "/api/datasets/some/dora/revision/v1.1":
            listing = {"sha": COMMIT, "siblings": [{"rfilename": name} for name in self.storage.files]}
            return 200, {}, json.dumps(listing).encode(), None
        if f"/resolve/{COMMIT}/" not in path:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b"", None
        if headers.get("Authorization") != "Bearer accepted":
            return 403 if headers.get("Authorization") else 401, {"X-Error-Code": "GatedRepo"}, b"", None
        return 302, {"Location": f"{self.storage.url}/{quote(path.partition(COMMIT + '/')[2])}"}, b"", None


@contextmanager
def serving(server):
    thread = threading.Thread(target=server.serve_forever, args=(0.01,))
    thread.start()
    try:
        yield server
    finally:
        server.shutdown()
        server.server_close()
        thread.join()
