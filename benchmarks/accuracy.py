"""A model on a corpus's test streams, each scanned as one TIFF and cut by `pss split`."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import typer

from benchmarks.scanning import pages_of, scan_as_one
from pss_cli.printing import print_table
from pss_inference.encoding.encoder import Encoder, Encoding
from pss_inference.models.manifest import SHIPPED
from pss_inference.scans.folders import find_files
from pss_inference.segmentation.events import DocumentStarted
from streams.local.processes import PSS
from training.evaluation import scores
from training.evaluation.decisions import Decisions, decide

APART = "tobacco800"


def through_split(encoder: Encoder, model: Path, source: Path, folder: Path) -> Decisions:
    files, stack = find_files([source]), folder / f"{source.name}.tif"
    scan_as_one(files, stack)
    command = [*PSS, "split", str(stack), "--events", f"--out={folder}", f"--model={model}"]
    events = map(json.loads, subprocess.check_output(command).splitlines())
    cuts = [event["data"]["page"] for event in events if event["type"] == DocumentStarted.type]
    # Events hold no probability for a page left uncut, so the stack is decided once more here.
    places = list(pages_of(files))
    encoded = encoder.encode_all((stack, index) for index in range(len(places)))
    decisions = decide(encoder.model, source.name, zip(places, encoded, strict=True))
    if cuts != (np.flatnonzero(decisions.cuts) + 1).tolist():
        raise RuntimeError(f"{source}: pss split cut elsewhere")
    return decisions


def main(test: Path, model: Path = SHIPPED) -> None:
    """TEST holds one folder for each source."""
    with tempfile.TemporaryDirectory() as folder, Encoder(Encoding(model)) as encoder:
        sources = sorted(test.iterdir())
        streams = [through_split(encoder, model, source, Path(folder)) for source in sources]
    for apart in (True, False):
        if chosen := [stream for stream in streams if (stream.source == APART) == apart]:
            print_table(scores.table(chosen))
            doubtful = np.concatenate([s.doubtful(encoder.manifest.review_below) for s in chosen])
            wrong = np.concatenate([stream.cuts != stream.truth for stream in chosen])
            print(f"Doubtful: {doubtful.sum()} pages, with {(doubtful & wrong).sum()} errors\n")


if __name__ == "__main__":
    typer.run(main)
