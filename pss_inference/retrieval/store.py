"""The index on disk: one SQLite file, which a reader sees whole at any moment."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pss_inference.arrays import Array
from pss_inference.errors import PssError
from pss_inference.retrieval.scoring import Weighting
from pss_inference.retrieval.summary import BUCKETS, TERM, PageSummary, Summary
from pss_inference.storage.database import open_database

FILE = "index.db"
_CHUNK = 2000
_MIGRATIONS = (
    f"""
    CREATE TABLE documents (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB UNIQUE NOT NULL, type TEXT,
        digest TEXT NOT NULL, title BLOB NOT NULL, body BLOB NOT NULL, look BLOB NOT NULL);
    CREATE INDEX types ON documents (type);
    CREATE TABLE sketches (id INTEGER PRIMARY KEY, typed INTEGER NOT NULL, sketch BLOB);
    CREATE TABLE pages (
        id INTEGER, number INTEGER, words BLOB NOT NULL, look BLOB NOT NULL, text TEXT NOT NULL,
        PRIMARY KEY (id, number));
    CREATE TABLE words (
        only INTEGER PRIMARY KEY, total INTEGER, changes INTEGER, sketched INTEGER, holders BLOB);
    INSERT INTO words VALUES (1, 0, 0, 0, zeroblob({4 * BUCKETS}))
    """,
    # Every index of format 1 was made by this one encoder.
    """
    CREATE TABLE encoder (id TEXT NOT NULL);
    INSERT INTO encoder VALUES ('e24c507d21b2-ink1-summary1')
    """,
)


@dataclass(frozen=True)
class IndexedDocument:
    """A document as the index holds it."""

    id: int
    name: str
    type: str | None
    digest: str
    summary: Summary  # Without its pages.


def _stored(name: str) -> bytes:
    return name.encode(errors="surrogateescape")  # A path need not be UTF-8.


def _terms(stored: bytes) -> Array:
    return np.frombuffer(stored, TERM)


class IndexStore:
    """The index's documents, and how many of them hold each word."""

    def __init__(self, folder: Path, create: bool) -> None:
        if not (create or (folder / FILE).exists()):
            raise PssError(f"{folder}: no index here; `pss index` makes one")
        self.database = open_database(folder / FILE, _MIGRATIONS)
        self._folder, self._changes = folder, -1
        self.total = self.sketched = 0

    def use_encoder(self, encoder_id: str) -> None:
        """Vectors of two encoders cannot be compared, so only an empty index takes another."""
        if (recorded := self.database.value("SELECT id FROM encoder")) == encoder_id:
            return
        with self.database.transaction():
            if self.database.value("SELECT total FROM words"):
                raise PssError(
                    f"{self._folder}: its vectors are from the encoder {recorded}, and this release"
                    f" has {encoder_id}: index the documents again in a new folder"
                )
            self.database.execute("UPDATE encoder SET id = ?", [encoder_id])

    @contextmanager
    def reading(self) -> Iterator[None]:
        with self.database.transaction(writing=False):
            self._catch_up()
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.database.transaction():
            self._catch_up()
            changes, self._changes = self._changes + 1, -1
            yield
            # Sketches hold the word weights of their day, so they are redone as the index doubles.
            self._sketch(anew=self.total > 2 * self.sketched)
            row = self.total, changes, self.sketched, self._holders.tobytes()
            self.database.execute("REPLACE INTO words VALUES (1, ?, ?, ?, ?)", row)

    def _catch_up(self) -> None:
        if self.database.value("SELECT changes FROM words") != self._changes:
            row = self.database.execute("SELECT total, changes, sketched, holders FROM words")
            self.total, self._changes, self.sketched, holders = row.fetchone()
            self._holders = np.frombuffer(holders, "<i4").copy()
            self.weighting = Weighting(self._holders, self.total)

    def _sketch(self, anew: bool) -> None:
        weighting = Weighting(self._holders, self.total)
        after = 0 if anew else self.database.value("SELECT ifnull(max(id), 0) FROM sketches")
        while found := self._select(f"id > ? ORDER BY id LIMIT {_CHUNK}", after):
            sketches = weighting.sketches([one.summary for one in found]).astype("<f2")
            rows = [(o.id, bool(o.type), s.tobytes()) for o, s in zip(found, sketches, strict=True)]
            self.database.executemany("REPLACE INTO sketches VALUES (?, ?, ?)", rows)
            after = found[-1].id
        self.sketched = self.total if anew else self.sketched

    def add(self, name: str, kind: str | None, digest: str, summary: Summary) -> None:
        """While `writing`. It takes the place of any document of that name."""
        self.remove(name)
        arrays = (array.tobytes() for array in (summary.title, summary.body, summary.look))
        new = self.database.execute(
            "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?, ?, ?)",
            [_stored(name), kind, digest, *arrays],
        ).lastrowid
        rows = [(new, p.number, p.words.tobytes(), p.look.tobytes(), p.text) for p in summary.pages]
        self.database.executemany("INSERT INTO pages VALUES (?, ?, ?, ?, ?)", rows)
        self._holders[summary.body["bucket"]] += 1
        self.total += 1

    def set_type(self, name: str, kind: str | None) -> None:
        """While `writing`. The document is added again, so that readers see the change."""
        if (old := self.named(name)) and old.type != kind:
            self.add(name, kind, old.digest, self.with_pages(old))

    def remove(self, name: str) -> bool:
        """While `writing`."""
        if old := self.named(name):
            for table in ("documents", "sketches", "pages"):
                self.database.execute(f"DELETE FROM {table} WHERE id = ?", [old.id])
            self._holders[old.summary.body["bucket"]] -= 1
            self.total -= 1
        return bool(old)

    def _select(self, condition: str, *arguments: object) -> list[IndexedDocument]:
        rows = self.database.execute(f"SELECT * FROM documents WHERE {condition}", arguments)
        return [
            IndexedDocument(
                number,
                name.decode(errors="surrogateescape"),
                kind,
                digest,
                Summary(_terms(title), _terms(body), np.frombuffer(look, "<f2"), ()),
            )
            for number, name, kind, digest, title, body, look in rows
        ]

    def named(self, name: str) -> IndexedDocument | None:
        return next(iter(self._select("name = ?", _stored(name))), None)

    def within(self, prefix: str) -> list[IndexedDocument]:
        return self._select(
            "name >= ? AND name < ?", _stored(prefix), _stored(prefix) + b"\xff\xff"
        )

    def numbered(self, ids: Sequence[int]) -> list[IndexedDocument]:
        return self._select("id IN (SELECT value FROM json_each(?))", str(list(ids)))

    def with_pages(self, document: IndexedDocument) -> Summary:
        query = "SELECT number, text, words, look FROM pages WHERE id = ? ORDER BY number"
        pages = [
            PageSummary(number, text, _terms(words), np.frombuffer(look, "<f2"))
            for number, text, words, look in self.database.execute(query, [document.id])
        ]
        return Summary(document.summary.title, document.summary.body, document.summary.look, pages)

    def sketches(self, after: int) -> Iterator[tuple[Array, Array, Array]]:
        """Ids, whether each has a type, and sketches, some at a time."""
        cursor = self.database.execute("SELECT * FROM sketches WHERE id > ? ORDER BY id", [after])
        while rows := cursor.fetchmany(_CHUNK):
            ids, typed, blobs = zip(*rows, strict=True)
            sketches = np.frombuffer(b"".join(blobs), "<f2").reshape(len(ids), -1)
            yield np.array(ids), np.array(typed, bool), sketches.astype(np.float32)

    def has_types(self) -> bool:
        query = "SELECT (SELECT min(type) FROM documents) < (SELECT max(type) FROM documents)"
        return bool(self.database.value(query))
