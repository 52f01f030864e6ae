"""Nothing that was scanned is lost in silence, in `pss split`, the service or a correction."""

import json
import random

import pytest
from PIL import Image

from pss_inference.api import PdfOptions, Problem, Written, open_stacks, split_to_folder
from tests.support.commands import pss, review, wait_for
from tests.support.files import (
    attached,
    bookmarked,
    mail_of,
    pdf_of,
    portfolio,
    rendered,
    signed,
    small,
    zip_of,
)
from tests.support.pages import saved, sheet_with

SIZE = 850, 1100
PICTURES = {"JPEG": {}, "PNG": {}, "WEBP": {"method": 0}, "BMP": {}, "GIF": {}}
LAYOUTS = "tiff", "pdf", "signed", "folder", "zip", "mail", "portfolio"


def tiff_of(images, compression):
    first, *rest = (image.copy() for image in images)
    return saved(first, "TIFF", compression=compression, save_all=True, append_images=rest)


def some_files(pages, chance):
    """The pages, spread over files of any format. None stands for a file that is no scan."""
    files = {}
    while pages:
        count = 1 if None in pages[:2] else chance.choice([1, 2])
        (first, *_), taken, pages = pages, pages[:count], pages[count:]
        if first is None:
            content = b"Dear scanner"
        elif len(taken) == 1:
            content = saved(first, kind := chance.choice([*PICTURES]), **PICTURES[kind])
        else:
            content = chance.choice([pdf_of, lambda two: tiff_of(two, "jpeg")])(taken)
        files[f"scan{len(files) + 9}"] = content
    return files


def write_input(path, layout, pages, chance):
    if layout == "folder":
        path.mkdir()
        for name, content in some_files(pages, chance).items():
            (path / name).write_bytes(content)
        return
    makers = {
        "tiff": lambda: tiff_of(pages, chance.choice(["tiff_lzw", "jpeg"])),
        "pdf": lambda: pdf_of(pages, bookmarked),
        "signed": lambda: pdf_of(pages, signed),
        "zip": lambda: zip_of({"inner": zip_of(some_files(pages, chance))}),
        "mail": lambda: bytes(mail_of(some_files(pages, chance))),
        "portfolio": lambda: portfolio(some_files(pages[1:], chance), pages[0]),
    }
    path.write_bytes(makers[layout]())


def distance(shown, page):
    """In whichever way it was turned."""
    turns = (page.rotate(turn, expand=True) for turn in (0, 90, 180, 270))
    fitting = (one for one in turns if (one.width > one.height) == (shown.width > shown.height))
    return min(abs(small(shown) - small(one)).mean() for one in fitting)


@pytest.mark.parametrize("seed", range(2 * len(LAYOUTS)))
def test_each_page_is_in_one_pdf_looking_the_same_or_is_named_with_its_reason(
    seed, sample, encoder, tmp_path
):
    chance, layout = random.Random(seed), LAYOUTS[seed % len(LAYOUTS)]
    # A page is cut down to its head where it is to be searchable, since whole-page OCR is slow.
    options = PdfOptions(searchable=seed % 5 == 0, drop_blank=chance.random() < 0.6)
    content = [page.convert("L").resize(SIZE, Image.Resampling.BOX) for page in sample.pages]
    chance.shuffle(content)
    for page in content if options.searchable else ():
        page.paste(255, (0, 300, *SIZE))
    makers = {
        "content": content.pop,
        "turned": lambda: content.pop().rotate(chance.choice([90, 180, 270]), expand=True),
        "blank": lambda: Image.new("L", SIZE, 255),
        "separator sheet": lambda: sheet_with("nwnw").resize(SIZE),
    }
    if layout in ("folder", "zip", "mail", "portfolio"):
        makers["plain text"] = lambda: None
    kinds = [chance.choice([*makers][:4]), "content", *chance.choices([*makers], k=2)]
    pages = [makers[kind]() for kind in kinds]
    write_input(tmp_path / "scan", layout, pages, chance)

    stacks, out = open_stacks([tmp_path / "scan"], encoder), tmp_path / "out"
    results, accounted = [*split_to_folder(encoder, stacks, out, options)], []
    written = [result for result in results if isinstance(result, Written)]
    assert sorted(one.file for one in written) == sorted(pdf.name for pdf in out.glob("*.pdf"))
    for one in written:
        for number, shown in zip(one.pages, rendered(out / one.file), strict=True):
            distances = [distance(shown, page) for page in pages if page]
            assert distance(shown, pages[number - 1]) < min(4, min(distances) + 0.1)
            accounted.append(number)
    printed = "\n".join(one.line(out) for one in written)
    for number, kind in enumerate(kinds, 1):
        if f"page {number} (" in printed:
            reason = printed.partition(f"page {number} (")[2].partition(")")[0]
            assert kind in reason or (kind, reason) == ("blank", "back of a separator sheet")
            accounted.append(number)
    assert sorted(accounted) == [1, 2, 3, 4]
    assert sum(isinstance(result, Problem) for result in results) == kinds.count("plain text")


