"""The scans' part of `pss status` and `pss retry`."""

import json
from collections.abc import Iterator
from pathlib import Path

from pss_inference.storage.files import HIDDEN
from streams.inbox.folder import DONE, FAILED, REASON, UNREADABLE, Inbox, reason_file
from streams.inbox.state import PROGRESS, InboxFile, InboxState, key_of, path_of

WAITS = Path(HIDDEN, "waits.json")  # Why the watcher is waiting with each file.


def status(folder: Path, name: str | None) -> Iterator[tuple[str, str, str]]:
    """Name, state and reason. Without a `name`, only of the scans that are not done."""
    state, waits = InboxState(folder / PROGRESS), folder / WAITS
    reasons: dict[str, str] = json.loads(waits.read_bytes()) if waits.exists() else {}
    taken = [file for file in state.files.values() if not file.moved]
    present = {file.name for file in taken if not file.is_superseded}
    for file in taken:
        if _matches(name, path := path_of(file.name)):
            where = "waiting" if file.is_unpaired else "sent"
            yield str(path), where, reasons.get(file.name) or _progress(file)
    for path in (inbox := Inbox(folder)).look():
        if key_of(path) not in present and _matches(name, path):
            yield (
                str(path),
                "waiting",
                reasons.get(key_of(path), "the watcher has not taken it yet"),
            )
    for path in sorted(inbox.unreadable):
        if _matches(name, path):
            yield str(path), "waiting", UNREADABLE
    for path in _moved(folder / FAILED, name):
        note = reason_file(folder / FAILED / path)
        yield str(path), "set aside", " ".join(note.read_text().split()) if note.exists() else ""
    for path in _moved(folder / DONE, name) if name else ():
        yield str(path), "done", f"in {folder / DONE}"


def retry(folder: Path, name: str | None) -> Iterator[str]:
    """Moves the files that were set aside back to the inbox, and gives their names."""
    found = _moved(folder / FAILED, name)
    for path in [path for path in found if str(path) == name] or found:  # A whole name means one.
        back = Inbox(folder).move(FAILED / path, path)
        reason_file(folder / FAILED / path).unlink(missing_ok=True)
        yield str(back)


def _progress(file: InboxFile) -> str:
    if file.is_unpaired:
        return file.fault or "it is not yet paired with a scan of its other side"
    if file.sent < file.pages:
        return f"Kafka has {file.sent} of its {file.pages} pages"
    again = f"; lost pages were sent again (resends: {file.resends})" if file.resends else ""
    return f"{file.pages - len(file.unsettled)} of its {file.pages} pages are accounted for{again}"


def _moved(folder: Path, name: str | None) -> list[Path]:
    found = Inbox(folder).look() if folder.is_dir() else []
    return [path for path in found if not path.name.endswith(REASON) and _matches(name, path)]


def _matches(name: str | None, path: Path) -> bool:
    return not name or name in str(path)
