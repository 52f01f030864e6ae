"""What each kind of document says, in order."""

from collections.abc import Callable, Iterator
from itertools import count, takewhile

from training.synthetic import marks
from training.synthetic.flow import Flow
from training.synthetic.sheet import CENTRE, LEFT, RIGHT, Sheet
from training.synthetic.stationery import Stationery
from training.synthetic.wording import Wording


def letter(flow: Flow, words: Wording) -> None:
    _address(flow, words, dateline=True)
    if flow.style.habit("subject").random() < 0.8:
        flow.heading(words.say("subject"))
    flow.paragraph(words.say("salutation"))
    opening = f"{words.say('opening')} {words.say('body')}"
    if words.locale == "de_DE":  # German runs on from the salutation's comma.
        opening = opening[0].lower() + opening[1:]
    flow.paragraph(opening, indent=flow.style.indent)
    _prose(flow, words)
    flow.paragraph(words.say("ending"), indent=flow.style.indent)
    _sign_off(flow, words)


def invoice(flow: Flow, words: Wording) -> None:
    _address(flow, words)
    flow.title(words.say("invoice"))
    columns = ((0.08, LEFT), (0.46, LEFT), (0.12, RIGHT), (0.16, RIGHT), (0.18, RIGHT))
    header, total = words.say("invoice_columns").split(";"), 0
    flow.row(header, columns, bold=True)
    for position in count(1):
        quantity, price = words.rng.choice((1, 1, 2, 3, 5, 12)), words.rng.randint(150, 30000)
        cells = [str(position), words.say("items"), str(quantity)]
        cells += [words.number(price), words.number(quantity * price)]
        flow.table_row(cells, columns, header, words.number(total))
        total += quantity * price
        if not flow.wants_more():
            break
    rate = int(words.say("tax_rate"))
    tax = round(total * rate / 100)
    flow.need(3 * (flow.style.leading + 14))
    labels = words.say("totals", rate=rate).split(";")
    for label, cents in zip(labels, (total, tax, total + tax), strict=True):
        cells = [label, words.money(cents)]
        flow.row(cells, ((0.82, RIGHT), (0.18, RIGHT)), bold=label == labels[-1])
    flow.skip()
    flow.paragraph(words.say("payment"))


