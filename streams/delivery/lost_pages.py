"""The pages of documents that expired from Kafka, until they come again in other documents."""

from pss_inference.segmentation.documents import Page
from pss_inference.segmentation.events import DocumentCompleted
from pss_inference.storage.database import Database
from streams.kafka.records import digest_of

_MOST_RESENT_SERIES = 2000


class LostPages:
    """A table of the delivery journal. Call its methods in a transaction.

    A page has come again if it is the same bytes, or has the same number in a resend of its scan.
    A stream's name and the number would not do, since scanners use names again.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, document: DocumentCompleted) -> None:
        rows = [
            (document.document, document.stream, document.scan, one.number, _bytes(document, one))
            for one in document.pages
        ]
        self._database.executemany("INSERT INTO lost_pages VALUES (?, ?, ?, ?, ?)", rows)

    def forget_old(self) -> None:
        """Those of the documents that the journal no longer has."""
        old = "DELETE FROM lost_pages WHERE document NOT IN (SELECT id FROM documents)"
        self._database.execute(old)

    def find_in(self, document: DocumentCompleted) -> list[str]:
        """Strikes off its pages. Returns the documents that have thereby got back their last."""
        query = (
            "SELECT rowid, document, scan, bytes = :bytes FROM lost_pages"
            " WHERE bytes = :bytes OR (stream = :stream AND page = :page)"
        )
        losers = set()
        for page in document.pages:
            like = {"bytes": _bytes(document, page), "stream": document.stream, "page": page.number}
            for row, loser, scan, is_same in self._database.execute(query, like).fetchall():
                if is_same or _is_resend(document.scan, of=scan):
                    self._database.execute("DELETE FROM lost_pages WHERE rowid = ?", [row])
                    losers.add(loser)
        lacks = "SELECT 1 FROM lost_pages WHERE document = ?"
        return [loser for loser in losers if not self._database.value(lacks, loser)]


def _bytes(document: DocumentCompleted, page: Page) -> str | None:
    """Its record's digest, and its index in that record."""
    offset, index = page.source
    return f"{document.digests[offset]} {index}" if offset in document.digests else None


def _is_resend(scan: str | None, of: str | None) -> bool:
    """The watcher's `scan` header for a series of lost pages is the digest of the one before."""
    if not (scan and of):
        return False
    return any((of := digest_of(of.encode())) == scan for _ in range(_MOST_RESENT_SERIES))
