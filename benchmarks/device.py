"""A GPU's speed and agreement against the processor's. It needs no broker or network."""

import tempfile
import time
from pathlib import Path

import typer

from pss_cli.printing import print_table
from pss_inference.encoding.encoder import Encoder, Encoding
from pss_inference.runtime.devices import Device
from pss_inference.scans.folders import find_files
from pss_inference.segmentation.events import DocumentStarted
from pss_inference.splitting.output import split_to_folder
from pss_inference.splitting.stacks import open_stacks


def run(scans: Path, settings: Encoding) -> tuple[set[tuple[str, int]], int, float]:
    """The cuts, the number of pages and the seconds, once warm. Each folder is a stream."""
    folders = list(dict.fromkeys(file.parent for file in find_files([scans])))
    with Encoder(settings) as encoder, tempfile.TemporaryDirectory() as out:
        encoder.warm_up()
        stacks = open_stacks(folders, encoder)
        start = time.perf_counter()
        results = split_to_folder(encoder, stacks, out)
        cuts = {(one.stream_id, one.page) for one in results if isinstance(one, DocumentStarted)}
        return cuts, sum(len(stack.pages) for stack in stacks), time.perf_counter() - start


def main(scans: Path, device: Device = "cuda", batch_size: int = 16) -> None:
    """SCANS is a folder of real scans. Both runs read by OCR alone."""
    settings = Encoding(device=device, batch_size=batch_size, text_layer=False)
    cuts, pages, seconds = run(scans, settings)
    usual, _, usual_seconds = run(scans, Encoding(device="cpu", text_layer=False))
    ratio, agreement = usual_seconds / seconds, 1 - len(cuts ^ usual) / pages
    print_table(
        [
            [f"{pages} pages", "Pages/s", "Ratio", "Same decision"],
            ["cpu", f"{pages / usual_seconds:.1f}", "", ""],
            [device, f"{pages / seconds:.1f}", f"{ratio:.2f}x", f"{agreement:.2%}"],
        ]
    )


if __name__ == "__main__":
    typer.run(main)
