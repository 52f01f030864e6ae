"""Documents that could not be delivered, kept where a person can find them."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from pss_inference.segmentation.events import DocumentCompleted
from pss_inference.storage.files import write_whole

_REASON = "reason.json"


class SetAside:
    """The folder of such documents of one target, each with its pages, its PDF and its reason."""

    def __init__(self, deliverers_folder: Path) -> None:
        self._folder = deliverers_folder / "set-aside"

    def keep(self, document: DocumentCompleted, pages: Path, reason: str) -> Path:
        folder = self._folder / document.document
        if pages.exists():
            shutil.copytree(pages, folder, dirs_exist_ok=True)
        details = {"reason": reason, **document.model_dump(mode="json")}
        write_whole(folder / _REASON, json.dumps(details, indent=1) + "\n")
        return folder

    def documents(self) -> Iterator[tuple[DocumentCompleted, Path]]:
        for file in sorted(self._folder.glob(f"*/{_REASON}")):
            yield DocumentCompleted.model_validate_json(file.read_bytes()), file.parent

    def drop(self, document: str) -> None:
        if document:
            shutil.rmtree(self._folder / document, ignore_errors=True)
