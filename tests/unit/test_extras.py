"""What a PDF holds besides pictures stays with its document, or is named and needs review."""

import io

import pikepdf
import pypdfium2
import pytest
from pikepdf import Array, Dictionary, Name
from PIL import Image

from pss_inference.errors import PssError
from pss_inference.pdf.builder import PdfOptions, page_files, write_pdf
from pss_inference.scans.contents import contents_of
from pss_inference.scans.opening import decoded_page
from pss_inference.scans.originals import build_pdf
from pss_inference.segmentation.corrections import correct, undo
from pss_inference.segmentation.edits import Move, Remove, Restore, Rotate, removed_page
from pss_inference.segmentation.events import DocumentCompleted, parse_event
from pss_inference.segmentation.step import StreamState, close, step
from streams.kafka import file_records
from streams.kafka.records import loss_headers, parse_record
from tests.support.decisions import FixedModel, page, run
from tests.support.files import (
    annotate,
    attached,
    bookmarked,
    everything_in,
    looks_like,
    pdf_of,
    picture,
    portfolio,
    rendered,
    signed,
    zip_of,
)
from tests.support.pages import LINES, with_layer

PAGES = [picture(number) for number in range(4)]
WHOLE, CUT = [1.0, 0.0, 0.0, 0.0], [1.0, 0.0, 1.0, 1.0]


class Cutter:
    """A file that is cut by given decisions."""

    def __init__(self, folder):
        self.file, self.out = folder / "scan", folder / "out.pdf"

    def documents(self, data, kinds):
        self.file.write_bytes(data)
        contents, state, events = contents_of(data), StreamState(stream="s", stream_id="x"), []
        assert contents.pages == len(kinds)
        for index, kind in enumerate(kinds):
            decided = page(kind) if isinstance(kind, float | str) else kind
            state = StreamState.model_validate_json(state.model_dump_json())
            state, new = step(
                FixedModel(), state, decided, (0, index), None, contents.extras_at(index)
            )
            events += new
        events = [parse_event(event.to_json()) for event in events + close(state, "end")]
        return [event for event in events if isinstance(event, DocumentCompleted)]

    def pdf(self, document, **settings):
        options = PdfOptions(**settings)
        files = page_files(document, options.included(document), lambda _: self.file)
        self.shortcomings = write_pdf(files, self.out, options)
        return self.out.read_bytes()

    def pdfs(self, data, kinds, **settings):
        return [self.pdf(document, **settings) for document in self.documents(data, kinds)]


@pytest.fixture
def cut(tmp_path):
    return Cutter(tmp_path)


def opened(pdf):
    return pikepdf.open(io.BytesIO(pdf))


def told(documents):
    assert all({*one.review_pages} == {*one.review_reasons} for one in documents)
    return [(one.review_pages, *map(str, one.left_out)) for one in documents]


def turned(kind):
    return page(kind).model_copy(update={"turn": 90})


def test_a_file_that_needs_no_change_comes_out_byte_for_byte(cut):
    data = pdf_of(PAGES, bookmarked, attached({"a": b"1", "b": b"2"}))
    assert told(cut.documents(data, WHOLE)) == [((),)]
    assert cut.pdfs(data, WHOLE) == cut.pdfs(zip_of({"a": data}), WHOLE, drop_blank=True) == [data]


def test_a_signed_file_is_not_turned_thinned_or_given_text(cut):
    data = pdf_of(PAGES, signed)
    kinds = [turned(1.0), "blank", 0.0, 0.0]
    assert cut.pdfs(data, kinds, drop_blank=True, searchable=True) == [data]
    assert "neither turned" in cut.shortcomings[0]


@pytest.mark.parametrize("kinds", [[turned(1.0), 0.0, 0.0, 0.0], [1.0, 0.0, 0.0, "blank"]])
def test_a_whole_file_that_is_changed_keeps_its_attachments_and_bookmarks(cut, kinds):
    data = pdf_of(PAGES, bookmarked, attached({"a": b"1", "b": b"2"}))
    (pdf,) = cut.pdfs(data, kinds, drop_blank=True)
    assert pdf != data and b"mark-2" in everything_in(pdf)
    with opened(pdf) as file:
        assert {name: one.get_file().read_bytes() for name, one in file.attachments.items()} == {
            "a": b"1",
            "b": b"2",
        }