def statement(flow: Flow, words: Wording) -> None:
    _address(flow, words)
    flow.title(words.say("statement"))
    columns = ((0.16, LEFT), (0.5, LEFT), (0.16, RIGHT), (0.18, RIGHT))
    header, balance = words.say("statement_columns").split(";"), words.rng.randint(10**5, 10**6)
    opening, closing = words.say("balances").split(";")
    flow.row(header, columns, bold=True)
    flow.row(["", opening, "", words.number(balance)], columns)
    for entry in count():
        paid_in = words.rng.random() < 0.25
        change = words.rng.randint(300, 40000) * (3 if paid_in else -1)
        cells = [words.date(min(0, entry // 3 - int(15 * flow.length) - 3), short=True)]
        cells += [words.say("credits" if paid_in else "debits")]
        cells += [words.number(change), words.number(balance + change)]
        flow.table_row(cells, columns, header, words.number(balance))
        balance += change
        if not flow.wants_more():
            break
    flow.row(["", closing, "", words.money(balance)], columns, bold=True)
    flow.skip()
    flow.paragraph(words.say("statement_note"))


def form(flow: Flow, words: Wording) -> None:
    flow.title(words.say("form"))
    flow.paragraph(words.say("form_note"))
    for section in _sections(flow):
        flow.heading(f"{section}. {words.say('form_sections')}")
        for _ in range(words.rng.randint(2, 4)):
            (_tick_boxes if words.rng.random() < 0.3 else _fields)(flow, words)
        flow.skip(0.6)
    flow.paragraph(words.say("declaration"))
    _signature_lines(flow, words, words.say("sign_here").split(";"), dated=True)


def memo(flow: Flow, words: Wording) -> None:
    flow.title(words.say("memo"))
    _particulars(flow, words.say("memo_fields"))
    flow.paragraph(words.paragraph("business", "body"))
    _prose(flow, words, "business")
    flow.paragraph(flow.style.clerk)


def minutes(flow: Flow, words: Wording) -> None:
    flow.title(words.say("minutes"))
    _particulars(flow, words.say("minutes_fields"))
    for item in _sections(flow):
        flow.heading(f"{item}. {words.say('topics')}")
        flow.paragraph(words.paragraph("business", "business", "body", most=6))
        if words.rng.random() < 0.5:
            flow.paragraph(words.say("action"), "–")
    flow.paragraph(words.say("adjourned"))
    _signature_lines(flow, words, [flow.style.clerk])


def contract(flow: Flow, words: Wording) -> None:
    flow.title(words.say("contract"))
    flow.paragraph(words.say("parties", sender=flow.style.company))
    for clause in _sections(flow):
        heading, lead = words.clause(clause)
        flow.heading(heading)
        flow.paragraph(lead, f"{clause}.1")
        for part in range(2, words.rng.randint(2, 4)):
            flow.paragraph(words.paragraph("terms", most=3), f"{clause}.{part}")
    _signature_lines(flow, words, [flow.style.company, words.addressee])


KINDS: dict[str, Callable[[Flow, Wording], None]] = {
    kind.__name__: kind for kind in (letter, invoice, statement, form, memo, minutes, contract)
}


def small_print(style: Stationery, words: Wording) -> Sheet:
    """The back of a sheet: terms and conditions in one or two columns."""
    sheet, habit = Sheet(style.size), style.habit("small print")
    columns, font = habit.choice((1, 2, 2)), style.small.vary(habit.uniform(0.85, 1))
    width, bold = (style.width + 40) / columns - 40, font.vary(bold=True)
    sheet.text(style.across(CENTRE), style.top, words.say("conditions"), style.display, CENTRE)
    rows = int((style.bottom - style.top) / (font.size * 1.25))
    room = int(rows * columns * habit.uniform(0.6, 1))
    lines: list[tuple[str, bool]] = []
    for clause in count(1):
        heading, lead = words.clause(clause)
        text = font.wrap(f"{lead} {words.paragraph('terms')}", width)
        if len(lines) + len(text) + 2 > room:
            break
        lines += [(heading, True), *((t, False) for t in text), ("", False)]
    for index, (line, is_heading) in enumerate(lines):
        column, row = divmod(index, rows)
        x, y = style.left + column * (width + 40), style.top + 70 + row * font.size * 1.25
        sheet.text(x, y, line, bold if is_heading else font)
    return sheet


def _sections(flow: Flow) -> Iterator[int]:
    return takewhile(lambda number: number == 1 or flow.wants_more(), count(1))


def _address(flow: Flow, words: Wording, *, dateline: bool = False) -> None:
    style, sheet, habit = flow.style, flow.sheet, flow.style.habit("address")
    on_right = habit.random() < float(words.say("address_on_right"))
    x = style.across(0.55) if on_right else style.left
    if habit.random() < 0.35:
        line = f"{style.company} · {style.address[-1]}"
        font = style.small.vary(0.85).fit(line, style.width * 0.45)
        flow.y = sheet.block(x, flow.y, [line], font) + 16
        sheet.box(x, flow.y - 16, font.width(line), 0)
    lines = [words.addressee, *words.address()]
    end = sheet.block(x, flow.y, lines, style.font.fit(max(lines, key=len), style.width * 0.46))
    if not dateline or habit.random() < 0.4:
        align = LEFT if on_right else RIGHT
        details = words.say("details").split(";")
        end = max(
            end, sheet.block(style.across(align), flow.y, details, style.font.vary(0.85), align)
        )
    else:
        align, line = habit.choice((LEFT, RIGHT)), words.say("dateline")
        end = sheet.block(style.across(align), end + 50, [line], style.font, align)
    flow.y = end + habit.randint(50, 110)


def _particulars(flow: Flow, fields: str) -> None:
    style = flow.style
    for field in fields.split(";"):
        label, value = field.split("=")
        flow.sheet.text(style.left, flow.y, label, style.font.vary(bold=True))
        flow.sheet.text(style.left + 260, flow.y, value, style.font.fit(value, style.width - 260))
        flow.skip(1.2)
    if style.rules != "none":
        flow.sheet.box(style.left, flow.y + 8, style.width, 0)
    flow.skip(1.2)


def _prose(flow: Flow, words: Wording, *also: str) -> None:
    rng = words.rng
    headed, bullet = rng.random() < 0.4, flow.style.habit("bullet").choice("•–-")
    while flow.wants_more():
        if headed and rng.random() < 0.4:
            flow.heading(words.say("topics"))
        if rng.random() < 0.15:
            flow.paragraph(words.say("list_lead"), gap=0.3)
            for _ in range(rng.randint(2, 4)):
                flow.paragraph(words.expand("{items}: {amount}"), bullet, gap=0.1)
            flow.skip(0.6)
        else:
            keys = ("body", "body", "body", "terms", *also)
            flow.paragraph(words.paragraph(*keys, most=5), indent=flow.style.indent)


def _sign_off(flow: Flow, words: Wording) -> None:
    style, closing = flow.style, words.say("closing")
    flow.need(4 * style.leading + 100)
    flow.paragraph(closing, gap=0)
    x = style.across(style.habit("signature").choice((0, 0, 0, 0.55)))
    if words.rng.random() < 0.85:
        marks.signature(flow.sheet, x + 15, flow.y + 70, style.habit("hand"))
    if words.rng.random() < 0.12:
        lines = [style.company, style.address[-1]]
        marks.stamp(flow.sheet, style.across(0.42), flow.y + 110, lines, words.rng)
    flow.y = flow.sheet.block(x, flow.y + 115, [style.clerk, style.role], style.font)


def _signature_lines(flow: Flow, words: Wording, labels: list[str], *, dated: bool = False) -> None:
    style = flow.style
    flow.need(160)
    for index, label in enumerate(labels):
        x = style.across(0.55 * index)
        flow.sheet.box(x, flow.y + 110, style.width * 0.42, 0)
        flow.sheet.text(x, flow.y + 120, label, style.small)
        if dated and index == 0:
            flow.sheet.text(x + 10, flow.y + 70, words.date(short=True), style.font)
        elif words.rng.random() < 0.7:
            marks.signature(flow.sheet, x + 40, flow.y + 80, words.rng)
    flow.y += 160


def _fields(flow: Flow, words: Wording) -> None:
    style, per_row = flow.style, words.rng.choice((1, 2, 2))
    look = style.habit("fields").choice(("line", "box", "comb"))
    filled = style.habit(words.reference).random() < 0.6
    flow.need(100)
    width = (style.width + 30) / per_row - 30
    for index in range(per_row):
        x, (label, value) = style.left + index * (width + 30), words.say("fields").split("=")
        flow.sheet.text(x, flow.y, label, style.small)
        height = 0 if look == "line" else 52
        flow.sheet.box(x, flow.y + 82 - height, width, height)
        for tooth in range(40, int(width) if look == "comb" else 0, 40):
            flow.sheet.box(x + tooth, flow.y + 72, 0, 10)
        if filled:
            flow.sheet.text(x + 14, flow.y + 40, value, style.font.fit(value, width - 28))
    flow.y += 100


def _tick_boxes(flow: Flow, words: Wording) -> None:
    style = flow.style
    question, *answers = words.say("questions").split(";")
    flow.need(2.6 * style.leading)
    flow.paragraph(question, gap=0.2)
    ticked = words.rng.randint(0, len(answers))
    for index, answer in enumerate(answers):
        x = style.across(index * 0.3)
        flow.sheet.box(x, flow.y, 26, 26)
        flow.sheet.text(x + 42, flow.y, answer, style.font)
        if index == ticked:
            flow.sheet.text(x + 13, flow.y, "X", style.display, CENTRE)
    flow.skip(1.4)
