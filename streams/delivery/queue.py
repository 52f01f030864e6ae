"""What has become of each document: the delivery journal."""

import datetime
import json
import math
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, cast

from pss_inference.pdf.naming import NameTemplate, file_name
from pss_inference.segmentation.events import (
    DocumentClassified,
    DocumentCompleted,
    DocumentCorrected,
)
from pss_inference.storage.database import Database, open_database
from streams.delivery.lost_pages import LostPages
from streams.delivery.metadata import Metadata, MetadataRecord
from streams.kafka.account import Account
from streams.kafka.follower_state import REMEMBERED_SECONDS

# `stale` is replaced and not yet withdrawn from the target; `gone` needs nothing more.
State = Literal["held", "due", "aside", "delivered", "stale", "gone"]
_MIGRATIONS = (
    """
    CREATE TABLE documents (
        id TEXT PRIMARY KEY, state TEXT NOT NULL, event TEXT, replaces TEXT NOT NULL,
        classified TEXT, note TEXT, receipt TEXT, tries INTEGER NOT NULL DEFAULT 0,
        arrived REAL NOT NULL, not_before REAL NOT NULL);
    CREATE INDEX waiting ON documents (state, tries, arrived)
    """,
    """
    ALTER TABLE documents ADD COLUMN name TEXT;
    ALTER TABLE documents ADD COLUMN reason TEXT;
    ALTER TABLE documents ADD COLUMN refusals INTEGER NOT NULL DEFAULT 0
    """,
    """
    ALTER TABLE documents ADD COLUMN revision INTEGER;
    ALTER TABLE documents ADD COLUMN sent_again INTEGER NOT NULL DEFAULT 0;
    CREATE INDEX outdated ON documents (state, revision) WHERE revision IS NOT NULL;
    UPDATE documents SET not_before = 0 WHERE state = 'stale';
    CREATE TABLE lost_pages (
        document TEXT NOT NULL, stream TEXT NOT NULL, scan TEXT, page INTEGER NOT NULL, bytes TEXT);
    CREATE INDEX lost_by_document ON lost_pages (document);
    CREATE INDEX lost_by_number ON lost_pages (stream, page);
    CREATE INDEX lost_by_bytes ON lost_pages (bytes)
    """,
    # `name` stays the default name, by which a scan's name finds its documents.
    """
    ALTER TABLE documents ADD COLUMN metadata TEXT;
    ALTER TABLE documents ADD COLUMN file_name TEXT
    """,
)
JOURNAL = "journal.db"
_FIRST_RETRY_SECONDS = 60
_LONGEST_POSTPONEMENT = 240
# The documents that replace the one called `old`, and are not yet in place.
_AWAITED = (
    "SELECT new.id FROM documents AS new, json_each(new.replaces)"
    " WHERE new.state IN ('held', 'due', 'aside') AND value = old.id"
)


def open_journal(path: Path) -> Database:
    return open_database(path, _MIGRATIONS)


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
    tries: int
    refusals: int
    revision: int | None  # That of a correction which kept its pages, until the target has it.
    sent_again: bool  # Its pages expired, and have all come again in other documents.
    record: MetadataRecord

    @property
    def suggested_type(self) -> str | None:
        return self.classified.suggested_type if self.classified else None

    @property
    def metadata(self) -> Metadata:
        return self.record.current(self.suggested_type)


