"""A folder as the target: each PDF appears whole, after its JSON sidecar."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from pss_inference.atomic import free_name, locked, names_like, replacing, write_whole
from pss_inference.output import HIDDEN, REPLACED
from streams.delivery.target import Parcel, Target


def _owner(pdf: Path) -> str | None:
    """The document that the sidecar names."""
    with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        return str(json.loads(pdf.with_suffix(".json").read_bytes())["document"])
    return None


class Folder(Target):
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        (folder / HIDDEN).mkdir(parents=True, exist_ok=True)

    def send(self, parcel: Parcel) -> str:
        """A staged file that is gone was delivered, even if a reader has since taken it away."""
        document = parcel.document.document
        staged = self._folder / HIDDEN / f"{document}.staged"
        staged.parent.stat()  # A share that is not mounted must not pass for that.
        if parcel.note and not staged.exists():
            return parcel.note
        if not parcel.note:
            with replacing(staged) as partial:
                shutil.copyfile(parcel.pdf, partial)
        with locked(self._folder / HIDDEN / "lock"):
            path = next(
                name
                for name in names_like(self._folder / parcel.name)
                if _owner(name) == document
                or not (name.exists() or name.with_suffix(".json").exists())
            )
            write_whole(path.with_suffix(".json"), json.dumps(parcel.details, indent=1) + "\n")
            parcel.remember(path.name)
            staged.replace(path)
        return path.name

    def withdraw(self, document: str, receipt: str) -> None:
        pdf = self._folder / receipt
        with locked(self._folder / HIDDEN / "lock"):
            if _owner(pdf) == document:
                for file in filter(Path.exists, (pdf, pdf.with_suffix(".json"))):
                    file.rename(free_name(self._folder / REPLACED / f"{document}{file.suffix}"))
