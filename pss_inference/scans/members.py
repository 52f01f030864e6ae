"""The members of ZIP files, e-mails and PDF portfolios, in order. Their names are only text."""

import base64
import email
import email.errors
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from email.message import Message
from functools import partial
from pathlib import PurePosixPath
from typing import cast

from pikepdf import Stream

from pss_inference.errors import UnreadableError
from pss_inference.scans.folders import in_natural_order, is_system_file
from pss_inference.scans.formats import ScanData, as_bytes, as_source, refusal, size_of
from pss_inference.scans.pdf_objects import dictionary
from pss_inference.scans.pdf_source import PdfSource, embedded_stream

MAX_MEMBERS = 10_000
MAX_MAIL = 256 * 2**20  # The parser holds an e-mail in memory several times over.

_ENCRYPTED = 1  # A flag of a ZIP file's member.
_OFFICE_FOLDERS = {"word": "DOCX (Word)", "xl": "XLSX (Excel)", "ppt": "PPTX (PowerPoint)"}
_CUT_SHORT = email.errors.CloseBoundaryNotFoundDefect, email.errors.StartBoundaryNotFoundDefect


class PastLimitError(UnreadableError):
    """It refuses the whole container, and not only the member at which it was noticed."""


def check_members(count: int) -> None:
    if count > MAX_MEMBERS:
        raise PastLimitError(f"its members are past the limit of {MAX_MEMBERS:,}")


@dataclass(frozen=True)
class Member:
    """A file in a container."""

    name: str
    size: int  # Unpacked, as far as the container tells.
    read: Callable[[], bytes]
    is_inline: bool = False  # It is shown in an e-mail's text, as both logos and photos are.


@dataclass(frozen=True)
class PassedOver:
    """Something in a container that is never a scan, such as an e-mail's text."""

    what: str


@dataclass(frozen=True)
class CutShort:
    """The place at which a container ends too early."""


Entry = Member | PassedOver | CutShort


def quoted(name: str) -> str:
    """A name from a file, fit for one line of a message."""
    return repr(name if len(name) <= 100 else f"{name[:50]}…{name[-49:]}")


def zip_members(data: ScanData) -> Iterator[Entry]:
    """In natural order, as a folder's files are."""
    archive = zipfile.ZipFile(as_source(data))
    if package := _package_format(archive):
        raise refusal(data, package)
    files = [info for info in archive.infolist() if not info.is_dir()]
    check_members(len(files))
    for info in in_natural_order(files, lambda info: info.filename):
        path = PurePosixPath(info.filename)
        # A hidden name alone does not make a member the system's: it may well be a scan.
        is_hidden_only = path.name.startswith(".") and not path.name.startswith(("._", ".DS_"))
        if is_system_file(path) and not is_hidden_only:
            yield PassedOver(f"the system file {quoted(info.filename)}")
        else:
            yield Member(info.filename, info.file_size, partial(_unzip, archive, info))


def _package_format(archive: zipfile.ZipFile) -> str | None:
    """Office documents are ZIP files too, but the pictures in them are not their pages."""
    names = archive.namelist()
    if "[Content_Types].xml" in names:
        found = (_OFFICE_FOLDERS.get(name.partition("/")[0]) for name in names)
        return next(filter(None, found), "XPS or another Office package")
    is_open_document = "mimetype" in names and any(name.startswith("META-INF/") for name in names)
    return "OpenDocument or EPUB" if is_open_document else None


def _unzip(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> bytes:
    if info.flag_bits & _ENCRYPTED:
        raise UnreadableError("it is encrypted, and needs a password")
    with archive.open(info) as member:
        return member.read(info.file_size + 1)  # With a length, a false size inflates no further.


def mail_members(data: ScanData) -> Iterator[Entry]:
    """In the order of the e-mail. The parts of one that it forwards count as its own."""
    if size_of(data) > MAX_MAIL:
        raise PastLimitError(f"it is past the limit of {MAX_MAIL >> 20} MiB for an e-mail")
    content = as_bytes(data).removeprefix(b"\xef\xbb\xbf")
    check_members(content.count(b"\n--") // 2)  # A part has two boundary lines at most.
    from email import policy  # It is slow to load.

    message = email.message_from_bytes(content, policy=policy.default)
    has_text = False
    for number, part in enumerate(_parts(message), 1):
        name, payload = part.get_filename(), _payload(part)
        is_attached = part.get_content_disposition() == "attachment"
        if part.get_content_type() in ("text/plain", "text/html") and not (name or is_attached):
            if payload.strip() and not has_text:  # It often comes twice, as plain text and HTML.
                has_text = True
                yield PassedOver("the e-mail's text")
        else:
            is_inline = not is_attached or "Content-ID" in part
            yield Member(name or f"part {number}", len(payload), partial(bytes, payload), is_inline)
    if any(isinstance(defect, _CUT_SHORT) for defect in message.defects):
        yield CutShort()


def _parts(message: Message) -> Iterator[Message]:
    if message.is_multipart() and not _is_encoded_mail(message):
        for part in cast(list[Message], message.get_payload()):
            yield from _parts(part)
    else:
        yield message


def _is_encoded_mail(part: Message) -> bool:
    """The parser takes a forwarded e-mail in base64 for one that has only a text."""
    encoding = str(part.get("Content-Transfer-Encoding", "")).strip().lower()
    return part.get_content_maintype() == "message" and encoding == "base64"


def _payload(part: Message) -> bytes:
    if _is_encoded_mail(part):
        return base64.b64decode(str(cast(Message, part.get_payload(0)).get_payload()))
    return cast(bytes, part.get_payload(decode=True))


def portfolio_members(source: PdfSource) -> Iterator[Entry]:
    """In natural order, as a folder's files are."""
    for name, file in in_natural_order(source.attachments, lambda pair: pair[0]):
        if (stream := embedded_stream(file)) is not None:
            size = dictionary(stream.get("/Params")).get("/Size")
            declared = max(size, 0) if isinstance(size, int) else 0
            yield Member(name, declared, partial(_read_embedded, source, stream))


def _read_embedded(_kept_open: PdfSource, stream: Stream) -> bytes:
    return stream.read_bytes()
