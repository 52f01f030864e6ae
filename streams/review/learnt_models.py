"""The models that the review page has learnt, each from the one before it, and from what."""

import shutil
import time
from collections.abc import Collection
from dataclasses import astuple, dataclass
from pathlib import Path

from pss_inference.models.manifest import MANIFEST, read_manifest
from pss_inference.storage.database import open_database
from pss_inference.storage.files import private_folder

MODELS = "models"  # The name of their parent folder.
KEPT_MODELS = 10
_MIGRATIONS = (
    """
    CREATE TABLE models (
        number INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL, made REAL NOT NULL,
        documents INTEGER NOT NULL, pages INTEGER NOT NULL,
        errors_before REAL NOT NULL, errors_after REAL NOT NULL);
    CREATE TABLE learnt (
        name TEXT PRIMARY KEY, model INTEGER NOT NULL REFERENCES models ON DELETE CASCADE)
    """,
)


@dataclass(frozen=True)
class Trial:
    """What `pss train` found on documents that it held back in turn."""

    documents: int
    pages: int
    errors_before: float
    errors_after: float


@dataclass(frozen=True)
class LearntModel:
    """A model that did better than the one before it."""

    number: int
    folder: Path
    made: float
    trial: Trial


class LearntModels:
    """Those that go back to one `base` model, which is the shipped one if it is None."""

    def __init__(self, parent: Path, base: Path | None, on_local_disk: bool = True) -> None:
        name = read_manifest(base).id if base else "shipped"
        self.folder, self._base = private_folder(parent.absolute() / name), base
        self._database = open_database(self.folder / "models.db", _MIGRATIONS, wal=on_local_disk)
        self._database.execute("PRAGMA foreign_keys = ON")

    def latest(self) -> list[LearntModel]:
        """Those whose folders are still there, the newest first."""
        query = "SELECT * FROM models ORDER BY number DESC LIMIT ?"
        rows = self._database.execute(query, [KEPT_MODELS]).fetchall()
        models = (
            LearntModel(number, self.folder / name, made, Trial(*trial))
            for number, name, made, *trial in rows
        )
        return [model for model in models if (model.folder / MANIFEST).exists()]

    def in_use(self) -> Path | None:
        return next((model.folder for model in self.latest()), self._base)

    def unlearnt(self, names: Collection[str]) -> set[str]:
        """Those of these streams' ids or documents' digests that the model in use has not had."""
        query, number = "SELECT 1 FROM learnt WHERE name = ? AND model <= ?", self._number_in_use()
        return {name for name in names if not self._database.value(query, name, number)}

    def add(self, trained: Path, trial: Trial, names: Collection[str]) -> None:
        """Moves the model here, and makes it the one in use."""
        name, run = read_manifest(trained).id, self._database.execute
        with self._database.transaction():
            # Any that are newer than the one in use have lost their folders.
            run("DELETE FROM models WHERE number > ?", [self._number_in_use()])
            shutil.rmtree(self.folder / name, ignore_errors=True)
            trained.rename(self.folder / name)
            row = name, time.time(), *astuple(trial)
            number = run("INSERT INTO models VALUES (NULL, ?, ?, ?, ?, ?, ?)", row).lastrowid
            for one in names:
                run("INSERT INTO learnt VALUES (?, ?)", [one, number])
        kept = {model.folder for model in self.latest()}
        for folder in {path.parent for path in self.folder.glob(f"*/{MANIFEST}")} - kept:
            shutil.rmtree(folder)

    def take_back(self) -> None:
        """Its folder stays until the next `add`, since a worker may be loading it."""
        with self._database.transaction():
            self._database.execute("DELETE FROM models WHERE number >= ?", [self._number_in_use()])

    def _number_in_use(self) -> int:
        return next((model.number for model in self.latest()), 0)
