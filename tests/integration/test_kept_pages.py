"""Nearly empty pages, separators and photos, through `pss split --drop-blank`."""

from pss_inference.scans.opening import count_pages, load_page
from tests.support.commands import of_type, split_events, starts

PAGES_KEPT = {
    "patcht-sticker.tif": 3,
    "separator-14-lines.tif": 2,
    "receipt-104cm.tif": 2,
    "signature-foot-17mm.pdf": 2,
    "stamp-faint-blue.pdf": 2,
    "sticky-note.pdf": 2,
    "blank-black-legal.pdf": 1,
    "phone-dim.pdf": 4,
}


def test_only_separator_sheets_and_blank_backs_are_left_out(shared, tmp_path):
    files = [shared / "scanner-files/made" / name for name in PAGES_KEPT]
    events = split_events(*files, "--out", tmp_path, "--drop-blank")
    pdfs = {file.name: sorted(tmp_path.glob(f"{file.stem}*.pdf")) for file in files}
    assert {name: sum(map(count_pages, found)) for name, found in pdfs.items()} == PAGES_KEPT
    assert starts(events, "patcht-sticker.tif") == [1, 2, 3]
    assert starts(events, "separator-14-lines.tif") == [1, 3]
    assert starts(events, "phone-dim.pdf") == [1, 3, 4]
    assert [data["page"] for data in of_type(events, "page.skipped")] == [2]
    assert load_page(pdfs["phone-dim.pdf"][0], 0) == load_page(files[-1], 0)
