"""The code for a GPU. It also runs with the processor as torch's device, so CI can test it."""

import logging

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw

from pss_inference.api import Encoder, Encoding, PssError, open_stacks, split
from pss_inference.reading.ocr.gpu import recognise_on_gpu
from pss_inference.reading.ocr.recogniser import recognise_on_processor
from pss_inference.reading.ocr.tesseract import language_files
from pss_inference.runtime import devices
from pss_inference.segmentation.events import DocumentStarted
from tests.support.pages import FONT, LINES

HAS_GPU = torch.cuda.is_available()


@pytest.fixture(
    params=["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not HAS_GPU, reason="no GPU"))]
)
def gpu(request, monkeypatch):
    for module in ("encoding.encoder", "models.default.model"):
        monkeypatch.setattr(f"pss_inference.{module}.choose_gpu", lambda _: request.param)
    torch.set_num_threads(1)
    return request.param


def line(text):
    image = Image.new("L", (round(FONT.getlength(text)) + 10, 48), 255)
    ImageDraw.Draw(image).text((5, 5), text, 0, FONT)
    return np.asarray(image.resize((image.width * 3 // 4, 36)), np.float32) / 127.5 - 1


def test_lines_of_any_lengths_read_in_a_batch_as_they_do_alone(gpu):
    (file,), lines = language_files("eng"), [line(LINES[n % 2][: n + 2]) for n in range(35)]
    together = recognise_on_gpu(gpu, file, lines)
    for one, odds in zip(lines[::6], together[::6], strict=True):
        np.testing.assert_allclose(odds, recognise_on_gpu(gpu, file, [one])[0], atol=1e-3)
    ours, usual = np.vstack(together), np.vstack(recognise_on_processor(file, lines))
    assert np.mean(ours.argmax(1) == usual.argmax(1)) > 0.97


def test_a_stack_is_cut_as_on_the_processor_whatever_shares_a_batch(encoder, sample, gpu):
    def cuts(encoder):
        found = (
            e for _, events in split(encoder, open_stacks([sample.path], encoder)) for e in events
        )
        return {one.page: one.confidence for one in found if isinstance(one, DocumentStarted)}

    places = [(sample.path, index) for index in range(4)]
    with Encoder(Encoding(batch_size=2)) as on_gpu:
        assert on_gpu.model.on_gpu
        together = [page.model_dump_json() for page in on_gpu.encode_all(places)]
        assert [on_gpu.submit(*place).result().model_dump_json() for place in places] == together
        assert cuts(on_gpu) == pytest.approx(cuts(encoder), abs=0.03)


def test_a_failing_card_is_not_counted_against_the_page(sample, gpu, monkeypatch):
    def fail(*_):
        raise RuntimeError("out of memory")

    monkeypatch.setattr("pss_inference.reading.ocr.gpu.recognise_on_gpu", fail)
    with Encoder() as encoder, pytest.raises(PssError, match="the GPU failed: out of memory"):
        encoder.submit(sample.path, 0).result()


@pytest.mark.skipif(HAS_GPU, reason="needs a torch that cannot use a GPU")
def test_a_driver_is_not_enough_for_auto_to_choose_the_card(monkeypatch, caplog):
    monkeypatch.setattr(devices, "has_driver", lambda: True)
    choose_gpu = devices.choose_gpu.__wrapped__  # Without its cache.
    with caplog.at_level(logging.INFO):
        assert choose_gpu("auto") is None and "cannot use the GPU" in caplog.text
    with pytest.raises(PssError, match="cannot use the GPU"):
        choose_gpu("cuda")