def test_a_signed_file_needs_all_its_pages_in_order_and_unturned(cut):
    data, lost = pdf_of(PAGES, signed), "the digital signature"
    (whole,) = cut.documents(data, [1.0, 0.0, 0.0, 0.0])
    swapped = Move(page=3, side="before", to=2).correction([whole], {}, 1).documents
    short = Remove(page=2).correction([whole], {}, 1).documents
    assert told(swapped + short) == [((1,), lost), ((1,), lost, "page 2 (removed by a clerk)")]
    assert not any(b"ByteRange" in everything_in(cut.pdf(one)) for one in swapped + short)
    back = Move(page=3, side="after", to=2).correction(swapped, {}, 2)
    restored = Restore(page=2).correction(short, {2: removed_page(whole, whole.pages[1])}, 2)
    assert [*map(cut.pdf, back.documents + restored.documents)] == [data, data]
    with pytest.raises(PssError, match="cannot be turned"):
        Rotate(page=1).correction([whole], {}, 1)


def test_a_cut_costs_the_signature_and_a_join_brings_it_back(cut):
    data, lost = pdf_of(PAGES, signed), "the digital signature"
    documents = cut.documents(data, [1.0, 0.0, 1.0, 0.0])
    assert told(documents) == [((3,), lost), ((3,), lost)]
    assert b"ByteRange" not in everything_in(cut.pdf(documents[0]))

    (joined,) = correct(documents, "join", 3, 1).documents
    assert told([joined]) == [((),)] and cut.pdf(joined) == data
    halves = correct([joined], "split", 2, 2).documents
    assert told(halves) == [((2,), lost), ((2,), lost)]
    assert told(correct(halves, "accept", 2, 3).documents) == [((), lost), ((), lost)]
    assert [*map(cut.pdf, undo(halves, 2, [joined], 3).documents)] == [data]


def test_only_a_clerk_joins_a_signed_file_to_another(cut):
    files = {"a": pdf_of(PAGES[:2], signed), "b": pdf_of(PAGES[2:])}
    documents = cut.documents(zip_of(files), WHOLE)
    assert [*map(cut.pdf, documents)] == [*files.values()] and told(documents) == [((3,),)] * 2
    joined = correct(documents, "join", 3, 1).documents
    assert told(joined) == [((3,), "the digital signature of 'a'")]


def test_a_single_attachment_stays_with_the_first_document_and_all_need_review(cut):
    documents = cut.documents(pdf_of(PAGES, attached({"factur-x.xml": b"<Invoice/>"})), CUT)
    lost = "the attachment 'factur-x.xml'"
    assert told(documents) == [((3,),), ((3,), lost), ((4,), lost)]
    assert [b"<Invoice/>" in everything_in(cut.pdf(one)) for one in documents] == [1, 0, 0]
    with opened(cut.pdf(documents[0])) as file:
        assert [one.F for one in file.Root.AF] == [*file.attachments] == ["factur-x.xml"]


def test_several_attachments_go_to_no_document_unless_a_page_holds_them(cut):
    def pinned(pdf):
        annotate(pdf, 2, Subtype=Name.FileAttachment, FS=pdf.attachments["c"].obj)

    files = {name: f"secret-{name}".encode() for name in "abc"}
    documents = cut.documents(pdf_of(PAGES, attached(files), pinned), CUT)
    assert {one[1:] for one in told(documents)} == {("the attachments 'a', 'b'",)}
    held = [[n for n in files if files[n] in everything_in(cut.pdf(one))] for one in documents]
    assert held == [[], ["c"], []]


def test_a_blank_page_is_not_dropped_with_its_files_attachment(cut):
    files = {"a": pdf_of(PAGES[:1]), "b": pdf_of(PAGES[1:2], attached({"x": b"secret"}))}
    (pdf,) = cut.pdfs(zip_of(files), [1.0, "blank"], drop_blank=True)
    assert b"secret" in everything_in(pdf)


def test_a_portfolios_cover_does_not_hold_its_members(cut):
    scan = pdf_of(PAGES[1:])
    cover, member = cut.pdfs(portfolio({"scan.pdf": scan}, PAGES[0]), [1.0, 1.0, 0.0, 0.0])
    assert member == scan and b"scan.pdf" not in everything_in(cover)


def test_bookmarks_go_with_their_pages(cut):
    def nested(pdf):
        pdf.Root.Dests = Dictionary(end=[pdf.pages[3].obj, Name.FitH, 7])
        with pdf.open_outline() as outline:
            first = outline.root[0].children[0]
            first.children += [
                pikepdf.OutlineItem("below", 1),
                pikepdf.OutlineItem("far", Name.end),
            ]

    def outline(pdf):
        marks = pypdfium2.PdfDocument(pdf).get_toc()
        return [(m.level, m.get_title(), (d := m.get_dest()) and d.get_index()) for m in marks]

    heading = 0, "Contents", None
    assert [*map(outline, cut.pdfs(pdf_of(PAGES, bookmarked, nested), CUT))] == [
        [heading, (1, "mark-0", 0), (2, "below", 1), (1, "mark-1", 1)],
        [heading, (1, "mark-2", 0)],
        [heading, (1, "far", 0), (1, "mark-3", 0)],
    ]


