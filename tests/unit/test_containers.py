"""ZIP files, e-mails and portfolios give their scans in order, and tell of all else."""

import base64
import io
import tarfile
import zipfile

import pytest

from pss_inference.errors import UnreadableError
from pss_inference.scans import containers, members
from pss_inference.scans.contents import contents_of
from pss_inference.scans.opening import count_pages, load_page
from tests.support.files import looks_like, mail_of, pdf_of, picture, portfolio, zip_of
from tests.support.pages import saved

PAGES = [picture(number) for number in range(4)]
A, B, C = pdf_of(PAGES[:2]), saved(PAGES[2], "PNG"), saved(PAGES[3], "TIFF")
SCANS = {"scan10.tif": C, "scan2.png": B, "scan1.pdf": A}
IN_ORDER = {"z.pdf": A, "b.png": B, "a.tif": C}


def found(data):
    """For each page, which of PAGES it is, or why it cannot be read."""
    results = []
    for index in range(count_pages(data)):
        try:
            page = load_page(data, index)
            results.append([looks_like(page, one) for one in PAGES].index(True))
        except UnreadableError as error:
            results.append(str(error))
    return results


def notes(data):
    return {extra.pages[0]: extra.what for extra in contents_of(data).extras}


CONTAINERS = {
    "stored": lambda: zip_of(SCANS, zipfile.ZIP_STORED),
    "deflated": lambda: zip_of(SCANS),
    "bzip2": lambda: zip_of(SCANS, zipfile.ZIP_BZIP2),
    "nested": lambda: zip_of({"2": C, "1/../../x": zip_of({"a": zip_of({"a": A}), "b": B})}),
    "mail": lambda: bytes(mail_of(IN_ORDER)),
    "from a mailbox": lambda: b"From scanner Mon Jan 4\n" + bytes(mail_of(IN_ORDER)),
    "forwarded": lambda: bytes(mail_of({"m": mail_of({"a": A}), "z": zip_of({"b": B, "c": C})})),
    "forwarded in base64": lambda: (
        b"From: a\nContent-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n"
        + base64.encodebytes(bytes(mail_of(IN_ORDER)))
    ),
    "portfolio": lambda: portfolio({"10": C, "9": B, "8": pdf_of(PAGES[1:2])}, PAGES[0]),
}


@pytest.mark.parametrize("kind", CONTAINERS)
def test_a_container_gives_its_scans_in_order(kind):
    assert found(CONTAINERS[kind]()) == [0, 1, 2, 3]


def test_a_member_that_is_no_scan_is_named_with_its_cause():
    word = zip_of({"[Content_Types].xml": b"", "word/media/image1.png": B})
    files = {"1.png": B, "2.docx": word, "3\n.txt": b"Hello", "4.pdf": A[:50], "5.tif": C}
    first, document, text, damaged, last, torn = found(zip_of(files | {"6.png": B[:-100]}))
    assert torn.startswith("'6.png': the page cannot be decoded")
    assert (first, last) == (2, 3)
    assert "'2.docx'" in document and "Word" in document
    assert text.startswith(r"'3\n.txt'") and "plain text" in text
    assert "'4.pdf': the PDF cannot be decoded" in damaged


def test_an_encrypted_member_costs_only_itself():
    data = bytearray(zip_of({"1.png": B, "2.tif": C}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    assert found(bytes(data)) == ["'1.png': it is encrypted, and needs a password", 3]


def test_what_is_never_a_scan_is_noted_and_takes_up_no_page():
    archive = zip_of({"a.png": B, "Thumbs.db": b"x", "__MACOSX/._a.png": b"x", ".b.tif": C})
    assert sorted(found(archive)) == [2, 3]
    assert all(name in str(notes(archive)) for name in ("Thumbs.db", "._a.png"))
    photo = saved(picture(0, (800, 1100)), "JPEG")
    mail = bytes(mail_of({"small.png": B}, inline=[B, photo]))
    assert found(mail) == [0, 2]
    assert notes(mail) == {0: "the e-mail's text, the small inline picture 'part 2'"}


def test_an_e_mail_that_is_cut_short_says_so():
    mail = bytes(mail_of(IN_ORDER))
    assert found(mail[: mail.rindex(b"\n--", 0, -60)]) == [0, 1, 2, "the e-mail is cut short here"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zip_of({}), "no scan.*empty"),
        (bytes(mail_of({"a.txt": b"Hello"})), "no scan.*'a.txt'.*the e-mail's text"),
        (zip_of(SCANS)[:-30], "ZIP file cannot be decoded"),
    ],
    ids=["empty", "text", "cut short"],
)
def test_a_container_without_scans_is_refused(data, cause):
    with pytest.raises(UnreadableError, match=cause):
        count_pages(data)


def test_limits_hold_over_all_levels_and_before_unpacking(monkeypatch):
    nested = B
    for _ in range(containers.MAX_NESTING):
        nested = zip_of({"a": nested})
    assert count_pages(nested) == 1
    with pytest.raises(UnreadableError, match="nested past the limit"):
        count_pages(zip_of({"good": B, "deep": nested}))

    monkeypatch.setattr(members, "MAX_MEMBERS", 5)
    with pytest.raises(UnreadableError, match="members are past the limit of 5"):
        count_pages(zip_of({"a": zip_of(SCANS), "b": zip_of(SCANS)}))

    bomb = bytearray(zip_of({"a": B}))
    size = bomb.index(b"PK\x01\x02") + 24
    bomb[size : size + 4] = (containers.MAX_UNPACKED + 1).to_bytes(4, "little")
    with pytest.raises(UnreadableError, match="unpacked, it is past the limit"):
        count_pages(bytes(bomb))


def tar_of_pdfs():
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w") as archive:
        (info := tarfile.TarInfo("a.pdf")).size = len(A)
        archive.addfile(info, io.BytesIO(A))
    return out.getvalue()


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("TAR", tar_of_pdfs()),
        ("7Z", b"7z\xbc\xaf\x27\x1c" + A),
        ("Outlook", b"\xd0\xcf\x11\xe0" + bytes(600) + A),
        ("HTML", b"<!doctype html><html>"),
        ("OpenDocument", zip_of({"mimetype": b"", "META-INF/manifest.xml": b"", "a.png": B})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_format_even_if_a_scan_lies_inside(name, data):
    with pytest.raises(UnreadableError, match=f"its format is {name}"):
        count_pages(data)


@pytest.mark.parametrize(
    ("name", "pages"),
    [
        *[(name, 4) for name in ("zip-stored.zip", "scan.eml", "junk-2k.pdf", "thumbs-oldtag.tif")],
        *[("portfolio.pdf", 5), ("no-eoi.jpg", 1), ("IMG_0001.HEIC", 1)],
    ],
)
def test_files_that_have_broken_other_tools(shared, name, pages):
    file = shared / "scanner-files/made" / name
    assert count_pages(file) == pages
    last = load_page(file, pages - 1)
    assert last.height > last.width and last.getextrema()[0] < 100
