"""Each stream's documents as they now stand, and the corrections that led there."""

import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from pss_inference.segmentation.edits import REMOVED, removed_page, skipped_page
from pss_inference.segmentation.events import (
    DocumentClassified,
    DocumentCompleted,
    DocumentCorrected,
    Event,
    PageRejected,
    PageSkipped,
    StreamClosed,
)
from pss_inference.storage.database import open_database

_MIGRATIONS = (
    """
    CREATE TABLE streams (
        id TEXT PRIMARY KEY, name TEXT NOT NULL, arrived REAL NOT NULL,
        closed INTEGER NOT NULL DEFAULT 0, revision INTEGER NOT NULL DEFAULT 0,
        changes INTEGER NOT NULL DEFAULT 0, last_page INTEGER NOT NULL DEFAULT 0,
        documents INTEGER NOT NULL DEFAULT 0, doubts INTEGER NOT NULL DEFAULT 0);
    CREATE INDEX urgency ON streams (doubts > 0, arrived);
    CREATE TABLE documents (
        id TEXT PRIMARY KEY, stream TEXT NOT NULL REFERENCES streams ON DELETE CASCADE,
        first_page INTEGER NOT NULL, event TEXT);
    CREATE INDEX pages ON documents (stream, first_page);
    CREATE TABLE doubts (
        stream TEXT NOT NULL, document TEXT NOT NULL, page INTEGER NOT NULL,
        PRIMARY KEY (stream, document, page));
    CREATE TABLE corrections (
        stream TEXT NOT NULL REFERENCES streams ON DELETE CASCADE, revision INTEGER NOT NULL,
        id TEXT NOT NULL, action TEXT NOT NULL, page INTEGER NOT NULL, before TEXT NOT NULL,
        undone INTEGER NOT NULL, PRIMARY KEY (stream, revision))
    """,
    # The follower keeps the revisions from here on. This table is its own, at its format 1.
    """
    CREATE TABLE IF NOT EXISTS revisions (stream_id TEXT PRIMARY KEY, revision INTEGER NOT NULL);
    REPLACE INTO revisions SELECT id, revision FROM streams WHERE revision > 0
    """,
    """
    CREATE TABLE left_out (
        stream TEXT NOT NULL REFERENCES streams ON DELETE CASCADE, page INTEGER NOT NULL,
        reason TEXT NOT NULL, PRIMARY KEY (stream, page));
    CREATE TABLE requests (
        stream TEXT NOT NULL REFERENCES streams ON DELETE CASCADE, correction TEXT NOT NULL,
        clerk TEXT, action TEXT NOT NULL, PRIMARY KEY (stream, correction))
    """,
    # `searched` is the last page among which a correction's like cuts have been sought. A like cut
    # is a doubt while that correction stands and no decision on the cut itself does.
    """
    ALTER TABLE corrections ADD COLUMN searched INTEGER;
    CREATE INDEX searching ON corrections (stream) WHERE searched IS NOT NULL;
    CREATE INDEX decided ON corrections (stream, page);
    CREATE TABLE like_cuts (
        stream TEXT NOT NULL REFERENCES streams ON DELETE CASCADE, revision INTEGER NOT NULL,
        page INTEGER NOT NULL, PRIMARY KEY (stream, revision, page));
    CREATE VIEW like_doubts AS
        SELECT l.stream, l.page, c.page AS like_page, c.action
        FROM like_cuts AS l JOIN corrections AS c USING (stream, revision)
        WHERE NOT c.undone AND NOT EXISTS (
            SELECT 1 FROM corrections AS later WHERE later.stream = l.stream AND NOT later.undone
            AND later.page IN (l.page, c.page) AND later.revision > c.revision
            AND later.action NOT IN ('rotate', 'describe')
            AND (later.page = l.page OR later.action != 'accept'))
    """,
    # `alone` is the page as a document of its own, if it can be restored.
    """
    ALTER TABLE left_out ADD COLUMN alone TEXT;
    CREATE TABLE suggested_types (
        stream TEXT NOT NULL REFERENCES streams ON DELETE CASCADE, document TEXT NOT NULL,
        type TEXT, PRIMARY KEY (stream, document))
    """,
)
_DOCUMENTS = TypeAdapter(list[DocumentCompleted])
_STREAM = (
    "SELECT id, name, arrived, closed, revision, changes, last_page, documents, doubts FROM streams"
)
_CURRENT = "SELECT event FROM documents WHERE stream = ? AND event IS NOT NULL"
_DOUBTS = (
    "SELECT page FROM doubts WHERE stream = :id"
    " UNION SELECT page FROM like_doubts WHERE stream = :id"
)
_DECISION = (
    "SELECT id, revision, c.action, page, clerk, r.action, before FROM corrections AS c"
    " LEFT JOIN requests AS r ON (r.stream, r.correction) = (c.stream, c.id) WHERE c.stream = ?"
)