def pdfs_in(folder):
    return {pdf.name: pdf.read_bytes() for pdf in folder.glob("*.pdf")}


def decide(client, name, action, page=0):
    def settled():
        streams = client.get("/api/streams").json()
        return next((one for one in streams if one["name"] == name and one["closed"]), None)

    stream = wait_for(settled)
    decision = {"action": action, "page": page, "revision": stream["revision"]}
    return client.post(f"/api/streams/{stream['id']}", json=decision).raise_for_status().json()


def test_the_service_and_both_kinds_of_review_give_the_pdfs_of_split(
    bus, sample, encoder, tmp_path
):
    a, b = (sample.pages[start - 1] for start in sample.starts[:2])
    invoice = pdf_of([a], attached({"factur-x.xml": b"<Invoice/>"}))
    contract = pdf_of([a, b, Image.new("1", a.size, 1)], signed, bookmarked)
    files = {
        "contract.pdf": contract,
        "mail.eml": bytes(mail_of({"invoice.pdf": invoice})),
        "box.zip": zip_of({"1.pdf": pdf_of([a, b], bookmarked), "2.txt": b"Hello"}),
    }
    scans, inbox, cut, out = (tmp_path / name for name in ("scans", "inbox", "cut", "out"))
    scans.mkdir(), inbox.mkdir()
    for name, content in files.items():
        (scans / name).write_bytes(content)
    stacks = open_stacks([scans / name for name in files], encoder)
    [*split_to_folder(encoder, stacks, cut, PdfOptions(drop_blank=True))]
    expected, data = pdfs_in(cut), ("--data", tmp_path / "data")
    assert expected["mail-00001.pdf"] == invoice and len(expected) == 5

    with (
        bus.worker("--processes", 1),
        bus.service("deliver", "--to", out, "--drop-blank", *data),
        bus.service("watch", inbox),
    ):
        (scans / "contract.pdf").rename(inbox / "contract.pdf")
        assert "'2.txt'" in pss("publish", scans / "box.zip", *bus.options, status=1).stderr
        bus.send("mail.eml", scans / "mail.eml", end="true")
        wait_for(lambda: len(pdfs_in(out)) == len(expected))
        assert pdfs_in(out) == expected
        sidecars = {file.stem: json.loads(file.read_text()) for file in out.glob("*.json")}
        told = {name: [one["what"] for one in each["left_out"]] for name, each in sidecars.items()}
        assert told["contract-00002"] == ["blank", "the digital signature"]
        assert told["mail-00001"] == ["the e-mail's text"] and "'2.txt'" in told["box-00002"][0]
        assert sidecars["contract-00001"]["needs_review"]

        joined = expected | {"contract-00001.pdf": contract}
        del joined["contract-00002.pdf"]
        for origin, folder in (((*bus.options, *data), out), ((cut,), cut)):
            with review(*origin) as client:
                assert decide(client, "contract.pdf", "join", 2)["doubts"] == []
                wait_for(lambda folder=folder: pdfs_in(folder) == joined, 30)
                shown = decide(client, "contract.pdf", "undo")["documents"]
                assert shown[0]["left_out"] == ["the digital signature"]
                wait_for(lambda folder=folder: pdfs_in(folder) == expected, 30)
        wait_for(lambda: not [*tmp_path.glob("data/deliver-*/spool/*/*")], 30)
