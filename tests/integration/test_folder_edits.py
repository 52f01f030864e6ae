"""The PDFs in a folder of `pss split` follow every kind of correction."""

import asyncio
import random
import shutil
from contextlib import closing, suppress

import pytest

from pss_inference.encoding.pool import Pool
from pss_inference.errors import PssError
from pss_inference.pdf.builder import PdfOptions
from pss_inference.segmentation.edits import Describe, Move, Remove, Restore, Rotate
from streams.review.folder_backend import folder_backend
from tests.support.given_splits import contents, numbered_page, split_as


@pytest.fixture(scope="module")
def pool():
    with closing(Pool(1, preload="streams.review.backend")) as pool:
        yield pool


def decide(out, pool, *verdicts):
    """In a review server that starts for this alone. Gives the documents that result."""

    async def run():
        async with folder_backend(out, pool) as backend:
            for verdict, page in (v if isinstance(v, tuple) else (v, v.page) for v in verdicts):
                (stream,) = backend.store.streams()
                with suppress(PssError):
                    await backend.decide(stream.id, verdict, page, stream.revision)
                assert not backend.trouble(stream.id)
            return backend.store.documents(backend.store.streams()[0].id)

    return asyncio.run(run())


def test_details_rename_a_pdf_and_a_second_split_leaves_it(pool, tmp_path):
    def split():
        pictures, name = map(numbered_page, (1, 2)), "{type}/{title}"
        split_as([1.0, 0.0], pictures, tmp_path / "s.tif", out, name=name)

    def names():
        return [str(file.relative_to(out)) for file in out.glob("[!.]*/*.pdf")]

    out = tmp_path / "out"
    split()
    decide(out, pool, Describe(page=1, document_type="../bill", title="May"))
    split()
    assert names() == ["bill/May.pdf"]
    decide(out, pool, (None, 0))
    assert names() == ["unsorted/untitled.pdf"]


@pytest.mark.parametrize("has_scan", [True, False])
def test_the_folder_follows_any_run_of_corrections_across_restarts(pool, tmp_path, has_scan):
    def any_verdict():
        page, to = chance.sample(range(1, 8), 2)
        edits = [kind(page=page) for kind in (Rotate, Remove, Restore)]
        edits += [Move(page=page, side="after", to=to), Describe(page=page, title=str(to))]
        return chance.choice([*edits, ("split", page), ("join", page), (None, 0)])

    chance, out, scan = random.Random(has_scan), tmp_path / "out", tmp_path / "in/s.tif"
    kinds = [1.0, 0.0, "blank", 1.0, "separator", 1.0, 0.0]
    split_as(kinds, map(numbered_page, range(1, 8)), scan, out, PdfOptions(drop_blank=True))
    start = contents(out, "s")
    if not has_scan:
        shutil.rmtree(scan.parent)
    for _ in range(8):
        documents = decide(out, pool, any_verdict(), any_verdict())
        expected = [
            [(page.number, page.rotation) if page.rotation else page.number for page in one.pages]
            for one in documents
        ]
        assert sorted(contents(out, "s").values(), key=str) == sorted(expected, key=str)
    decide(out, pool, *[(None, 0)] * 16)
    assert contents(out, "s") == start