def test_a_link_works_within_its_document_and_one_to_another_is_reported(cut):
    def linked(pdf):
        pdf.Root.Names = Dictionary(Dests=Dictionary(Names=["two", [pdf.pages[1].obj, Name.Fit]]))
        annotate(pdf, 0, Subtype=Name.Link, A=Dictionary(S=Name.GoTo, D="two"))
        annotate(pdf, 2, Subtype=Name.Link, Dest=[pdf.pages[0].obj, Name.Fit])
        annotate(pdf, 2, Subtype=Name.Link, A=Dictionary(S=Name.URI, URI="https://example.org"))

    documents = cut.documents(pdf_of(PAGES, linked), CUT)
    assert told(documents) == [((),), ((3,), "a link to another page"), ((),)]
    with opened(cut.pdf(documents[0])) as first, opened(cut.pdf(documents[1])) as second:
        assert first.pages[0].Annots[0].Dest[0].objgen == first.pages[1].obj.objgen
        assert [link.A.URI for link in second.pages[0].Annots] == ["https://example.org"]
        assert (
            sum("/Width" in one for one in second.objects if isinstance(one, pikepdf.Stream)) == 1
        )


def test_a_link_follows_a_page_that_moves_and_is_reported_if_that_is_removed(cut):
    data = pdf_of(
        PAGES, lambda pdf: annotate(pdf, 0, Subtype=Name.Link, Dest=[pdf.pages[1].obj, Name.Fit])
    )
    documents = cut.documents(data, WHOLE)
    (moved,) = Move(page=2, side="after", to=4).correction(documents, {}, 1).documents
    with opened(cut.pdf(moved)) as pdf:
        assert pdf.pages[0].Annots[0].Dest[0].objgen == pdf.pages[3].obj.objgen
    short = Remove(page=2).correction(documents, {}, 1).documents
    assert told(short) == [((2,), "a link to another page", "page 2 (removed by a clerk)")]


def test_shared_lists_and_replies_bring_nothing_of_another_document(cut):
    def entangled(pdf):
        lists = {kind: pdf.make_indirect(Dictionary()) for kind in ("/Pattern", "/XObject")}
        for n, one in enumerate(pdf.pages):
            lists["/Pattern"][f"/P {n}"] = pdf.make_stream(b"%% secret-%d" % n, PatternType=1)
            # This form has no list of its own, so it uses the page's.
            use = b"/Pattern cs /P#20%d scn" % n
            lists["/XObject"][f"/F{n}"] = pdf.make_stream(use, Subtype=Name.Form, BBox=[0, 0, 1, 1])
            one.Resources, one.Contents = Dictionary(lists), pdf.make_stream(b"/F%d Do" % n)
        note = annotate(pdf, 0, Subtype=Name.Text, Contents="secret-4")
        annotate(pdf, 3, Subtype=Name.Text, IRT=note)

    texts = map(everything_in, cut.pdfs(pdf_of(PAGES, entangled), CUT))
    assert [[n for n in range(5) if b"secret-%d" % n in text] for text in texts] == [
        [0, 1, 4],
        [2],
        [3],
    ]


def with_form(pdf):
    """A field of each page under one parent, one shown on two pages, and a button for all."""
    root = pdf.make_indirect(Dictionary(T="form"))
    common = pdf.make_indirect(Dictionary(T="common", FT=Name.Tx, V="both", Parent=root))
    common.Kids = [annotate(pdf, n, Subtype=Name.Widget, Parent=common) for n in (0, 3)]
    own = [
        annotate(pdf, n, Subtype=Name.Widget, Parent=root, FT=Name.Tx, T=f"f{n}", V=f"value-{n}")
        for n in range(4)
    ]
    own[0].A = Dictionary(S=Name.ResetForm, Fields=own)
    root.Kids = [common, *own]
    pdf.Root.AcroForm = Dictionary(Fields=[root], CO=own)


def values(pdf):
    with opened(pdf) as file:
        return {field.fully_qualified_name: str(field.value) for field in file.acroform.fields}


