"""A folder of documents' PDFs. `pss split`, `deliver` and `review` all file them through this."""

import filecmp
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pss_inference.errors import PssError
from pss_inference.storage.files import (
    HIDDEN,
    locked,
    names_like,
    private_folder,
    replacing,
    write_whole,
)


class PdfFolder:
    """A folder in which each PDF appears whole, and no file is ever overwritten or deleted."""

    def __init__(self, path: Path) -> None:
        self.path, self.hidden = path, path / HIDDEN  # A PDF is staged in the hidden one.

    def create(self) -> None:
        private_folder(self.hidden)

    def path_of(self, name: str) -> Path:
        """Where the PDF of that name lies. The name may have folders, and cannot lead outside."""
        parts = PurePosixPath(name).parts
        if not parts or any(part.startswith((".", "/")) for part in parts):
            raise PssError(f"{name!r} is not the name of a file in {self.path}")
        return self.path.joinpath(*parts)

    def file(
        self,
        staged: Path,
        name: str,
        sidecar: Mapping[str, object] | None = None,
        before_rename: Callable[[str], None] = lambda name: None,
        replaced: Mapping[str, str] | None = None,
        taken: Collection[str] = (),
    ) -> str:
        """Move a staged PDF to that name, or to one like it, and return the name taken.

        Filing a document again gives it the name that it has. A sidecar appears before its PDF.
        `replaced` has the names and ids of the documents that this one may take the place of.
        `taken` has the names of other documents, which may have the very same bytes.
        """
        old = dict(replaced or {})
        if sidecar is not None:  # A reader may have taken one, and its name gone to another.
            old = {n: old[n] for n in old if self.owner(n) in (old[n], sidecar["document"])}

        def is_usable(name: str) -> bool:
            path = self.path / name
            if sidecar is None:
                return name not in taken and _is_free_or_same(path, staged)
            return _is_free(path) or self.owner(name) == sidecar["document"]

        with locked(self.hidden / "lock"):
            name = next(one for one in self._names_like(name) if one in old or is_usable(one))
            path = self.path / name
            if name in old:
                for file, kept in self._to_keep(name, old[name]):
                    with replacing(kept) as partial:
                        shutil.copyfile(file, partial)
            elif path.exists():  # It is this document, which its reader may have edited since.
                before_rename(name)
                staged.unlink()
                return name
            if sidecar is not None:
                _write_sidecar(path, sidecar)
            before_rename(name)
            staged.replace(path)
        return name

    def revise(
        self,
        name: str,
        changes: Mapping[str, object],
        new_name: str | None,
        before_rename: Callable[[str], None],
    ) -> str:
        """Change a sidecar, and move it with its PDF to a name like the new one. Gives the name.

        What a reader has taken away or moved is left alone. After a crash, call `finish_move`.
        """
        document, old = changes["document"], self.path_of(name)
        with locked(self.hidden / "lock"), suppress(FileNotFoundError):
            if self.owner(name) != document:
                return name
            sidecar = json.loads(_sidecar_of(old).read_bytes()) | changes
            _write_sidecar(old, sidecar)
            if not (new_name and old.is_file()):
                return name
            names = self._names_like(new_name)
            free = next(one for one in names if one == name or _is_free(self.path / one))
            if free != name:
                before_rename(free)
                _write_sidecar(self.path / free, sidecar)
                with suppress(FileNotFoundError):  # A reader has taken it this moment.
                    old.rename(self.path / free)
                return self.finish_move(name, free, str(document))
        return name

    def finish_move(self, old: str, new: str, document: str) -> str:
        """Gives the name that the PDF has, and removes the sidecar under the other one."""
        if old == new or self.owner(new) != document:
            return old
        kept, other = (new, old) if self.path_of(new).exists() else (old, new)
        if self.owner(other) == document and not self.path_of(other).exists():
            _sidecar_of(self.path_of(other)).unlink()
        return kept

    def _names_like(self, name: str) -> Iterator[str]:
        paths = names_like(self._in_real_folders(name))
        return (path.relative_to(self.path).as_posix() for path in paths)

    def _in_real_folders(self, name: str) -> Path:
        """Makes the name's folders. A file, a link or a mount in one's place is passed over."""
        *folders, last = self.path_of(name).relative_to(self.path).parts
        path = self.path
        for folder in folders:
            path = next(filter(_can_be_folder, names_like(path / folder)))
            path.mkdir(exist_ok=True)
        return path / last

    def owner(self, name: str) -> str | None:
        """The id of the document that the PDF's sidecar names."""
        with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
            return str(json.loads(_sidecar_of(self.path_of(name)).read_bytes())["document"])
        return None

    def withdrawn_path(self, document: str) -> Path:
        """Where a document's PDF is kept once a correction has replaced it."""
        return self.hidden / "replaced" / f"{document}.pdf"

    def withdraw(self, name: str, document: str) -> None:
        """Move a replaced document's PDF out of sight, and its sidecar if it has one."""
        with locked(self.hidden / "lock"):
            for file, kept in self._to_keep(name, document):
                file.replace(kept)

    def _to_keep(self, name: str, document: str) -> list[tuple[Path, Path]]:
        """Each file of a replaced document, and where it is to be kept."""
        pdf, kept, pairs = self.path_of(name), self.withdrawn_path(document), []
        kept.parent.mkdir(exist_ok=True)
        files = [pdf, _sidecar_of(pdf)] if self.owner(name) == document else [pdf]
        for file in filter(Path.exists, files):
            names = names_like(kept.with_suffix(file.suffix))
            pairs.append((file, next(path for path in names if _is_free_or_same(path, file))))
        return pairs


def _sidecar_of(pdf: Path) -> Path:
    return pdf.with_suffix(".json")


def _write_sidecar(pdf: Path, fields: Mapping[str, object]) -> None:
    write_whole(_sidecar_of(pdf), json.dumps(fields, indent=1) + "\n")


def _is_free(pdf: Path) -> bool:
    return not any(map(os.path.lexists, (pdf, _sidecar_of(pdf))))


def _can_be_folder(path: Path) -> bool:
    is_real = path.is_dir() and not (path.is_symlink() or path.is_mount())
    return is_real or not os.path.lexists(path)


def _is_free_or_same(path: Path, file: Path) -> bool:
    return not os.path.lexists(path) or (path.is_file() and filecmp.cmp(path, file, shallow=False))
