"""Folders of `pss split` whose decisions are given, so that no model has to run."""

import random
from concurrent.futures import Future
from types import SimpleNamespace

import pikepdf
from PIL import Image, ImageDraw

from pss_inference.scans.contents import Contents
from pss_inference.splitting.output import split_to_folder
from pss_inference.splitting.stacks import open_stacks
from tests.support.decisions import FixedModel, page
from training.synthetic.tiff import write_group4


def _at_once(work, *arguments, **_):
    (done := Future()).set_result(work(*arguments))
    return done


def split_as(kinds, pictures, scan, out, options=None, **naming):
    """Writes the pictures to `scan` and splits it by those kinds of page. Gives the stream's id."""
    write_group4(pictures, scan)
    encoder = SimpleNamespace(
        manifest=FixedModel,
        model=FixedModel(),
        pool=SimpleNamespace(submit=_at_once),
        contents=lambda _: Contents(len(kinds)),
        encode_all=lambda _: map(page, kinds),
    )
    (stack,) = open_stacks([scan], encoder)
    [*split_to_folder(encoder, [stack], out, options, **naming)]
    return stack.id


def numbered_page(number):
    """A page whose width gives its number."""
    return Image.new("1", (900 + 30 * number, 1500), 1)


def contents(folder, stem):
    """For each PDF, the numbers of its `numbered_page`s, with the turn of any that has one."""

    def shown(page):
        number = round((float(page.mediabox[2] / page.mediabox[3]) - 0.6) * 50)
        return (number, turn) if (turn := page.get("/Rotate", 0) % 360) else number

    found = {}
    for file in sorted(folder.glob(f"{stem}*.pdf")):
        with pikepdf.open(file) as pdf:
            found[file.stem.removeprefix(f"{stem}-").lstrip("0")] = [*map(shown, pdf.pages)]
    return found


def form_page(form, number):
    """The boxes of that form, filled in with a number."""
    boxes, picture = random.Random(form), Image.new("1", (850, 1100), 1)
    draw = ImageDraw.Draw(picture)
    for _ in range(8):
        left, top = boxes.randrange(50, 550), boxes.randrange(50, 950)
        draw.rectangle((left, top, left + 250, top + 40), fill=0)
    draw.text((380, 1010), f"No. {number}", fill=0, font_size=36)
    return picture
