"""What a paperless-ngx server holds and answers.

`tests/integration/test_stand_in.py` holds it to recordings of 3.0.5 and 2.20.15. Requests that
they lack, such as a PATCH or the tasks of a barcode split's parts, follow its source.
"""

import hashlib
import uuid
from datetime import UTC, datetime, timedelta
from itertools import count

USER, ADMIN = 3, 1
PERMISSIONS = {
    *("add_document", "view_document", "change_document", "view_paperlesstask"),
    *("view_tag", "add_tag", "view_documenttype"),
}
_MODELS = {
    "documents": "document",
    "tasks": "paperlesstask",
    "tags": "tag",
    "document_types": "documenttype",
}
_ACTIONS = {"GET": "view", "POST": "add", "PATCH": "change"}
_LARGEST_PAGE = 3  # Far below the real one, so that tests turn pages.
GUESSED_DATE = "2027-01-02"  # What it makes of a document that is uploaded without one.
WORKER_LOST = "WorkerLostError", "Worker exited prematurely: signal 9 (SIGKILL) Job: 34."


def _date(moment):
    return moment and moment.isoformat().replace("+00:00", "Z")


class PaperlessServer:
    """A test says what becomes of the next uploads in `fates`.

    A fate is "stored", "split", "vanishes", "workflow" (another owner), "shared" (with a group),
    "started" or "pending" (for good), or a failure's type and message.
    """

    def __init__(self, major=3):
        self.major, self.user, self.permissions = major, USER, set(PERMISSIONS)
        self.documents, self.tasks, self.tags, self.document_types = [], [], [], []
        self.fates, self.refused = [], []  # The latter are names that a proxy finds too large.
        self.task_numbers, self.document_numbers = count(1), count(1)
        self.polls_move_tasks, self.clock_ahead = True, timedelta()

    @property
    def api(self):
        return 10 if self.major == 3 else 9

    def now(self):
        return datetime.now(UTC) + self.clock_ahead

    def checksum(self, pdf):
        return hashlib.new("sha256" if self.major == 3 else "md5", pdf).hexdigest()

    def tag_names(self, document):
        return {tag["name"] for tag in self.tags if tag["id"] in document["tags"]}

    def add(self, kind, name, owner=None, **fields):
        """A tag or a document type."""
        rows = getattr(self, kind)
        rows.append({"id": len(rows) + 1, "name": name, "owner": owner, **fields})
        return rows[-1]

    def answer(self, method, path, query, body):
        kind, _, rest = path.removeprefix("/api/").strip("/").partition("/")
        if rest == "bulk_edit":
            return self._bulk_edit(body)
        if f"{_ACTIONS[method]}_{_MODELS[kind]}" not in self.permissions:
            if rest == "post_document":
                return 403, "Insufficient permissions"
            return 403, {"detail": "You do not have permission to perform this action."}
        if rest == "post_document":
            return self._upload(body)
        if method == "POST":
            return 201, self._shown(kind, self.add(kind, **{"owner": self.user} | body))
        rows = [row for row in getattr(self, kind) if self._can_see(row)]
        if method == "GET":
            return 200, self._listed(kind, rows, query)
        for row in (row for row in rows if str(row["id"]) == rest):
            if body.get("created", "") is None:
                return 400, {"created": ["This field may not be null."]}
            row.update(body)
            return 200, self._shown(kind, row)
        return 404, {"detail": "No Document matches the given query."}

    def _can_see(self, row):
        return row["owner"] in (None, self.user) and not row.get("is_in_trash")

    def _listed(self, kind, rows, query):
        page = int(query.pop("page", 1))
        size = min(int(query.pop("page_size", 25)), _LARGEST_PAGE)
        for key, value in query.items():
            rows = [row for row in rows if str(row[key.split("__")[0]]).lower() == value.lower()]
        shown = [self._shown(kind, row) for row in reversed(rows)]
        if kind == "tasks" and self.polls_move_tasks:
            for task in [*self.tasks]:
                self.step(task)
        if kind == "tasks" and self.major == 2:
            return shown
        return {
            "count": len(shown),
            "next": f"?page={page + 1}" if page * size < len(shown) else None,
            "previous": f"?page={page - 1}" if page > 1 else None,
            "results": shown[(page - 1) * size : page * size],
            **({"all": [row["id"] for row in shown]} if self.major == 2 else {}),
            **({"display_count": len(shown)} if (kind, self.major) == ("tags", 3) else {}),
        }

    def _bulk_edit(self, edit):
        chosen = [one for one in self.documents if one["id"] in edit["documents"]]
        if not chosen or any(one.get("is_in_trash") for one in chosen):
            problem = "Some documents in documents don't exist or were specified twice."
            return 400, {"documents": [problem]}
        if "change_document" not in self.permissions or not all(map(self._can_see, chosen)):
            return 403, "Insufficient permissions"
        assert edit["method"] == "modify_tags"
        for one in chosen:
            added = {*one["tags"], *edit["parameters"]["add_tags"]}
            one["tags"] = sorted(added - {*edit["parameters"]["remove_tags"]})
        return 200, {"result": "OK"}

    def _upload(self, form):
        if not form:
            return 400, {"document": ["No file was submitted."]}
        name, pdf = form.pop("document")
        if name.rpartition("_")[0] in self.refused:
            return 413, "too large"
        fate = self.fates.pop(0) if self.fates else "stored"
        return 200, self._new_task(name, self.checksum(pdf), form, fate)["task_id"]

    def _new_task(self, name, checksum, form, fate):
        task = {"id": next(self.task_numbers), "task_id": str(uuid.uuid4()), "owner": self.user}
        task |= {"name": name, "checksum": checksum, "form": form, "fate": fate}
        task |= {"status": "pending", "created": self.now(), "started": None, "done": None}
        self.tasks.append(task | {"data": None, "text": None, "document": None})
        return self.tasks[-1]

    def step(self, task):
        """Takes it to its next status, unless its fate keeps it where it is."""
        if task["status"] == "pending" != task["fate"]:
            task.update(status="started", started=self.now())
        elif task["status"] == "started" != task["fate"]:
            task.update(done=self.now(), **self._consume(task))

    def _consume(self, task):
        name, fate = task["name"], task["fate"]
        same = [one for one in self.documents if one["checksum"] == task["checksum"]]
        if isinstance(fate, tuple):
            data = {"error_type": fate[0], "error_message": fate[1], "traceback": "(left out)"}
            return {"status": "failure", "data": data, "text": fate[1]}
        if fate in ("split", "vanishes"):
            for number in range(2 * (fate == "split")):
                part = f"{name.removesuffix('.pdf')}_document_{number}.pdf"
                own = self.fates.pop(0) if self.fates else "stored"
                self._new_task(part, uuid.uuid4().hex, task["form"], own)
            reason = "Barcode splitting complete!" if fate == "split" else "Stopped"
            return {"status": "success", "data": {"reason": reason}, "text": reason}
        if same and self.major == 2:
            text = f"{name}: Not consuming {name}: It is a duplicate of {same[0]['title']}"
            text += f" (#{same[0]['id']})."
            if same[0].get("is_in_trash"):
                text += " Note: existing document is in the trash."
            return {"status": "failure", "text": text, "document": same[0]["id"]}
        number, form = next(self.document_numbers), task["form"]
        self.documents.append(
            {
                "id": number,
                "title": form.get("title", name.removesuffix(".pdf")),
                "created": form.get("created", GUESSED_DATE),
                "added": _date(self.now()),
                "tags": [int(form["tags"])] if "tags" in form else [],
                "document_type": int(form["document_type"]) if "document_type" in form else None,
                "original_file_name": name,
                "owner": ADMIN if fate == "workflow" else task["owner"],
                "checksum": task["checksum"],
                "is_shared": fate == "shared",
            }
        )
        text = f"Success. New document id {number} created"
        data = {"document_id": number}
        return {"status": "success", "data": data, "text": text, "document": number}

    def _shown(self, kind, row):
        if kind == "tasks":
            return self._shown_task(row)
        shown = {"id": row["id"], "owner": row["owner"], "user_can_change": True}
        if kind == "documents":
            own = "title", "created", "added", "tags", "document_type", "original_file_name"
            is_shared = row["is_shared"] and row["owner"] == self.user
            return shown | {key: row[key] for key in own} | {"is_shared_by_requester": is_shared}
        algorithm = row.get("matching_algorithm", 1)
        return shown | {"name": row["name"], "matching_algorithm": algorithm}

    def _shown_task(self, task):
        shown = {key: task[key] for key in ("id", "task_id", "owner")}
        shown |= {"date_created": _date(task["created"]), "date_done": _date(task["done"])}
        if self.major == 2:
            return shown | {
                "task_file_name": task["name"],
                "status": task["status"].upper(),
                "result": task["text"],
                "related_document": task["document"] and str(task["document"]),
            }
        return shown | {
            "status": task["status"],
            "date_started": _date(task["started"]),
            "input_data": {"filename": task["name"]},
            "result_data": task["data"],
            "related_document_ids": [task["document"]] if task["document"] else [],
        }
