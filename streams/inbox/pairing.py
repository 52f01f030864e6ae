"""The `double-sided` subfolder, in which a scan of fronts and the next, of backs, are one stream.

Files that may not belong together are refused. The audit then moves them to `pss-failed`.
"""

import re
from collections.abc import Callable
from pathlib import Path

from pss_inference.errors import PssError
from pss_inference.scans.collating import collated
from streams.inbox.folder import Inbox
from streams.inbox.state import InboxFile, InboxState, path_of

DOUBLE_SIDED = "double-sided"
_SIDE = re.compile(r"(?<![a-z])(front|back)s?(?![a-z])")
_LATEST_BACKS = 86400  # Seconds after their fronts.
_ADVICE = "scan both sides again, or move it out of double-sided if it has only one"


def is_double_sided(name: Path) -> bool:
    return name.parent.name.lower() == DOUBLE_SIDED


def _side(file: InboxFile) -> tuple[str | None, str]:
    """The side that its name gives, if any, and the rest of its name."""
    name = path_of(file.name).name.lower()
    found = _SIDE.search(name)
    return found[1] if found else None, _SIDE.sub("", name)


def _written(file: InboxFile) -> float:
    """By the scanner's clock, which tells the gap between two scans after an outage too."""
    return file.version[1] / 1e9


class Pairing:
    """The part of the watcher that finds a scan's other side, and numbers the pages of both."""

    def __init__(self, inbox: Inbox, state: InboxState, patience: float) -> None:
        self._inbox, self._state, self._patience = inbox, state, patience

    def waiting(self) -> dict[Path, list[str]]:
        """For each subfolder, the keys of its files that wait, in the order of their scanning."""
        files, found = self._state.files, dict[Path, list[str]]()
        keys = [key for key in files if files[key].pairing == "waiting"]
        for key in sorted(keys, key=lambda key: _written(files[key])):
            found.setdefault(path_of(files[key].name).parent, []).append(key)
        return found

    def pair(self, keys: list[str], is_finished: Callable[[InboxFile], bool]) -> None:
        """Settles the first of a subfolder's files, if the time has come."""
        third = self._state.files[keys[2]] if keys[2:] else None
        keys, files = keys[:2], [self._state.files[key] for key in keys[:2]]
        if not all(map(is_finished, files)):
            return
        for key, file in zip(keys, files, strict=True):
            if file.is_superseded or path_of(file.name) not in self._inbox.versions:
                self._refuse(
                    [key], f"it was overwritten or removed before it was paired; {_ADVICE}"
                )
                return
        late = f"its other side did not come within {self._patience:g} s; {_ADVICE}"
        if len(files) == 1:
            if self._has_waited(files[0]):
                self._refuse(keys, late)
            return
        (side, rest), (next_side, next_rest) = map(_side, files)
        if (side, next_side, rest) == ("back", "front", next_rest):  # They were copied together.
            self._collate(keys[1], keys[0])
        elif _written(files[1]) - _written(files[0]) > self._patience:
            self._refuse(keys[:1], late)
        elif side == "back" or next_side == "front":
            self._refuse(keys[:1], f"by their names, the next scan is not its backs; {_ADVICE}")
        elif files[0].pages != files[1].pages or not self._may_be_late_backs(files[0]):
            self._collate(*keys)
        elif third and is_finished(third) and third.pages == files[0].pages:
            self._refuse(keys[:1], f"it may be the backs of a scan that was set aside; {_ADVICE}")
        elif (third and is_finished(third)) or self._has_waited(files[1]):
            self._collate(*keys)

    def _has_waited(self, file: InboxFile) -> bool:
        return self._inbox.quiet(path_of(file.name)) > self._patience

    def _may_be_late_backs(self, file: InboxFile) -> bool:
        """Whether the scan before it was refused, and had as many pages.

        Then it is either that one's backs, or the fronts once more. Only the number of scans that
        follow it can tell: a stack that is scanned again makes two.
        """
        folder = path_of(file.name).parent
        earlier = (
            one
            for one in self._state.files.values()
            if one.pairing and path_of(one.name).parent == folder and _written(one) < _written(file)
        )
        if not (last := max(earlier, key=_written, default=None)) or _side(file)[0] == "front":
            return False
        is_recent = _written(file) - _written(last) < _LATEST_BACKS
        return last.pairing == "refused" and last.pages == file.pages and is_recent

    def _collate(self, *keys: str) -> None:
        fronts, backs = files = [self._state.files[key] for key in keys]
        names = path_of(fronts.name).name, path_of(backs.name).name
        for name, file in zip(names, files, strict=True):
            if not file.pages:
                self._refuse([*keys], f"cannot collate: {name}: {file.fault}")
                return
        sides = [[(file, index) for index in range(file.pages)] for file in files]
        try:
            pages = collated(sides[0], sides[1], names)
        except PssError as error:
            self._refuse([*keys], str(error))
            return
        for number, (file, index) in enumerate(pages, 1):
            file.unsettled[index] = number
        for file in files:
            file.pairing, file.sent, file.stream = "paired", 0, fronts.stream
        stream = self._state.streams[fronts.stream]
        stream.pages, stream.may_continue = len(pages), bool(fronts.fault or backs.fault)
        self._state.save(*keys)

    def _refuse(self, keys: list[str], reason: str) -> None:
        for file in map(self._state.files.__getitem__, keys):
            file.pairing, file.fault = "refused", reason if file.pages else file.fault
        self._state.save(*keys)
