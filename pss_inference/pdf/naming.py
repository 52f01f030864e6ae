"""The name of a document's PDF, from a template. No page's text can steer it out of its folder."""

import datetime
import re
import unicodedata
from dataclasses import dataclass
from string import Formatter

from pss_inference.errors import PssError
from pss_inference.pdf import DEFAULT_NAME
from pss_inference.segmentation.events import DocumentCompleted

NO_TYPE = "unsorted"
PLACEHOLDERS = {"date": "undated", "title": "untitled", "type": NO_TYPE, "scanned": "undated"}
_FIELDS = ("stream", "page", *PLACEHOLDERS)
_FORBIDDEN = r'[\x00-\x1f\x7f/\\:*?"<>|]'  # By Windows, and so by many shares.
_DEVICE = re.compile(r"(?i)^(con|prn|aux|nul|(?:com|lpt)[\d¹²³]|conin\$|conout\$)(?= *(\.|$))")
_LONGEST_FIELD, _LONGEST_PART = 180, 200  # Bytes. A suffix must still fit into 255.
_MOST_PARTS = 8


@dataclass(frozen=True)
class NameTemplate:
    """A name with fields in braces, in which a slash makes a folder. A bad one is a PssError."""

    text: str = DEFAULT_NAME

    def __post_init__(self) -> None:
        if len(parts := self._parts) > _MOST_PARTS:
            raise self._error(f"it has more than {_MOST_PARTS - 1} folders")
        for part in parts:
            if not part.strip() or part.lstrip().startswith("."):
                raise self._error("no part of it may be empty, or begin with a dot")
            try:
                pieces = [*Formatter().parse(part)]
            except ValueError:
                raise self._error("its braces do not match") from None
            for literal, field, form, conversion in pieces:
                if found := re.search(_FORBIDDEN, literal):
                    raise self._error(f"a file's name cannot hold {found[0]!r}")
                if form or conversion or field not in (None, *_FIELDS):
                    known = ", ".join(f"{{{name}}}" for name in _FIELDS)
                    raise self._error(f"the fields are {known}")

    def _error(self, cause: str) -> PssError:
        return PssError(f"{self.text!r} is no name template: {cause}")

    @property
    def _parts(self) -> list[str]:
        return re.sub(r"(?i)\.pdf$", "", self.text).split("/")

    def uses(self, *fields: str) -> bool:
        return any(field in fields for _, field, _, _ in Formatter().parse(self.text))

    def name(
        self,
        document: DocumentCompleted,
        type: str | None = None,
        scanned: datetime.date | None = None,
    ) -> str:
        """A path within the output folder, with slashes, that ends in `.pdf`."""
        known = {"date": document.date, "title": document.title, "type": type, "scanned": scanned}
        values = {name: _plain(str(known[name] or "")) or PLACEHOLDERS[name] for name in known}
        values |= {"stream": stem_of(document.stream), "page": f"{document.first_page:05}"}
        return "/".join(_as_part(part.format_map(values)) for part in self._parts) + ".pdf"


def file_name(document: DocumentCompleted) -> str:
    """The default name, from its stream and first page."""
    return NameTemplate().name(document)


def stem_of(stream: str) -> str:
    name = re.sub(_FORBIDDEN, "_", stream)
    name = re.sub(r"(?i)\.(tiff?|jpe?g|png|pdf|hei[cf]|webp|bmp|gif|zip|eml)$", "", name)
    return _shortened(name, _LONGEST_FIELD).lstrip(". ") or "scan"


def _plain(text: str) -> str:
    """Without what a file system refuses, what is invisible, or what a shell takes as an option."""
    text = unicodedata.normalize("NFC", re.sub(_FORBIDDEN, " ", text))
    words = "".join(letter if letter.isprintable() else " " for letter in text).split()
    return _shortened(" ".join(words).lstrip(".-~ "), _LONGEST_FIELD).rstrip(". ")


def _as_part(text: str) -> str:
    """Windows drops a dot or a space at the end, and keeps some names for devices."""
    return _DEVICE.sub(r"\1_", _shortened(text, _LONGEST_PART).strip(". ")) or "_"


def _shortened(text: str, size: int) -> str:
    return text.encode(errors="replace")[:size].decode(errors="ignore")
