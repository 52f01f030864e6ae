"""Names, metadata, types and collating in `pss split`, on letters that are drawn here."""

import asyncio
import os
from datetime import datetime

import pikepdf
import pytest
from PIL import Image, ImageDraw, ImageFont

from pss_inference.api import PssError, Written, open_stacks, split_to_folder
from pss_inference.retrieval.archive import type_in
from pss_inference.scans.opening import load_page
from streams.review.folder_backend import folder_backend
from tests.support.commands import pss
from tests.support.files import pdf_of, signed

INVOICE = "Payment for the goods listed is due to our bank account within thirty days of delivery."
MINUTES = "The chair opened the meeting, and the members present carried the motion unanimously."
RECIPE = "Whisk three eggs with sugar, fold in flour and melted butter, then bake until golden."


def sheet(title, day, sentence, foot="", rows=12):
    page = Image.new("L", (1700, 2200), 255)
    draw, body = ImageDraw.Draw(page), ImageFont.load_default(32)
    draw.text((170, 200), title, font=ImageFont.load_default(64))
    draw.text((170, 340), day, font=body)
    for row in range(rows):
        draw.text((170, 500 + 55 * row), sentence, font=body)
    draw.text((750, 2050), foot, font=body)
    return page


def tiff(path, *pages):
    path.parent.mkdir(parents=True, exist_ok=True)
    pages[0].save(path, save_all=True, append_images=pages[1:], compression="tiff_deflate")
    return path


def written(encoder, inputs, out, collate=False, **options):
    results = split_to_folder(encoder, open_stacks(inputs, encoder, collate), out, **options)
    return [one for one in results if isinstance(one, Written)]


def listing(out):
    return sorted(
        str(pdf.relative_to(out)) for pdf in out.rglob("*.pdf") if ".pss" not in pdf.parts
    )


def test_documents_are_filed_by_type_date_and_title(tmp_path):
    for number in range(3):
        day = f"{number + 1} May 2020"
        tiff(tmp_path / f"filed/bills/2020/{number}.tif", sheet("Invoice", day, INVOICE))
        tiff(tmp_path / f"filed/board/{number}.tif", sheet("Board minutes", day, MINUTES))
    bill = tiff(tmp_path / "a.tif", sheet("Invoice 17/21", "25 March 2021", INVOICE, "Page 1 of 2"))
    cake = tiff(tmp_path / "b.tif", sheet("Sponge cake", "", RECIPE, rows=3))
    options = "--filed", tmp_path / "filed", "--name", "{type}/{date} {title}"
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    result = pss("split", bill, cake, "--out", out := tmp_path / "out", *options, env=environment)
    names = ["bills/2021-03-25 Invoice 17 21.pdf", "unsorted/undated Sponge cake.pdf"]
    assert listing(out) == names
    assert "\treview page 1\ttype bills\tpage 1: last sheet missing\n" in result.stdout
    with pikepdf.open(out / names[0]) as pdf:
        assert pdf.docinfo.Title == "Invoice 17/21"
        assert str(pdf.docinfo.CreationDate).startswith("D:20210325")


def test_a_type_is_the_nearest_folder_that_is_named_with_a_word(tmp_path):
    files = "2020/tax/a", "tax/2020/03/a", "a", "unsorted/a"
    assert [type_in(tmp_path, tmp_path / file) for file in files] == ["tax", "tax", None, None]


def test_equal_documents_get_a_file_each_and_a_second_run_changes_nothing(encoder, tmp_path):
    scan = tiff(tmp_path / "a.tif", sheet("Invoice", "25 March 2021", INVOICE))
    os.utime(scan, (0, datetime(2022, 1, 2, 12).timestamp()))
    for _ in range(2):
        found = written(encoder, [scan, scan], tmp_path / "out", name="{scanned}/{title}")
        names = ["2022-01-02/Invoice.pdf", "2022-01-02/Invoice_2.pdf"]
        assert [one.file for one in found] == listing(tmp_path / "out") == names


def test_a_pdf_that_is_one_document_is_named_and_not_changed(encoder, tmp_path):
    (scan := tmp_path / "a.pdf").write_bytes(pdf_of([sheet("Invoice", "25 March 2021", INVOICE)]))
    written(encoder, [scan], tmp_path, name="{date}")
    assert (tmp_path / "2021-03-25.pdf").read_bytes() == scan.read_bytes()


@pytest.mark.parametrize("folder", ["", "mail/"])
def test_a_correction_is_named_from_its_own_first_page(encoder, tmp_path, folder):
    async def decide(*verdicts):
        async with folder_backend(out, encoder.pool) as backend:
            for verdict in verdicts:
                (stream,) = backend.store.streams()
                await backend.decide(stream.id, verdict, 2, stream.revision)

    pages = sheet("Invoice", "25 March 2021", INVOICE), sheet("Minutes", "18 May 2021", MINUTES)
    scan, out = tiff(tmp_path / "a.tif", *pages), tmp_path / "out"
    written(encoder, [scan], out, name=folder + "{date} {title}")
    names = [f"{folder}2021-03-25 Invoice.pdf", f"{folder}2021-05-18 Minutes.pdf"]
    asyncio.run(decide("join"))
    assert listing(out) == names[:1]
    asyncio.run(decide("split"))
    assert listing(out) == names
    with pikepdf.open(out / names[1]) as pdf:
        assert pdf.docinfo.Title == "Minutes"


def test_fronts_and_reversed_backs_are_interleaved(encoder, tmp_path):
    pages = [sheet("", "", MINUTES, f"Page {n} of 4", rows=n) for n in range(1, 5)]
    (fronts := tmp_path / "fronts.pdf").write_bytes(pdf_of(pages[::2], signed))
    backs = tiff(tmp_path / "backs.tif", pages[3], pages[1])
    found = written(encoder, [fronts, backs], tmp_path, collate=True)
    made = [load_page(tmp_path / one.file, n) for one in found for n in range(len(one.pages))]
    ink = [sum(page.histogram()[:128]) / page.width / page.height for page in made]
    assert len(ink) == 4 and ink == sorted(ink)
    assert "the digital signature" in found[0].line(tmp_path) and found[0].document.needs_review

    with pytest.raises(PssError, match=r"do not match, with 2 in fronts\.pdf and 1 in backs\.tif"):
        open_stacks([fronts, tiff(backs, pages[3])], encoder, collate=True)
    with pytest.raises(PssError, match="in pairs"):
        open_stacks([fronts], encoder, collate=True)