class DeliveryQueue:
    """The journal of one target's documents. Call the methods that change it in a transaction."""

    def __init__(
        self,
        path: Path,
        hold_doubtful: bool,
        wait_for_type: float,
        template: NameTemplate | None = None,
    ) -> None:
        self.database, self._template = open_journal(path), template or NameTemplate()
        self.account, self._lost = Account(self.database), LostPages(self.database)
        self._hold, self._wait_for_type = hold_doubtful, wait_for_type
        if not hold_doubtful:
            with self.database.transaction():
                self.database.execute("UPDATE documents SET state = 'due' WHERE state = 'held'")

    def forget_old(self) -> None:
        old = (
            "DELETE FROM documents"
            " WHERE state IN ('delivered', 'gone') AND revision IS NULL AND arrived < ?"
        )
        self.database.execute(old, [time.time() - REMEMBERED_SECONDS])
        self._lost.forget_old()

    def state(self, document: str) -> State | None:
        query = "SELECT state FROM documents WHERE id = ?"
        return cast(State | None, self.database.value(query, document))

    def count(self, state: State) -> int:
        return int(
            self.database.value("SELECT count(*) FROM documents WHERE state = ?", state) or 0
        )

    def add(
        self,
        document: DocumentCompleted,
        arrived: float,
        replaces: list[str],
        is_whole: bool,
        scanned: datetime.date | None = None,
    ) -> None:
        """One whose pages are not all on disk is not accounted for, and is soon set aside."""
        name, event = document.document, document.model_dump_json()
        state = "held" if self._hold and document.needs_review and is_whole else "due"
        if (known := self.state(name)) is None:
            wait = time.time() + self._wait_for_type
            self.database.execute(
                "INSERT INTO documents (id, state, event, replaces, arrived, not_before, name)"
                " VALUES (?, ?, ?, ?, ?, ?, ?)",
                [name, state, event, json.dumps(replaces), arrived, wait, file_name(document)],
            )
            scanned = scanned or datetime.date.fromtimestamp(arrived)
            self.describe(document, MetadataRecord.new(document, scanned))
            if is_whole:
                for loser in self._lost.find_in(document):
                    if self.state(loser) in ("due", "aside"):
                        self.change(loser, sent_again=True)
            else:
                self._lost.add(document)
        elif known in ("held", "due"):
            self.change(name, state=state, event=event)
        else:
            return
        if is_whole:
            self.account.enter_document(document, "safe" if state == "held" else "waiting")

    def name_of(
        self, document: DocumentCompleted, record: MetadataRecord, suggested_type: str | None
    ) -> str:
        metadata = record.current(suggested_type)
        described = document.model_copy(update=metadata.model_dump())
        return self._template.name(described, metadata.document_type, record.scanned)

    def describe(
        self, document: DocumentCompleted, record: MetadataRecord, suggested_type: str | None = None
    ) -> None:
        """Keeps the record, and the name that follows from it."""
        name = self.name_of(document, record, suggested_type)
        self.change(document.document, metadata=record.model_dump_json(), file_name=name)

    def classify(self, event: DocumentClassified) -> None:
        self.change(event.document, classified=event.model_dump_json())
        if self.state(event.document) != "aside":
            self.change(event.document, not_before=0)

    def is_outdated(self, correction: DocumentCorrected) -> bool:
        """Whether it would deliver pages that have come again in other documents."""
        return any(old.sent_again for old in filter(None, map(self.job, correction.replaces)))

    def pass_over(self, correction: DocumentCorrected, arrived: float) -> None:
        """Its documents count as sent again too, so that corrections of them are outdated."""
        self.database.executemany(
            "INSERT OR IGNORE INTO documents (id, state, replaces, arrived, not_before, name,"
            " sent_again) VALUES (?, 'gone', '[]', ?, 0, ?, 1)",
            [(one.document, arrived, file_name(one)) for one in correction.documents],
        )

    def correct(
        self, correction: DocumentCorrected, arrived: float, whole: Collection[str]
    ) -> None:
        kept, replaces = {document.document: document for document in correction.documents}, []
        earlier = [*filter(None, map(self.job, correction.replaces))]
        scanned = min((old.record.scanned for old in earlier), default=None)
        for old in earlier:
            if old.id in kept:
                self._revise(old, kept[old.id], correction.revision)
            else:
                # Any try may have arrived. One that may not have passes on the names that it had.
                if old.state == "delivered" or old.tries or old.note is not None:
                    replaces.append(old.id)
                if old.state != "delivered":
                    replaces += old.replaces
                self.change(old.id, state="stale", not_before=0, revision=None, reason=None)
        # The first may take the name of the document that it replaces, so it goes last.
        for document in reversed(correction.documents):
            is_whole = document.document in whole
            self.add(document, arrived, [*dict.fromkeys(replaces)], is_whole, scanned)

    def _revise(self, job: Job, document: DocumentCompleted, revision: int) -> None:
        """Any try may have arrived with the old details, so an update follows the delivery."""
        if job.state not in ("stale", "gone"):
            due = revision if job.tries or job.state == "delivered" else None
            self.change(job.id, event=document.model_dump_json(), revision=due)
            record = job.record.revised(document, job.suggested_type)
            self.describe(document, record if due else record.without_changes(), job.suggested_type)

    def mark_delivered(self, job: Job, receipt: str) -> None:
        self.change(job.id, state="delivered", receipt=receipt, reason=None, not_before=0)
        if job.revision is None:
            self.change(job.id, event=None)
        self.account.settle(job.id)

    def mark_updated(self, job: Job, receipt: str, reason: str | None) -> None:
        record = job.record.without_changes().model_dump_json()
        self.change(job.id, receipt=receipt, reason=reason, metadata=record)
        self.change(job.id, revision=None, event=None)

    def mark_gone(self, job: Job, reason: str | None) -> None:
        """A page that no later document holds was removed by a clerk, and is waited for no more."""
        self.change(job.id, state="gone", event=None, revision=None, reason=reason)
        self.account.settle(job.id)

    def postpone(self, job: Job) -> None:
        wait = min(job.tries**2 + 1, _LONGEST_POSTPONEMENT)
        self.change(job.id, not_before=time.time() + wait)

    def set_aside(self, job: Job, reason: str, may_pass: bool) -> None:
        """A target may refuse for a while only, so it is asked again at ever longer intervals."""
        wait = _FIRST_RETRY_SECONDS * 2**job.refusals if may_pass else math.inf
        columns = {"not_before": time.time() + wait, "refusals": job.refusals + may_pass}
        self.change(job.id, state="aside", note=None, reason=reason, **columns)
        self.account.settle(job.id)

    def superseded_by(self, job: Job) -> dict[str, str]:
        """By receipt, the replaced documents that wait for this one and for no other."""
        query = (
            "SELECT receipt, id FROM documents AS old WHERE state = 'stale' AND receipt IS NOT NULL"
            f" AND :id IN ({_AWAITED}) AND NOT EXISTS ({_AWAITED} AND new.id != :id)"
        )
        return dict(self.database.execute(query, {"id": job.id}))

    def has_successor_in_place(self, job: Job) -> bool:
        """Whether a later document has its receipt, as after an undo that gives the same PDF."""
        query = (  # Rows are in the order of the events. Their times come from several clocks.
            "SELECT 1 FROM documents WHERE state = 'delivered' AND receipt = ?"
            " AND rowid > (SELECT rowid FROM documents WHERE id = ?)"
        )
        return bool(self.database.value(query, job.receipt, job.id))

    def change(self, document: str, **columns: object) -> None:
        settings = ", ".join(f"{name} = ?" for name in columns)
        query = f"UPDATE documents SET {settings} WHERE id = ?"
        self.database.execute(query, [*columns.values(), document])

    def count_try(self, document: str) -> None:
        """It goes to the back, so that one which the target chokes on holds up no others."""
        self.database.execute("UPDATE documents SET tries = tries + 1 WHERE id = ?", [document])

    def job(self, document: str) -> Job | None:
        columns = "state, event, replaces, classified, note, receipt, arrived, tries, refusals"
        query = f"SELECT {columns}, revision, sent_again, metadata FROM documents"
        if not (row := self.database.execute(f"{query} WHERE id = ?", [document]).fetchone()):
            return None
        state, event, replaces, classified, note, receipt, arrived, *counts, metadata = row
        if metadata:
            record = MetadataRecord.model_validate_json(metadata)
        else:  # The row is from a journal of an earlier format.
            record = MetadataRecord(scanned=datetime.date.fromtimestamp(arrived))
        tries, refusals, revision, sent_again = counts
        return Job(
            document,
            state,
            event and DocumentCompleted.model_validate_json(event),
            json.loads(replaces),
            classified and DocumentClassified.model_validate_json(classified),
            *(note, receipt, arrived, tries, refusals, revision, sent_again, record),
        )

    def next_jobs(self, most: int) -> list[Job]:
        """A replaced document is withdrawn only once all that replaces it is in place."""
        found = self.database.execute(
            "SELECT id FROM documents AS old"
            " WHERE (state IN ('due', 'aside') AND (not_before <= :now OR sent_again))"
            " OR (state = 'delivered' AND revision IS NOT NULL AND not_before <= :now)"
            f" OR (state = 'stale' AND not_before <= :now AND NOT EXISTS ({_AWAITED}))"
            " ORDER BY tries, state DESC, arrived, rowid LIMIT :most",
            {"now": time.time(), "most": most},
        )
        return [job for (document,) in found.fetchall() if (job := self.job(document))]