def test_a_document_has_the_values_of_its_own_fields_only(cut):
    pdfs = cut.pdfs(pdf_of(PAGES, with_form), CUT)
    assert [*map(values, pdfs)] == [
        {"form.common": "both", "form.f0": "value-0", "form.f1": "value-1"},
        {"form.f2": "value-2"},
        {"form.common": "both", "form.f3": "value-3"},
    ]
    assert [everything_in(pdf).count(b"value-") for pdf in pdfs] == [2, 1, 1]
    both = build_pdf([(pdfs[1], 0), (pdf_of(PAGES, with_form), 2)])
    assert len(values(both)) == 2


@pytest.mark.filterwarnings("ignore:.*not reachable from /AcroForm")
def test_loops_and_wrong_types_cost_no_page(cut):
    def broken(pdf):
        loop = annotate(pdf, 0, Subtype=Name.Widget, A=1, AA=[2], Dest="nowhere")
        loop.Parent = loop.Next = loop.First = loop
        loop.Kids = [loop, 1]
        pdf.pages[1].Annots = Array([None, 3, Dictionary(Subtype=Name.Link, Dest=[])])
        pdf.Root.Outlines, pdf.Root.AcroForm = Dictionary(First=loop), Dictionary(Fields=7, DR=[])
        pdf.Root.Names, pdf.Root.AF = Dictionary(Dests=Dictionary(Kids=[1]), EmbeddedFiles=2), [1]
        pdf.Root.Metadata = pdf.make_stream(b"<not xml")
        damaged = pdf.make_stream(b"not deflated", Filter=Name.FlateDecode)
        pdf.pages[2].Contents = Array([pdf.pages[2].Contents, damaged])
        pdf.pages[3].contents_add(b"% /a#zz /\xff#00\n")

    data = pdf_of(PAGES, broken, fix_metadata_version=False)
    shown = [page for pdf in cut.pdfs(data, CUT) for page in rendered(pdf)]
    assert all(looks_like(*pair, 12) for pair in zip(shown, PAGES, strict=True))


def test_names_and_titles_in_no_valid_encoding_cost_nothing(cut):
    def garbled(pdf):
        name, title = pikepdf.Object.parse(b"/#82#ff"), pikepdf.String(b"\xef\xbb\xbfa\xff")
        pdf.Root.Dests, pdf.trailer.Info = Dictionary(), pdf.make_indirect(Dictionary())
        pdf.Root.Dests[name], pdf.trailer.Info[name] = [pdf.pages[1].obj, Name.Fit], title
        pdf.pages[0].Resources[name] = 1
        annotate(pdf, 0, Subtype=Name.Link, Dest=name, A=Dictionary(S=name))
        annotate(pdf, 0, Subtype=Name.Widget, T=title)
        pdf.Root.AcroForm = Dictionary(Fields=[pdf.pages[0].Annots[1]])
        pdf.Root.Outlines = Dictionary(First=pdf.make_indirect(Dictionary(Title=title, Dest=name)))
        file = Dictionary(F=title, EF=Dictionary(F=pdf.make_stream(b"secret")))
        pdf.Root.Names = Dictionary(EmbeddedFiles=Dictionary(Names=[title, file]))

    with opened(cut.pdfs(pdf_of(PAGES, garbled), CUT)[0]) as first:
        assert first.pages[0].Annots[0].Dest[0].objgen == first.pages[1].obj.objgen
        assert [*first.attachments] == [first.Root.Outlines.First.Title] == ["a\ufffd"]


def test_metadata_is_kept_as_far_as_it_is_true(cut):
    invoice = "{urn:factur-x:pdfa:CrossIndustryDocument:invoice:1p0#}DocumentFileName"

    def archival(pdf):
        pdf.Root.OutputIntents = [Dictionary(DestOutputProfile=pdf.make_stream(b"profile"))]
        with pdf.open_metadata() as xmp:
            xmp["dc:title"], xmp["pdfaid:part"], xmp["pdfaid:conformance"] = "Scan", "3", "A"
            xmp[invoice] = "factur-x.xml"

    def described(pdf):
        with opened(pdf) as file:
            xmp, profile = file.open_metadata(), file.Root.OutputIntents[0].DestOutputProfile
            assert (file.docinfo.Title, xmp["dc:title"]) == ("Scan", "Scan")
            assert profile.read_bytes() == b"profile" and file.pdf_version == "1.7"
            return xmp.pdfa_status, invoice in xmp

    data = pdf_of(PAGES, archival, attached({"factur-x.xml": b"x"}), min_version="1.7")
    assert [*map(described, cut.pdfs(data, CUT))] == [("3B", True), ("3B", False), ("3B", False)]
    assert described(build_pdf([(data, 0), (pdf_of(PAGES), 0)])) == ("", False)


