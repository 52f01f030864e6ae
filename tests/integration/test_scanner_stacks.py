"""Stacks as scanners write them, through `pss split` and the service."""

import numpy as np
from PIL import Image, ImageOps
from PIL.TiffImagePlugin import AppendingTiffWriter
from rapidfuzz import fuzz

from pss_inference.scans.opening import PdfScan, count_pages, load_page
from tests.support.commands import of_type, outline, pss, split_events, starts
from tests.support.pages import LINES, back_of, sheet_with, with_layer


def scaled(page, across, down):
    return page.resize(
        (page.width * across // 200, page.height * down // 200), Image.Resampling.BOX
    )


STACKS = {
    "fax": lambda g, n: (scaled(g, 204, 98).point(lambda v: 255 * (v > 150), "1"), (204, 98)),
    "150 dpi": lambda g, n: (scaled(g, 150, 150), (150, 150)),
    "600 dpi": lambda g, n: (scaled(g, 600, 600).convert("1"), (600, 600)),
    "coloured": lambda g, n: (ImageOps.colorize(g, (30, 30, 60), (160, 205, 235)), (0, 0)),
    "borders": lambda g, n: (ImageOps.expand(g, 40, 0), (200, 200)),
    "skewed": lambda g, n: (
        g.rotate(3 * (-1) ** n, Image.Resampling.BILINEAR, fillcolor=255),
        (9, 9),
    ),
    "turned": lambda g, n: (g.rotate(90 * n, expand=True), (200, 200)),
}


def test_stacks_as_scanners_write_them_cut_alike_in_split_and_serve(bus, sample, tmp_path):
    def write(name, frames):
        with AppendingTiffWriter(tmp_path / name, new=True) as tiff:
            for image, dpi, tags in frames:
                kind = "group4" if image.mode == "1" else "tiff_lzw"
                image.save(tiff, "TIFF", compression=kind, dpi=dpi, tiffinfo=tags)
                tiff.newFrame()
        return tmp_path / name

    greys, usual = [page.convert("L") for page in sample.pages], (200, 200)
    files = [
        write(name, [(*change(grey, n), {}) for n, grey in enumerate(greys)])
        for name, change in STACKS.items()
    ]
    small = greys[0].reduce(10), usual, {254: 1}
    files.append(write("thumbnails é.pdf", [f for g in greys for f in ((g, usual, {}), small)]))
    fronts = [sheet_with("nwnw"), *greys]
    duplex = write("duplex", [(side, usual, {}) for g in fronts for side in (g, back_of(g))])
    expected = split_events(*files, duplex, "--out", tmp_path / "out", "--drop-blank")
    assert {file.name: starts(expected, file.name) for file in files} == {
        file.name: sample.starts for file in files
    }
    assert starts(expected, "duplex") == [2 * page + 1 for page in sample.starts]
    assert [data["page"] for data in of_type(expected, "page.skipped")] == [1, 2]
    assert sum(map(count_pages, (tmp_path / "out").glob("duplex*"))) == len(greys)
    righted = sorted((tmp_path / "out").glob("turned*"))
    shown = [load_page(file, i) for file in righted for i in range(count_pages(file))]
    for page, grey in zip(shown, greys, strict=True):
        a, b = (
            np.asarray(one.resize((40, 50), Image.Resampling.BOX)).ravel() for one in (page, grey)
        )
        assert np.corrcoef(a, b)[0, 1] > 0.95
    with bus.worker():
        pss("publish", *files, duplex, *bus.options)
        events = bus.events_once("stream.closed", len(files) + 1)
    for file in (*files, duplex):
        assert outline(events, file.name) == outline(expected, file.name)


def test_searchable_puts_the_words_where_they_are_printed(tmp_path):
    load_page(with_layer([]), 0).rotate(90, expand=True).save(scan := tmp_path / "scan.png")
    for _ in range(2):
        pss("split", scan, "--out", tmp_path / "out", "--searchable")
    (pdf,) = (tmp_path / "out").glob("*.pdf")
    with PdfScan(pdf).page(0) as page:
        assert fuzz.ratio(page.text_within(0, 0.12, 1, 0.145).strip(), LINES[0]) > 95
