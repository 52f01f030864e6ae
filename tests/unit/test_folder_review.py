"""Corrections in a folder of `pss split`, without a server."""

import asyncio
import os
from contextlib import suppress

import pytest

from pss_inference.api import open_stacks, split_to_folder
from pss_inference.pdf.folder import PdfFolder
from pss_inference.scans.opening import count_pages
from streams.review.folder_backend import FolderBackend, folder_backend
from tests.support.files import pdf_of, signed
from tests.support.given_splits import numbered_page, split_as


def lengths(folder):
    return [count_pages(pdf) for pdf in sorted(folder.glob("*.pdf"))]


@pytest.fixture
def split(sample, encoder, tmp_path):
    """Splits a signed file of two documents again, and gives the pages of each PDF."""

    def run():
        [*split_to_folder(encoder, open_stacks([scan], encoder), tmp_path / "out")]
        return lengths(tmp_path / "out")

    scan = tmp_path / "scan.pdf"
    scan.write_bytes(pdf_of([sample.pages[start - 1] for start in sample.starts[:2]], signed))
    return run


def test_a_failed_write_loses_no_page_and_a_second_split_keeps_the_correction(
    split, encoder, tmp_path, monkeypatch
):
    async def disk_is_full(*_):
        raise OSError("No space left on device")

    async def change_the_cut():
        async with folder_backend(out, encoder.pool) as backend:
            (stream,) = backend.store.streams()
            with monkeypatch.context() as patch, suppress(OSError):
                patch.setattr(FolderBackend, "_write", disk_is_full)
                await backend.decide(stream.id, "join" if before == [1, 1] else "split", 2, 0)
            assert lengths(out) == before
            await backend.catch_up()

    before, out = split(), tmp_path / "out"
    asyncio.run(change_the_cut())
    assert split() == ([2] if before == [1, 1] else [1, 1])


def test_old_copies_of_scans_are_removed(encoder, tmp_path):
    (copies := PdfFolder(tmp_path).hidden / "originals").mkdir(parents=True)
    (copies / "new").touch(), (copies / "old").touch()
    os.utime(copies / "old", (0, 0))
    [*split_to_folder(encoder, [], tmp_path)]
    assert [copy.name for copy in copies.iterdir()] == ["new"]


def test_documents_that_split_adds_during_a_correction_reach_the_page(encoder, tmp_path):
    async def join_while_split_goes_on():
        async with folder_backend(out, encoder.pool) as backend:
            record.write_bytes(b"".join(lines))
            await backend.decide(stream, "join", 2, 0)
            await backend.catch_up()
            return [len(document.pages) for document in backend.store.documents(stream)]

    out = tmp_path / "out"
    stream = split_as([1.0] * 3, [*map(numbered_page, (1, 2, 3))], tmp_path / "scan.tif", out)
    (record,) = out.glob(".pss/*.jsonl")
    lines = record.read_bytes().splitlines(keepends=True)
    record.write_bytes(b"".join(lines[:2]))
    assert asyncio.run(join_while_split_goes_on()) == [2, 1]
