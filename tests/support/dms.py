"""A stand-in for paperless-ngx 3 and a webhook's receiver, after their documentation."""

import email
import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlsplit

TOKEN = "paperless-token"


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, value, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def admitted(self):
        if self.server.dms.down:
            self.server.dms.turned_away += 1
            return self.answer("down", 503)
        pinned = self.headers["Accept"] == "application/json; version=10"
        if self.path == "/hook" or (self.headers["Authorization"] == f"Token {TOKEN}" and pinned):
            return True
        return self.answer("who are you", 401)

    def do_GET(self):
        if not self.admitted():
            return
        url, dms = urlsplit(self.path), self.server.dms
        wanted = {key.removesuffix("__iexact"): value for key, value in parse_qsl(url.query)}
        rows = getattr(dms, url.path.split("/")[2])
        self.answer({"results": [row for row in rows if wanted.items() <= row.items()]})
        if rows is dms.tasks:  # A task is done only after it has been seen to wait.
            for task in [task for task in rows if task["status"] == "pending"]:
                dms.documents.append(task["upload"] | {"id": len(dms.documents) + 1})
                task.update(status="success", result_data={"document_id": len(dms.documents)})

    def do_POST(self):
        body, dms = self.rfile.read(int(self.headers["Content-Length"])), self.server.dms
        if not self.admitted():
            return
        if self.path == "/hook":
            dms.hooks.append((dict(self.headers), body))
            self.answer("", dms.hook_status)
        elif self.path == "/api/tags/":
            dms.tags.append(json.loads(body) | {"id": len(dms.tags) + 1})
            self.answer(dms.tags[-1], 201)
        elif self.path == "/api/documents/bulk_edit/":
            dms.edits.append(json.loads(body))
            self.answer({"result": "OK"})
        else:
            self.upload(body, dms)

    def upload(self, body, dms):
        head = f"Content-Type: {self.headers['Content-Type']}\n\n".encode()
        fields = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in email.message_from_bytes(head + body).get_payload()
        }
        checksum = hashlib.sha256(fields.pop("document")).hexdigest()
        upload = {name: value.decode() for name, value in fields.items()} | {"checksum": checksum}
        if upload["title"] in dms.refused:
            return self.answer("too large", 413)
        dms.tasks.append({"task_id": f"t{len(dms.tasks)}", "status": "pending", "upload": upload})
        if dms.lose_answers:
            dms.lose_answers -= 1
            return None
        return self.answer(dms.tasks[-1]["task_id"])


@contextmanager
def running_dms():
    lists = "documents", "tasks", "tags", "document_types", "hooks", "edits", "refused"
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.dms = SimpleNamespace(
            down=False, hook_status=200, turned_away=0, lose_answers=0, **{n: [] for n in lists}
        )
        server.dms.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server.dms
        server.shutdown()
