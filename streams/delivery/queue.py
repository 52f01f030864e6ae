"""What has become of each document: the delivery journal."""

import json
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

from pss_inference.segmentation.events import (
    DocumentClassified,
    DocumentCompleted,
    DocumentCorrected,
)
from pss_inference.storage.database import open_database
from streams.kafka.follower_state import REMEMBERED_SECONDS

# `stale` is replaced and not yet withdrawn from the target; `gone` needs nothing more.
State = Literal["held", "due", "delivered", "stale", "gone"]
_MIGRATIONS = (
    """
    CREATE TABLE documents (
        id TEXT PRIMARY KEY, state TEXT NOT NULL, event TEXT, replaces TEXT NOT NULL,
        classified TEXT, note TEXT, receipt TEXT, tries INTEGER NOT NULL DEFAULT 0,
        arrived REAL NOT NULL, not_before REAL NOT NULL);
    CREATE INDEX waiting ON documents (state, tries, arrived)
    """,
)


@dataclass(frozen=True)
class Job:
    """A document's row in the journal."""

    id: str
    state: State
    document: DocumentCompleted | None
    replaces: list[str]
    classified: DocumentClassified | None
    note: str | None
    receipt: str | None
    arrived: float


class DeliveryQueue:
    """The journal of one target's documents. Call the methods that change it in a transaction."""

    def __init__(self, path: Path, hold_doubtful: bool, wait_for_type: float) -> None:
        self.database = open_database(path, _MIGRATIONS)
        self._hold, self._wait_for_type = hold_doubtful, wait_for_type
        with self.database.transaction():
            old = "DELETE FROM documents WHERE state IN ('delivered', 'gone') AND arrived < ?"
            self.database.execute(old, [time.time() - REMEMBERED_SECONDS])
            if not hold_doubtful:
                self.database.execute("UPDATE documents SET state = 'due' WHERE state = 'held'")

    def state(self, document: str) -> State | None:
        query = "SELECT state FROM documents WHERE id = ?"
        return cast(State | None, self.database.value(query, document))

    def count(self, state: State) -> int:
        return int(
            self.database.value("SELECT count(*) FROM documents WHERE state = ?", state) or 0
        )

    def _waiting(self, document: DocumentCompleted) -> State:
        return "held" if self._hold and document.needs_review else "due"

    def add(self, document: DocumentCompleted, arrived: float, replaces: list[str]) -> None:
        state, event = self._waiting(document), document.model_dump_json()
        wait = time.time() + self._wait_for_type
        self.database.execute(
            "INSERT OR IGNORE INTO documents (id, state, event, replaces, arrived, not_before)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            [document.document, state, event, json.dumps(replaces), arrived, wait],
        )

    def classify(self, event: DocumentClassified) -> None:
        self.change(event.document, classified=event.model_dump_json(), not_before=0)

    def correct(self, correction: DocumentCorrected, arrived: float) -> None:
        kept, replaces = {document.document for document in correction.documents}, []
        for old in filter(None, map(self.job, correction.replaces)):
            if old.id not in kept:
                # One that never left passes on the names of those that did.
                left = old.state == "delivered" or old.note is not None
                replaces += [old.id] if left else old.replaces
                self.change(old.id, state="stale")
        for document in correction.documents:
            if self.state(document.document) in ("held", "due"):
                event = document.model_dump_json()
                self.change(document.document, state=self._waiting(document), event=event)
            self.add(document, arrived, [*dict.fromkeys(replaces)])

    def change(self, document: str, **columns: object) -> None:
        settings = ", ".join(f"{name} = ?" for name in columns)
        query = f"UPDATE documents SET {settings} WHERE id = ?"
        self.database.execute(query, [*columns.values(), document])

    def postpone(self, document: str) -> None:
        """To the back, so that one which the target chokes on holds up no others."""
        self.database.execute("UPDATE documents SET tries = tries + 1 WHERE id = ?", [document])

    def job(self, document: str) -> Job | None:
        query = "SELECT state, event, replaces, classified, note, receipt, arrived FROM documents"
        if not (row := self.database.execute(f"{query} WHERE id = ?", [document]).fetchone()):
            return None
        state, event, replaces, classified, *rest = row
        return Job(
            document,
            state,
            event and DocumentCompleted.model_validate_json(event),
            json.loads(replaces),
            classified and DocumentClassified.model_validate_json(classified),
            *rest,
        )

    def next_jobs(self, most: int) -> list[Job]:
        """Withdrawals go first, which frees their names for what replaces them."""
        found = self.database.execute(
            "SELECT id FROM documents WHERE state = 'stale' OR (state = 'due' AND not_before <= ?)"
            " ORDER BY tries, state DESC, arrived LIMIT ?",
            [time.time(), most],
        )
        return [job for (document,) in found.fetchall() if (job := self.job(document))]
