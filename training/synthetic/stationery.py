"""A sender's house style, and what it prints around the body of each page."""

import random

from training.synthetic import marks
from training.synthetic.sheet import A4, CENTRE, FAMILIES, LEFT, LETTER, RIGHT, Font, Sheet
from training.synthetic.wording import LANGUAGES, Wording, phrases


class Stationery:
    """Everything that two documents from one sender have in common."""

    def __init__(self, rng: random.Random, *, hard: bool) -> None:
        self.seed = rng.getrandbits(32)
        self.language = rng.choice(LANGUAGES)
        self.locale = rng.choice(phrases(self.language)["locales"])
        words = Wording(self.language, self.locale, rng)
        self.company, self.address = words.say("firm"), words.address()
        self.contact = [words.say("phone"), "www." + words.fake.domain_name()]
        self.bank = [words.say("registry"), words.say("bank")]
        self.clerk, self.role = words.say("clerk"), words.say("roles")

        self.size = LETTER if self.locale == "en_US" else A4
        self.left = rng.randint(140, 240)
        self.right = self.size[0] - rng.randint(120, 210)
        self.width = self.right - self.left
        self.top, self.bottom = rng.randint(110, 170), self.size[1] - rng.randint(250, 310)
        family = rng.choices(FAMILIES, (8, 6, 2, 1, 2 if hard else 0))[0]
        wide = family not in FAMILIES[:2]
        self.font = Font(family, rng.randint(25 if hard else 28, 33) - 3 * wide)
        self.display = Font(rng.choice((family, *FAMILIES[:4])), self.font.size, bold=True)
        self.small = Font(family, rng.randint(19, 22))
        self.leading = self.font.size * rng.uniform(1.2, 1.8 if hard else 1.5)
        self.justified = rng.random() < 0.35
        self.indent = rng.choice((0, 0, 0, 0, 80))
        self.rules = rng.choice(("none", "head", "head", "rows", "grid"))

        self.has_letterhead = not hard or rng.random() < 0.88
        self.continuation = rng.choices(("full", "running", "bare"), (3 * hard, 4, 3))[0]
        self.footer = rng.choice(("all", "all", "first", "none"))
        self.numbered = rng.random() < (0.6 if hard else 0.85)
        self.number_first = rng.random() < 0.65
        self.number_form = rng.choice([*words.phrases["page"], "{p}/{of}", "- {p} -", "{p}"])
        self.number_align = rng.choice((LEFT, CENTRE, CENTRE, RIGHT, RIGHT))
        self.number_y = rng.choice((self.top - 55, self.bottom + 50, self.bottom + 180))

    def habit(self, topic: str) -> random.Random:
        """Chance that falls the same way in each of this sender's documents."""
        return random.Random(f"{self.seed} {topic}")

    def across(self, align: float) -> float:
        return self.left + self.width * align

    def head(self, sheet: Sheet, words: Wording, *, first: bool) -> float:
        """Print the top of a page and return where its body starts."""
        if self.has_letterhead and (first or self.continuation == "full"):
            return self._letterhead(sheet)
        if first or self.continuation != "running":
            return self.top + 30
        habit = self.habit("running header")
        reference = words.say("running")
        lines = habit.choice(([self.company], [words.addressee, words.date()], [words.date()]))
        end = sheet.block(self.left, self.top, lines, self.small)
        sheet.text(self.right, self.top, reference, self.small, RIGHT)
        if habit.random() < 0.6:
            sheet.box(self.left, end + 8, self.width, 0)
        return end + 70

    def foot(self, sheet: Sheet, page: int, pages: int) -> None:
        if self.numbered and (page > 1 or self.number_first):
            label = self.number_form.format(p=page, of=pages)
            font = self.font.vary(self.habit("page number").uniform(0.8, 1))
            # Nobody prints a number above the letterhead of a first page.
            displaced = page == 1 and self.has_letterhead and self.number_y < self.top
            top = self.bottom + 50 if displaced else self.number_y
            sheet.text(self.across(self.number_align), top, label, font, self.number_align)
        if self.footer == "none" or (self.footer == "first" and page > 1):
            return
        habit, y = self.habit("footer"), self.bottom + 100
        if habit.random() < 0.6:
            sheet.box(self.left, y - 12, self.width, habit.choice((1, 3)), -1)
        font = self.small.vary(0.9)
        if habit.random() < 0.5:
            for align, lines in ((LEFT, self.address), (CENTRE, self.contact), (RIGHT, self.bank)):
                fitted = font.fit(max(lines, key=len), self.width * 0.32)
                sheet.block(self.across(align), y, lines[-3:], fitted, align)
        else:
            lines = [" · ".join([self.company, *self.address]), " · ".join(self.bank)]
            sheet.block(self.across(CENTRE), y, lines, font.fit(lines[0], self.width), CENTRE)

    def _letterhead(self, sheet: Sheet) -> float:
        habit = self.habit("letterhead")
        align = habit.choice((LEFT, LEFT, CENTRE, RIGHT))
        name = self.company.upper() if habit.random() < 0.3 else self.company
        font = self.display.vary(habit.uniform(1.3, 2.3), bold=habit.random() < 0.75)
        font = font.fit(name, self.width * 0.55)
        logo = habit.randint(80, 140) if habit.random() < 0.75 else 0
        x, y = self.across(align), float(self.top)
        if logo:
            marks.logo(sheet, round(x - logo * align), self.top, logo, habit)
            x += (logo + 25) * (1 - 2 * align)
            y += logo + 15 if align == CENTRE else max(0, logo - font.size - 30) / 2
        y = sheet.block(x, y, [name], font, align)
        if align == CENTRE or habit.random() < 0.4:
            y = sheet.block(x, y, [" · ".join(self.address)], self.small, align)
        else:
            lines = self.address + self.contact
            y = max(y, sheet.block(self.across(1 - align), self.top, lines, self.small, 1 - align))
        y = max(y, self.top + logo) + 20
        if habit.random() < 0.6:
            sheet.box(self.left, y, self.width, habit.choice((1, 2, 4, 14)), -1)
        return y + habit.randint(55, 110)
