"""The account that a watcher keeps for itself when it cannot read a deliverer's.

The events tell no more than that a page is in a completed document, so that counts as safe.
"""

from pathlib import Path

from pss_inference.segmentation.events import DocumentCompleted, PageRejected, PageSkipped
from pss_inference.storage.database import open_database
from streams.kafka.account import Account
from streams.kafka.connection import Connection
from streams.kafka.follower import EventFollower
from streams.kafka.topics import Cluster


async def keep_account(connection: Connection, cluster: Cluster, path: Path) -> None:
    database = open_database(path, [])
    database.execute("PRAGMA synchronous = OFF")  # Each start makes it anew from the events.
    account, follower = (
        Account(database),
        EventFollower(connection, cluster, database, lambda _: None),
    )
    async for received in follower.events(DocumentCompleted, PageSkipped, PageRejected):
        with follower.passing_over_faults(received), follower.handling(received):
            if isinstance(received.event, DocumentCompleted):
                account.enter_document(received.event, "safe")
            elif isinstance(received.event, PageSkipped | PageRejected):
                account.enter_page(received.event)