@dataclass(frozen=True)
class Stream:
    """A stream's row in the list that a clerk chooses from."""

    id: str
    name: str
    arrived: float
    closed: bool
    revision: int
    changes: int
    last_page: int
    documents: int
    doubts: int


@dataclass(frozen=True)
class Decision:
    """A correction, with the documents that it replaced."""

    id: str
    revision: int
    action: str
    page: int
    clerk: str | None  # This and the next are known only to the server that was asked.
    requested: str | None  # A split or a join that changes nothing has the action "accept".
    before: list[DocumentCompleted]


class ReviewStore:
    """The database of streams, their documents and their corrections."""

    def __init__(self, path: Path, on_local_disk: bool = True) -> None:
        self.database = open_database(path, _MIGRATIONS, wal=on_local_disk)
        self.database.execute("PRAGMA foreign_keys = ON")

    def streams(self, most: int = -1) -> list[Stream]:
        """Those with doubts first, and then the latest."""
        query = f"{_STREAM} ORDER BY doubts > 0 DESC, arrived DESC LIMIT ?"
        return [Stream(*row) for row in self.database.execute(query, [most])]

    def stream(self, stream_id: str) -> Stream | None:
        row = self.database.execute(f"{_STREAM} WHERE id = ?", [stream_id]).fetchone()
        return Stream(*row) if row else None

    def reviewed(self) -> list[Stream]:
        """The closed streams that have a decision in force and no doubts left, the latest first."""
        decided = "SELECT 1 FROM corrections WHERE stream = streams.id AND NOT undone"
        query = f"{_STREAM} WHERE closed AND NOT doubts AND EXISTS ({decided})"
        return [Stream(*row) for row in self.database.execute(f"{query} ORDER BY arrived DESC")]

    def totals_since(self, start: float) -> dict[str, int]:
        """Of the streams that have arrived since then."""
        query = (
            "SELECT count(*), total(last_page), total(documents) FROM streams WHERE arrived >= ?"
        )
        stacks, pages, documents = map(int, self.database.execute(query, [start]).fetchone())
        return {"stacks": stacks, "pages": pages, "documents": documents}

    def documents(
        self, stream_id: str, first: int = 0, last: int = 2**62
    ) -> list[DocumentCompleted]:
        """Those that reach into that range of pages."""
        query = f"{_CURRENT} AND json_extract(event, '$.last_page') >= ? AND first_page <= ?"
        rows = self.database.execute(f"{query} ORDER BY first_page", [stream_id, first, last])
        return [DocumentCompleted.model_validate_json(event) for (event,) in rows]

    def holder(self, stream_id: str, page: int) -> DocumentCompleted | None:
        query = f"{_CURRENT} AND first_page <= ? ORDER BY first_page DESC"
        with closing(self.database.execute(query, [stream_id, page])) as rows:
            documents = (DocumentCompleted.model_validate_json(event) for (event,) in rows)
            return next((one for one in documents if one.page(page)), None)

    def document(self, stream_id: str, name: str) -> DocumentCompleted | None:
        event = self.database.value(f"{_CURRENT} AND id = ?", stream_id, name)
        return DocumentCompleted.model_validate_json(str(event)) if event else None

    def knows(self, document: str) -> bool:
        return bool(self.database.value("SELECT 1 FROM documents WHERE id = ?", document))

    def suggested_types(self, stream_id: str) -> dict[str, str | None]:
        """What the index makes of the stream's documents, by their ids."""
        query = "SELECT document, type FROM suggested_types WHERE stream = ?"
        return dict(self.database.execute(query, [stream_id]))

    def left_out(self, stream_id: str) -> dict[int, str]:
        """The pages that were left out, each with its reason. A clerk may have restored some."""
        query = "SELECT page, reason FROM left_out WHERE stream = ?"
        return dict(self.database.execute(query, [stream_id]))

    def restorable(self, stream_id: str, page: int | None = None) -> dict[int, DocumentCompleted]:
        """Those of them whose place is known, or just that one, each as a document of its own."""
        query = (
            "SELECT page, alone FROM left_out"
            " WHERE stream = ? AND page = coalesce(?, page) AND alone IS NOT NULL"
        )
        rows = self.database.execute(query, [stream_id, page])
        return {number: DocumentCompleted.model_validate_json(alone) for number, alone in rows}

    def decision(self, stream_id: str, revision: int) -> Decision | None:
        return self._decision("AND revision = ?", stream_id, revision)

    def latest(self, stream_id: str) -> Decision | None:
        """The latest decision that is still in force, which an undo would take back."""
        return self._decision("AND NOT undone ORDER BY revision DESC LIMIT 1", stream_id)

    def _decision(self, condition: str, *arguments: object) -> Decision | None:
        if not (row := self.database.execute(f"{_DECISION} {condition}", arguments).fetchone()):
            return None
        name, revision, action, page, clerk, requested, before = row
        documents = _DOCUMENTS.validate_json(before)
        return Decision(name, revision, action, page, clerk, requested, documents)

    def like_doubts(self, stream_id: str) -> dict[int, tuple[str, int]]:
        """The doubts that corrections have raised, each with that correction's action and page."""
        query = "SELECT page, action, like_page FROM like_doubts WHERE stream = ?"
        rows = self.database.execute(query, [stream_id])
        return {page: (action, like) for page, action, like in rows}

    def doubted_or_decided(self, stream_id: str) -> set[int]:
        query = (
            f"{_DOUBTS} UNION SELECT page FROM corrections"
            " WHERE stream = :id AND NOT undone AND action NOT IN ('rotate', 'describe')"
        )
        return {page for (page,) in self.database.execute(query, {"id": stream_id})}

    def note_request(self, correction: DocumentCorrected, clerk: str | None, action: str) -> None:
        with self.database.transaction():
            row = correction.stream_id, correction.correction, clerk, action
            self.database.execute("INSERT INTO requests VALUES (?, ?, ?, ?)", row)

    def enter(self, event: Event, arrived: float) -> None:
        """Call it in a transaction, and with each correction only once."""
        run, stream = self.database.execute, event.stream_id
        run(
            "INSERT OR IGNORE INTO streams (id, name, arrived) VALUES (?, ?, ?)",
            [stream, event.stream, arrived],
        )
        if isinstance(event, DocumentCompleted) and not self.knows(event.document):
            self._put(event)
        elif isinstance(event, DocumentCorrected):
            self._correct(event)
        elif isinstance(event, DocumentClassified):
            row = stream, event.document, event.suggested_type
            run("REPLACE INTO suggested_types VALUES (?, ?, ?)", row)
        elif isinstance(event, PageSkipped | PageRejected):
            alone = skipped_page(event) if isinstance(event, PageSkipped) else None
            run(  # What a clerk has done with the page since then stands.
                "INSERT INTO left_out VALUES (?, ?, ?, ?)"
                " ON CONFLICT DO UPDATE SET alone = coalesce(alone, excluded.alone)",
                [stream, event.page, event.reason, alone and alone.model_dump_json()],
            )
        elif isinstance(event, StreamClosed):
            run("UPDATE streams SET closed = 1 WHERE id = ?", [stream])
        self.count_doubts(stream)

    def count_doubts(self, stream_id: str) -> None:
        """Call it in each transaction that may have changed the stream's doubts."""
        self.database.execute(
            "UPDATE streams SET changes = changes + 1, doubts = ("
            f" SELECT count(*) FROM ({_DOUBTS}) WHERE closed OR page <= last_page) WHERE id = :id",
            {"id": stream_id},
        )

    def _put(self, document: DocumentCompleted) -> None:
        run, stream, name = self.database.execute, document.stream_id, document.document
        event = document.model_dump_json()
        run(
            "REPLACE INTO documents VALUES (?, ?, ?, ?)", [name, stream, document.first_page, event]
        )
        for page in document.review_pages:
            run("REPLACE INTO doubts VALUES (?, ?, ?)", [stream, name, page])
        run(
            "UPDATE streams SET documents = documents + 1, last_page = max(last_page, ?)"
            " WHERE id = ?",
            [document.last_page, stream],
        )

    def _correct(self, event: DocumentCorrected) -> None:
        run, stream, before = self.database.execute, event.stream_id, []
        run("UPDATE streams SET revision = ? WHERE id = ?", [event.revision, stream])
        for name in event.replaces:
            if old := self.document(stream, name):
                before.append(old)
                run("UPDATE documents SET event = NULL WHERE id = ?", [name])
                run("DELETE FROM doubts WHERE stream = ? AND document = ?", [stream, name])
                run("UPDATE streams SET documents = documents - 1 WHERE id = ?", [stream])
        for document in event.documents:
            self._put(document)
        self._track_removals(event, before)
        if event.action == "undo" and (made := self.latest(stream)):
            undone = "UPDATE corrections SET undone = 1 WHERE stream = ? AND revision = ?"
            run(undone, [stream, made.revision])
        row = stream, event.revision, event.correction, event.action, event.page
        final = event.action == "undo" or bool(event.replaces and not before)
        text = _DOCUMENTS.dump_json(before).decode()
        searched = 1 if event.action in ("split", "join") else None  # Page 1 has no cut to doubt.
        run(
            "INSERT INTO corrections VALUES (?, ?, ?, ?, ?, ?, ?, ?)", [*row, text, final, searched]
        )

    def _track_removals(self, event: DocumentCorrected, before: list[DocumentCompleted]) -> None:
        """Each page that the correction takes out of all documents stays restorable."""
        run, stream = self.database.execute, event.stream_id
        held = {page.number for document in event.documents for page in document.pages}
        for page, reason in self.left_out(stream).items():
            if page in held and reason == REMOVED:
                run("DELETE FROM left_out WHERE stream = ? AND page = ?", [stream, page])
        for document in before:
            for gone in (page for page in document.pages if page.number not in held):
                alone = removed_page(document, gone).model_dump_json()
                # Undoing the restoration of a separator makes it a separator again.
                verb = "INSERT OR IGNORE" if event.action == "undo" else "REPLACE"
                row = stream, gone.number, REMOVED, alone
                run(f"{verb} INTO left_out VALUES (?, ?, ?, ?)", row)

    def forget_settled(self, older_than: float) -> list[str]:
        """Closed streams with no doubts and no removed pages. Gives their documents' ids."""
        old = (
            "FROM streams WHERE closed AND NOT doubts AND arrived < ?"
            " AND id NOT IN (SELECT stream FROM left_out WHERE reason = ?)"
        )
        since = [time.time() - older_than, REMOVED]
        with self.database.transaction():
            query = f"SELECT id FROM documents WHERE stream IN (SELECT id {old})"
            documents = [name for (name,) in self.database.execute(query, since)]
            self.database.execute(f"DELETE {old}", since)
        return documents
