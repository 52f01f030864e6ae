"""The pool, batching, and what a failure in either costs."""

import os
import subprocess
import sys
import time
from concurrent.futures import Future
from contextlib import closing

import pytest

from pss_inference.api import Problem, Written, open_stacks, split_to_folder
from pss_inference.encoding.batching import Batcher
from pss_inference.encoding.encoder import Encoder, Encoding
from pss_inference.encoding.pool import MEMORY_LIMIT, Pool
from pss_inference.encoding.tasks import read_and_prepare
from pss_inference.errors import UnreadableError
from pss_inference.reading.settings import Reader
from pss_inference.scans.opening import count_pages
from tests.support.pages import saved


def test_a_batch_fills_across_callers_and_a_lone_item_does_not_wait_for_ever():
    def work(items):
        return [(item, len(items)) for item in items]

    futures = [Future() for _ in range(5)]
    with closing(Batcher()) as batcher:
        for item, future in enumerate(futures):
            batcher.submit(item, future)
        batcher.start(work, 4, 2)
        assert [future.result(10) for future in futures] == [(0, 4), (1, 4), (2, 4), (3, 4), (4, 1)]


def test_a_pages_features_do_not_depend_on_its_batch(sample):
    places = [(sample.path, index) for index in range(len(sample.pages))]
    with Encoder(Encoding(device="cpu", batch_size=4)) as encoder:
        together = [page.model_dump_json() for page in encoder.encode_all(places)]
        assert [encoder.submit(*place).result().model_dump_json() for place in places] == together
        tasks = [encoder.pool.submit(read_and_prepare, *one, Reader(), "default") for one in places]
        backwards = encoder.model.encode([task.result()[0] for task in tasks[::-1]])
    assert [page.model_dump_json() for page in backwards[::-1]] == together


def test_opencv_is_never_loading_while_a_process_starts(tmp_path):
    """Its folder is then on `sys.path`, where its `typing` hides Python's own."""
    (script := tmp_path / "script.py").write_text("""import sys, threading
class Spy:
    def find_spec(self, name, *_):
        if name == "cv2":
            print(threading.current_thread().name)
if __name__ == "__main__":
    sys.meta_path.insert(0, Spy())
    from pss_inference.encoding.encoder import Encoder
    Encoder().close()""")
    assert {*subprocess.check_output([sys.executable, script], text=True).split()} == {"MainThread"}


def test_an_a0_drawing_is_read_within_the_memory_cap(sample, encoder):
    drawing = sample.pages[0].resize((9933, 14043))
    page = encoder.submit(saved(drawing, "TIFF", compression="group4", dpi=(300, 300)), 0).result()
    assert page.lines
    with pytest.raises(MemoryError):
        encoder.pool.submit(bytearray, MEMORY_LIMIT).result()


def test_a_crash_or_a_hang_costs_only_its_own_page():
    pool = Pool(1, time_limit=2)
    try:
        for task, argument, cause in ((os._exit, 1, "crashes"), (time.sleep, 60, "took over")):
            with pytest.raises(UnreadableError, match=cause):
                pool.submit(task, argument).result()
            assert pool.submit(len, "abc").result() == 3
    finally:
        pool.close()


@pytest.mark.parametrize("stage", ["find_glyphs", "is_blank", "upright", "read_head_and_foot"])
def test_a_bug_in_reading_does_not_blame_the_page(sample, monkeypatch, stage):
    monkeypatch.setattr(f"pss_inference.reading.page.{stage}", lambda *_: {}["secret".upper()])
    page, _ = read_and_prepare(sample.path, 0, Reader(), "default")
    assert page.reason == "its analysis failed with KeyError" and stage in page.traceback
    assert "SECRET" not in page.traceback
    with pytest.raises(UnreadableError):
        read_and_prepare(b"no scan", 0, Reader(), "default")


def test_a_page_that_the_networks_fail_on_is_in_its_pdf(
    sample, encoder, monkeypatch, tmp_path, caplog
):
    monkeypatch.setattr(encoder.model, "encode", lambda _: 1 / 0)
    results = [*split_to_folder(encoder, open_stacks([sample.path], encoder), tmp_path)]
    (written,) = (one for one in results if isinstance(one, Written | Problem))
    assert count_pages(tmp_path / written.file) == len(sample.pages)
    assert written.document.needs_review and "Traceback" in caplog.text
