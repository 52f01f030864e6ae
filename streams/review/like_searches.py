"""How far each correction's search for like cuts has come, and what it has found."""

from collections.abc import Sequence
from dataclasses import dataclass

from streams.review.like_cuts import MOST_DOUBTS, REACH
from streams.review.store import ReviewStore


@dataclass(frozen=True)
class Search:
    """A split or a join, and the pages among which its like cuts are yet to be sought."""

    stream_id: str
    revision: int
    action: str
    page: int
    first_page: int
    last_page: int


class LikeSearches:
    """The searches' progress. It is kept in the review store's database, to outlast a restart."""

    def __init__(self, store: ReviewStore) -> None:
        self._store, self._database = store, store.database

    def unfinished(self) -> list[Search]:
        """In an open stream, a correction's search goes on as more pages come."""
        query = (
            "SELECT stream, c.revision, action, page, max(searched + 1, page - :reach),"
            " min(last_page, page + :reach) FROM corrections AS c CROSS JOIN streams AS s"
            " ON s.id = stream WHERE searched IS NOT NULL AND NOT undone"
            " AND searched < min(last_page, page + :reach)"
        )
        return [Search(*row) for row in self._database.execute(query, {"reach": REACH})]

    def record(self, search: Search, found: Sequence[int]) -> None:
        """The pages that were found become doubts, as far as the correction has room for them."""
        run, key = self._database.execute, (search.stream_id, search.revision)
        own = "WHERE stream = ? AND revision = ?"
        with self._database.transaction():
            if not (stream := self._store.stream(search.stream_id)):
                return
            raised = self._database.value(f"SELECT count(*) FROM like_cuts {own}", *key)
            room = MOST_DOUBTS - raised
            for page in found[:room]:
                run("INSERT INTO like_cuts VALUES (?, ?, ?)", [*key, page])
            is_over = len(found) >= room or (stream.closed and stream.last_page == search.last_page)
            searched = None if is_over else search.last_page
            run(f"UPDATE corrections SET searched = ? {own}", [searched, *key])
            if found:
                self._store.count_doubts(search.stream_id)
