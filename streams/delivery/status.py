"""The documents' part of `pss status` and `pss retry`, for every target under `--data`."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from pss_inference.pdf.naming import file_name, stem_of
from streams.delivery.queue import JOURNAL, open_journal
from streams.delivery.set_aside import SetAside
from streams.kafka.spool import SPOOL, spooled

_STATES = {
    "held": ("held", "it has doubts for a clerk to settle"),
    "due": ("waiting", "the target has not taken it yet"),
    "aside": ("set aside", ""),
    "delivered": ("delivered", ""),
    "stale": ("replaced", "it stays until what replaces it is delivered"),
    "gone": ("replaced", ""),
}


def _folders(data: Path) -> list[Path]:
    return sorted(journal.parent for journal in data.glob(f"deliver-*/{JOURNAL}"))


def status(data: Path, name: str | None) -> Iterator[tuple[str, str, str]]:
    """Name, state and reason. Without a `name`, only of the documents that are not finished."""
    query = (
        "SELECT id, coalesce(name, nullif(receipt, ''), id), state, reason, receipt, revision,"
        " sent_again, file_name FROM documents ORDER BY arrived"
    )
    for folder in _folders(data):
        aside = {document.document: path for document, path in SetAside(folder).documents()}
        with closing(open_journal(folder / JOURNAL)) as journal:
            for row in journal.execute(query):
                document, default, state, reason, receipt, revision, again, pdf = row
                if receipt and receipt.endswith(".pdf"):  # A folder may have added a suffix.
                    pdf = receipt
                where, why = _STATES[state]
                is_finished = state in ("delivered", "gone", "aside")
                if again:
                    where, why, is_finished = "sent again", "its pages are in other documents", True
                elif document in aside and state in ("aside", "gone"):
                    where, why = "set aside", f"{reason or 'not delivered'}; see {aside[document]}"
                    is_finished = False
                elif state == "delivered" and revision:
                    why, is_finished = (
                        reason or "the target does not have its correction yet",
                        False,
                    )
                elif state == "delivered":
                    why = "; ".join(filter(None, [receipt and f"as {receipt}", reason]))
                elif state != "held":
                    why = reason or why
                if _matches(name, document, default, pdf) if name else not is_finished:
                    yield pdf or default, where, why


def retry(data: Path, name: str | None) -> Iterator[str]:
    """Makes the documents that were set aside due again, and gives their names."""
    query = (
        "UPDATE documents SET state = 'due', event = coalesce(event, ?), not_before = 0,"
        " refusals = 0, reason = NULL WHERE id = ? AND state IN ('aside', 'gone')"
    )
    for folder in _folders(data):
        with closing(open_journal(folder / JOURNAL)) as journal:
            for document, kept in SetAside(folder).documents():
                pdf = journal.value(
                    "SELECT file_name FROM documents WHERE id = ?", document.document
                )
                if name and not _matches(name, document.document, file_name(document), pdf):
                    continue
                if not (pages := spooled(folder / SPOOL, document.document)).exists():
                    shutil.copytree(kept, pages)
                with journal.transaction():
                    changed = journal.execute(
                        query, [document.model_dump_json(), document.document]
                    )
                if changed.rowcount:
                    yield pdf or file_name(document)


def _matches(name: str, document: str, default: str, pdf: str | None) -> bool:
    """A scan's name finds its PDFs, whose default names begin with it less its suffix."""
    is_in_name = name in default or name in (pdf or "")
    return name == document or is_in_name or default.startswith(f"{stem_of(name)}-")
