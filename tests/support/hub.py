"""A stand-in for the Hugging Face hub, on loopback."""

import hashlib
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub

COMMIT = "a" * 40


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        info = re.fullmatch(r"/api/models/[\w-]+/([\w.-]+)(?:/revision/(\w+))?", self.path)
        download = re.fullmatch(r"/[\w-]+/([\w.-]+)/resolve/(\w+)/(.+)", self.path)
        if not (info or download):
            self.send_error(404)
            return
        folder, revision = self.server.root / (info or download)[1], (info or download)[2]
        status, headers, body = 200, {"X-Repo-Commit": self.server.commit}, b""
        if not folder.is_dir():
            status, headers = 404, {"X-Error-Code": "RepoNotFound"}
        elif revision not in (None, "main", self.server.commit):
            status, headers = 404, {"X-Error-Code": "RevisionNotFound"}
        elif info:
            files = [{"rfilename": file.name} for file in folder.iterdir()]
            body = json.dumps({"id": info[1], "sha": self.server.commit, "siblings": files}).encode()
        elif (folder / download[3]).exists():
            body = (folder / download[3]).read_bytes()
            headers["ETag"] = f'"{hashlib.sha256(body).hexdigest()}"'
        else:
            status, headers = 404, {"X-Error-Code": "EntryNotFound"}
        if self.command == "GET" and self.path.endswith(".safetensors"):
            self.server.downloads.append(folder.name)
            self.server.gate.wait(60)
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        is_cut = self.server.cuts and self.path.endswith(self.server.cuts)
        self.wfile.write(body[: len(body) // 2 if is_cut else None] if self.command == "GET" else b"")

    do_HEAD = do_GET

    def log_message(self, *arguments):
        pass


@contextmanager
def stand_in(tmp_path, monkeypatch):
    """Serves each folder in its `root` as a model, under any owner. It hangs up part way through the file `cuts`.

    Each request for weights is listed in `downloads`, and waits while `gate` is closed.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.root, server.requests, server.commit, server.cuts = tmp_path / "hub", [], COMMIT, None
        server.downloads, server.gate = [], threading.Event()
        server.gate.set()
        url, constants = f"http://127.0.0.1:{server.server_port}", huggingface_hub.constants
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", url + "/{repo_id}/resolve/{revision}/{filename}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.gate.set()
            server.shutdown()
