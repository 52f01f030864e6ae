"""Pours text and tables down the page and on to the next."""

from collections.abc import Sequence

from training.synthetic.sheet import LEFT, RIGHT, Sheet
from training.synthetic.stationery import Stationery
from training.synthetic.wording import Wording

Columns = Sequence[tuple[float, float]]  # share of the width, alignment


class Flow:
    """A cursor that sets a document's content down its pages."""

    def __init__(self, style: Stationery, words: Wording, length: float) -> None:
        """`length` is where the body should stop, in pages: 1.5 is halfway down the second."""
        self.style, self.words, self.length = style, words, length
        self.sheets = [Sheet(style.size)]
        self.y = style.head(self.sheet, words, first=True)

    @property
    def sheet(self) -> Sheet:
        return self.sheets[-1]

    def wants_more(self) -> bool:
        return len(self.sheets) - 1 + self.y / self.style.bottom < self.length

    def need(self, height: float) -> None:
        """Turn the page unless `height` still fits on it."""
        style = self.style
        if self.y + height <= style.bottom:
            return
        if style.habit("continued").random() < 0.2:
            sheet, note = self.sheet, self.words.say("continued")
            sheet.text(style.right, style.bottom + 15, note, style.small, RIGHT)
        self.sheets.append(Sheet(style.size))
        self.y = style.head(self.sheet, self.words, first=False)

    def skip(self, lines: float = 1) -> None:
        self.y += lines * self.style.leading

    def paragraph(self, text: str, label: str = "", *, indent: float = 0, gap: float = 0.7) -> None:
        """Set running text, with `label` (a bullet or clause number) hanging before it."""
        style, font = self.style, self.style.font
        hang = max(50, font.width(label) + 30) if label else 0
        lines = font.wrap(text, style.width - hang)
        if indent and lines:
            first = font.wrap(text, style.width - indent)[0]
            lines = [first, *font.wrap(" ".join(text.split()[len(first.split()) :]), style.width)]
        for index, line in enumerate(lines):
            self.need(style.leading)
            if index == 0:
                self.sheet.text(style.left, self.y, label, font)
            inset = hang + (indent if index == 0 else 0)
            justify = style.width - inset if style.justified and index < len(lines) - 1 else 0
            self.sheet.text(style.left + inset, self.y, line, font, justify=justify)
            self.skip()
        self.skip(gap)

    def heading(self, text: str) -> None:
        style = self.style
        self.need(3.5 * style.leading)
        font = style.display.vary(style.habit("heading").choice((1, 1, 1.15)), bold=True)
        self.sheet.text(style.left, self.y, text, font.fit(text, style.width))
        self.skip(1.5)

    def title(self, text: str) -> None:
        style, habit = self.style, self.style.habit("title")
        text = text.upper() if habit.random() < 0.4 else text
        font = style.display.vary(habit.uniform(1.15, 2.1), bold=True).fit(text, style.width)
        align = habit.choice((0, 0, 0.5))
        self.y = self.sheet.block(style.across(align), self.y, [text], font, align)
        self.skip()

    def row(self, cells: Sequence[str], columns: Columns, *, bold: bool = False) -> None:
        style = self.style
        font = style.font.vary(0.9, bold=bold)
        height = style.leading + 14
        self.need(height)
        x = float(style.left)
        for cell, (share, align) in zip(cells, columns, strict=True):
            width = share * style.width
            at = x + (10 if align == LEFT else width - 10)
            top = self.y + (height - font.size) / 2
            self.sheet.text(at, top, cell, font.fit(cell, width - 24), align)
            if style.rules == "grid":
                self.sheet.box(x, self.y, width, height)
            x += width
        self.y += height
        if style.rules == "rows" or (style.rules == "head" and bold):
            self.sheet.box(style.left, self.y, style.width, 1 + bold, -1)

    def table_row(self, cells: list[str], columns: Columns, header: list[str], carry: str) -> None:
        """Add a row; at a page end, carry the total so far over as the sender's habit is."""
        habit = self.style.habit("table")
        room = 2 * (self.style.leading + 14)
        if self.y + room > self.style.bottom:
            carries, totals = habit.random() < 0.55, ((0.8, RIGHT), (0.2, RIGHT))
            if carries and self.y + room / 2 <= self.style.bottom:
                self.row([self.words.say("carried"), carry], totals, bold=True)
            self.need(room)
            if habit.random() < 0.75:
                self.row(header, columns, bold=True)
            if carries:
                self.row([self.words.say("brought"), carry], totals)
        self.row(cells, columns)