def test_a_document_of_many_files_keeps_what_each_has(cut):
    files = {f"{n}": pdf_of([PAGES[n % 4]], bookmarked) for n in range(60)}
    files["59"] = pdf_of(PAGES[3:], bookmarked, attached({"x": b"secret"}))
    (pdf,) = cut.pdfs(zip_of(files), [0.0] * 60)
    assert everything_in(pdf).count(b"mark-0") == 60 and b"secret" in everything_in(pdf)
    assert looks_like(rendered(pdf)[58], PAGES[2])


def test_left_out_pages_are_named_by_the_next_document_or_by_the_streams_end():
    events = run(["separator", "blank", 1.0, "bad", "separator"])
    assert [[*map(str, event.left_out)] for event in events if hasattr(event, "left_out")] == [
        ["page 1 (separator sheet)", "page 2 (back of a separator sheet)", "page 4 (torn)"],
        ["page 5 (separator sheet)"],
    ]


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        ({"Subtype": Name.Text}, True),
        ({"Subtype": Name.Ink, "F": 2}, False),
        ({"Subtype": Name.Link}, False),
    ],
)
def test_a_page_has_comments_if_a_reader_can_see_any(entries, expected):
    data = pdf_of([Image.new("L", (80, 110), 255)], lambda pdf: annotate(pdf, 0, **entries))
    with decoded_page(data, 0) as decoded:
        assert decoded.has_comments == expected


def test_a_stamp_does_not_keep_a_scan_from_becoming_searchable(cut):
    with opened(with_layer([])) as pdf:
        pdf.pages[0].contents_add(b"BT /F 12 Tf 72 40 Td (Received today) Tj ET")
        pdf.save(stamped := io.BytesIO())
    (searchable,) = cut.pdfs(stamped.getvalue(), [1.0], searchable=True)
    text = pypdfium2.PdfDocument(searchable)[0].get_textpage().get_text_bounded()
    assert (text.count("Whitfield"), text.count("Received")) == (3, 1)
    under = pikepdf.open(io.BytesIO(with_layer(LINES)))
    under.pages[0].contents_coalesce()
    under.pages[0].Contents.write(under.pages[0].Contents.read_bytes().replace(b"3 Tr", b""))
    under.save(visible := io.BytesIO())
    for data in (searchable, visible.getvalue()):
        assert cut.pdfs(data, [1.0], searchable=True) == [data]


def test_a_file_too_large_for_a_record_goes_in_parts_that_tell_what_is_lost(tmp_path, monkeypatch):
    large = pdf_of([picture(n, (800, 1100)) for n in range(4)], signed)
    small = pdf_of(PAGES[:2], signed)
    members = {"a": small, "b": large, "c.txt": b"Hello", "Thumbs.db": b""}
    (file := tmp_path / "scans.zip").write_bytes(zip_of(members, compression=0))
    monkeypatch.setattr(file_records, "MAX_RECORD", len(large) - 1)
    records = []
    while more := file_records.next_records(file, sum(one.pages for one in records)):
        records += more
    assert [one.pages for one in records] == [2, 1, 1, 1, 1, 1] and records[0].value == small
    assert "signature" in records[4].left_out[0].what and not records[4].left_out[0].needs
    # The parts of one file name one signature, or each of them would begin a document.
    assert {one.left_out[0].shifted(n).pages for n, one in enumerate(records[1:5])} == {(0, 3)}
    last = records[-1]
    headers = loss_headers(last.faults[0][1], last.left_out)
    received = parse_record(0, 0, 0, b"s", last.value, headers)
    assert "'c.txt'" in received.fault and "Thumbs.db" in received.left_out[0].what


@pytest.mark.parametrize("name", ["signed.pdf", "einvoice.pdf"])
def test_real_files_come_out_byte_for_byte(shared, cut, name):
    data = (shared / "scanner-files/made" / name).read_bytes()
    assert cut.pdfs(data, [1.0]) == [data]


def test_real_files_with_fields_metadata_and_a_note(shared, cut):
    made = shared / "scanner-files/made"
    forms = cut.pdfs((made / "form-tree.pdf").read_bytes(), CUT)
    assert [everything_in(pdf).count(b"/V (VALUE") for pdf in forms] == [2, 1, 1]
    for pdf in map(opened, cut.pdfs((made / "pdfa.pdf").read_bytes(), CUT)):
        assert pdf.open_metadata().pdfa_status == "2B" and pdf.Root.OutputIntents
    with decoded_page(made / "sticky-note.pdf", 1) as decoded:
        assert decoded.has_comments
