"""On a source left out of training: review one batch, learn from it, and split the next."""

import json
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import httpx
import numpy as np
import typer

from benchmarks.scanning import scan_as_one
from deploy import services
from pss_cli.printing import print_table
from pss_inference.models.tensors import choose_device
from pss_inference.reading.settings import Reader
from pss_inference.scans.folders import find_files
from pss_inference.segmentation.events import DocumentStarted
from streams.local import processes
from streams.local.broker import HOST, free_port
from training.recipes.default import scratch


def pss(*arguments: object) -> bytes:
    return subprocess.check_output([*processes.PSS, *map(str, arguments)])


def scanned(files: Sequence[Path], stack: Path) -> set[int]:
    """Gives the pages on which documents truly start."""
    return set((np.flatnonzero(scan_as_one(files, stack)) + 1).tolist())


def cuts(stack: Path, model: Path, out: Path) -> set[int]:
    events = map(
        json.loads, pss("split", stack, "--events", "--model", model, "--out", out).splitlines()
    )
    return {event["data"]["page"] for event in events if event["type"] == DocumentStarted.type}


def review(out: Path, truth: set[int], wrong: set[int]) -> None:
    """A simulated clerk, who knows the truth, settles each doubt and mends each wrong cut."""
    port = free_port()
    with (
        services.running("review", out, "--port", port) as server,
        httpx.Client(base_url=f"http://{HOST}:{port}/api", trust_env=False, timeout=60) as api,
    ):
        processes.wait_for_port(server, port)
        path = "/streams/" + api.get("/streams").json()[0]["id"]
        for revision, page in enumerate(sorted({*api.get(path).json()["doubts"], *wrong})):
            action = "split" if page in truth else "join"
            api.post(
                path, json={"action": action, "page": page, "revision": revision}
            ).raise_for_status()


def main(train: Path, sources: list[str], cache: Path | None = None) -> None:
    """TRAIN holds one folder for each source. Each batch is half of a source, in sorted order."""
    backbone, rows = scratch.imagenet_backbone().to(choose_device("auto")), []
    documents = scratch.gather([train], backbone, Reader(), cache, 0)
    for source in sources:
        with tempfile.TemporaryDirectory() as name:
            folder, files = Path(name), find_files([train / source])
            base, learnt, out = folder / "base", folder / "learnt", folder / "out"
            others = [one for one in documents if one.source != str(train / source)]
            scratch.train(others, backbone, 0).save(base)
            truth = scanned(files[: len(files) // 2], first := folder / "first.tif")
            review(out, truth, wrong := truth ^ cuts(first, base, out))
            pss("review", out, "--export", folder / "reviewed")
            pss("train", folder / "reviewed", "--model", base, "--out", learnt)
            truth = scanned(files[len(files) // 2 :], second := folder / "second.tif")
            errors = (len(truth ^ cuts(second, model, folder / "next")) for model in (base, learnt))
            rows.append([source, *map(str, (len(files) // 2, len(wrong), *errors))])
    print_table([["Source", "Reviewed", "Mended", "Errors in the next batch", "After"], *rows])


if __name__ == "__main__":
    typer.run(main)
