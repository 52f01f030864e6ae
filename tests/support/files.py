"""PDFs with more than pictures, and containers, to test with."""

import io
import zipfile
from email.message import EmailMessage

import numpy as np
import pikepdf
import pypdfium2
from pikepdf import Array, Dictionary, Name
from PIL import Image, ImageDraw

from tests.support.pages import saved


def picture(number, size=(160, 220)):
    """A small page that no other number, turn or mirror image of it resembles."""
    blocks = np.random.default_rng(number).integers(0, 2, (8, 6), np.uint8) * 255
    page = Image.fromarray(blocks).resize(size, Image.Resampling.NEAREST)
    ImageDraw.Draw(page).rectangle((0, 0, size[0], 3), 255)
    return page


def small(image):
    return np.asarray(image.convert("L").resize((30, 40), Image.Resampling.BOX), float)


def looks_like(image, other, within=6):
    same_shape = abs(image.width / image.height - other.width / other.height) < 0.02
    return same_shape and np.abs(small(image) - small(other)).mean() < within


def rendered(pdf):
    """As a viewer shows its pages, with none of the project's code."""
    return [page.render(600 / max(page.get_size())).to_pil() for page in pypdfium2.PdfDocument(pdf)]


def pdf_of(images, *changes, **options):
    first, *rest = (image.copy() for image in images)
    plain = saved(first, "PDF", resolution=200, save_all=True, append_images=rest)
    with pikepdf.open(io.BytesIO(plain)) as pdf:
        del pdf.docinfo
        for change in changes:
            change(pdf)
        pdf.save(out := io.BytesIO(), **options)
    return out.getvalue()


def annotate(pdf, index, **entries):
    page = pdf.pages[index].obj
    annotation = pdf.make_indirect(Dictionary(Rect=[5, 5, 20, 20], P=page, **entries))
    page.Annots = Array([*page.get("/Annots", []), annotation])
    return annotation


def signed(pdf):
    """With the structure of a signature. Equal bytes prove that a real one would hold."""
    value = Dictionary(ByteRange=[0, 1, 2, 3], Reference=[Dictionary(Data=pdf.Root)])
    field = annotate(pdf, 0, Subtype=Name.Widget, FT=Name.Sig, T="signature", V=value)
    pdf.Root.AcroForm = Dictionary(Fields=[field], SigFlags=3)


def attached(files):
    def change(pdf):
        for name, content in files.items():
            pdf.attachments[name] = content

    return change


def bookmarked(pdf):
    with pdf.open_outline() as outline:
        outline.root.append(heading := pikepdf.OutlineItem("Contents"))
        heading.children += [pikepdf.OutlineItem(f"mark-{n}", n) for n in range(len(pdf.pages))]


def portfolio(files, cover):
    def change(pdf):
        pdf.Root.Collection = Dictionary(Type=Name.Collection)

    return pdf_of([cover], attached(files), change)


def zip_of(files, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(out := io.BytesIO(), "w", compression) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return out.getvalue()


def mail_of(files, text="Scan attached", inline=()):
    message = EmailMessage()
    message["From"] = "scanner@example.org"
    message.set_content(text)
    for number, content in enumerate(inline):
        message.add_related(content, "image", "png", cid=f"<{number}@example.org>")
    for name, content in files.items():
        kind = () if isinstance(content, EmailMessage) else ("application", "octet-stream")
        message.add_attachment(content, *kind, filename=name)
    return message


def everything_in(pdf):
    """All of its objects as text, whether or not a viewer would show them."""
    with pikepdf.open(io.BytesIO(pdf)) as file:
        objects = [one for one in file.objects if isinstance(one, pikepdf.Object)]
        streams = [one for one in objects if isinstance(one, pikepdf.Stream)]
        content = [one.read_bytes() for one in streams if "/Width" not in one]
        return b"".join([*(one.unparse(resolved=True) for one in objects), *content])
