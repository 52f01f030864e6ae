"""The watcher's record of its progress."""

import os

from hypothesis import given
from hypothesis import strategies as st

from streams.inbox.state import InboxFile, InboxState, InboxStream
from streams.inbox.status import status


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 3)), min_size=1), st.integers(0, 40)
)
def test_progress_reads_back_as_saved_even_after_a_crash_in_a_save(tmp_path_factory, changes, torn):
    progress = InboxState(tmp_path_factory.mktemp("progress") / "progress.json")
    for key, sent in changes:
        progress.files[key] = InboxFile(name=key, pages=sent, stream="tray/", sent=sent)
        progress.streams["tray/"] = InboxStream(name="tray/", pages=sent)
        progress.save(key)
        if not sent:
            del progress.files[key]
            progress.save(key)
    whole = progress.path.read_bytes()
    progress.path.write_bytes(whole + b"\n" + whole[:torn])
    for _ in range(2):
        again = InboxState(progress.path)
        assert (again.files, again.streams) == (progress.files, progress.streams)
        again.save("a")


def test_a_subfolder_that_cannot_be_read_is_reported(tmp_path, monkeypatch):
    def scandir(folder):
        if folder.name == "locked":  # File modes would not stop a test that runs as root.
            raise PermissionError
        return real(folder)

    for name in ("locked", "open"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "a.tif").touch()
    real = os.scandir
    monkeypatch.setattr(os, "scandir", scandir)
    rows = {name: reason for name, _, reason in status(tmp_path, None)}
    assert rows.keys() == {"open/a.tif", "locked"} and "may not read" in rows["locked"]
