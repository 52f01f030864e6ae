"""Pages and files to test with."""

import io

import numpy as np
import pikepdf
import zxingcpp
from PIL import Image, ImageDraw, ImageFont, ImageOps

from pss_inference.scans.originals import extract_page

FONT = ImageFont.truetype("LiberationSerif-Regular.ttf", 32)


LINES = ["Dear Mr Whitfield, thank you for writing", "Invoice 20417 of 3 March, page 2 of 3"] * 3


def saved(image, kind, **options):
    out = io.BytesIO()
    image.save(out, kind, **options)
    return out.getvalue()


def page_files(stack, count, folder):
    folder.mkdir()
    files = [folder / f"{index:04}.tif" for index in range(count)]
    for index, file in enumerate(files):
        file.write_bytes(extract_page(stack, index))
    return files


def with_layer(layer):
    """A scan of LINES under invisible text."""
    page = Image.new("L", (1700, 2200), 255)
    for row, text in enumerate(LINES):
        ImageDraw.Draw(page).text((200, 300 + 100 * row), text, 0, FONT, "ls")
    with pikepdf.open(io.BytesIO(saved(page, "PDF", resolution=200))) as pdf:
        font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Times-Roman"}
        names = {key: pikepdf.Name(value) for key, value in font.items()}
        pdf.pages[0].Resources.Font = pikepdf.Dictionary(F=pikepdf.Dictionary(names))
        for row, text in enumerate(layer):
            shown = f"BT /F 11.52 Tf 3 Tr 72 {684 - 36 * row} Td ({text}) Tj ET"
            pdf.pages[0].contents_add(shown.encode())
        pdf.save(out := io.BytesIO())
    return out.getvalue()


def sheet_with(code):
    sheet = Image.new("L", (1700, 2200), 255)
    if isinstance(code, str):  # Bars: narrow and wide.
        left = 700
        for bar in code:
            width = {"n": 16, "w": 40}[bar]
            ImageDraw.Draw(sheet).rectangle((left, 500, left + width - 1, 950), 0)
            left += width + 16
    else:
        picture = zxingcpp.create_barcode("PATCHT", code).to_image(scale=6)
        sheet.paste(Image.fromarray(np.asarray(picture)), (400, 800))
    return sheet


def back_of(page):
    """With show-through, punch holes, specks and a black edge."""
    back = ImageOps.mirror(page.convert("L")).point(lambda value: 205 + value * 0.17)
    draw = ImageDraw.Draw(back)
    for y in (700, 1400):
        draw.circle((90, y), 24, 0)
    for x, y in np.random.default_rng(0).integers(0, 1600, (40, 2)).tolist():
        draw.circle((x, y), 1.5, 0)
    draw.rectangle((0, 0, back.width, 30), 0)
    return back
