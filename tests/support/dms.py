"""A server that stands in for paperless-ngx under `/api/`, and for a webhook at `/hook`."""

import email
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.paperless import PaperlessServer

TOKEN = "paperless-token"


class Dms(PaperlessServer):
    """The server's state, with the faults of the network that a test can switch on."""

    def __init__(self, url, major):
        super().__init__(major)
        self.url, self.lock = url, threading.Lock()
        self.down, self.turned_away = False, 0
        self.lose_uploads = self.lose_answers = 0  # So many of the next uploads, or their answers.
        self.hooks, self.hook_status, self.hook_headers = [], 200, {}
        self.updates, self.update_status = [], 200


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def date_time_string(self, timestamp=None):
        return super().date_time_string(self.server.dms.now().timestamp())

    def answer(self, status, value, headers=None):
        is_html = status >= 400 and isinstance(value, str)
        self.send_response(status)
        kind = "text/html; charset=utf-8" if is_html else "application/json"
        for name, text in {"Content-Type": kind, **(headers or {})}.items():
            self.send_header(name, text)
        self.end_headers()
        self.wfile.write((value if is_html else json.dumps(value)).encode())

    def respond(self):
        body, dms = self.rfile.read(int(self.headers["Content-Length"] or 0)), self.server.dms
        if dms.down:
            dms.turned_away += 1
            self.answer(503, "down")
        elif self.path != "/hook":
            with dms.lock:
                self.respond_as_paperless(dms, body)
        elif self.command == "POST":
            status = dms.hook_status  # A test may change it as soon as it sees the request.
            dms.hooks.append((dict(self.headers), body))
            self.answer(status, "", dms.hook_headers)
        else:
            status = dms.update_status
            dms.updates.append((dict(self.headers), body))
            self.answer(status, "")

    do_GET = do_POST = do_PATCH = respond

    def respond_as_paperless(self, dms, body):
        if int(self.headers["Accept"].removeprefix("application/json; version=")) > dms.api:
            return self.answer(406, {"detail": 'Invalid version in "Accept" header.'})
        if self.headers["Authorization"] != f"Token {TOKEN}":
            return self.answer(401, {"detail": "Invalid token."})
        url, is_upload = urlsplit(self.path), "multipart" in self.headers.get("Content-Type", "")
        if is_upload and dms.lose_uploads:
            dms.lose_uploads -= 1
            return None
        content = self.form(body) if is_upload else json.loads(body or "{}")
        status, value = dms.answer(self.command, url.path, dict(parse_qsl(url.query)), content)
        if is_upload and status == 200 and dms.lose_answers:
            dms.lose_answers -= 1
            return None
        version = "3.0.5" if dms.major == 3 else "2.20.15"
        return self.answer(status, value, {"X-Api-Version": str(dms.api), "X-Version": version})

    def form(self, body):
        head, fields = f"Content-Type: {self.headers['Content-Type']}\n\n".encode(), {}
        for part in email.message_from_bytes(head + body).get_payload():
            name, value = (
                part.get_param("name", None, "content-disposition"),
                part.get_payload(None, True),
            )
            fields[name] = (part.get_filename(), value) if name == "document" else value.decode()
        return fields


@contextmanager
def running_dms(major=3):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.dms = Dms(f"http://127.0.0.1:{server.server_port}", major)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server.dms
        finally:
            server.shutdown()
