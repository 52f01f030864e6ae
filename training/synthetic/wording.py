"""The words of one document, drawn from its file under languages/.

Each entry there is a phrase or a list to draw from. In a phrase, `[a|b]` is a choice, `{slot}` is
filled by `Wording`, and `;` parts the cells of a table row.
"""

import random
import re
import tomllib
from datetime import date, timedelta
from functools import cache
from importlib.resources import files

from faker import Faker

LANGUAGES = ("en", "de", "fr", "es", "nl")


@cache
def phrases(language: str) -> dict[str, list[str]]:
    source = files("training.synthetic") / "languages" / f"{language}.toml"
    entries = tomllib.loads(source.read_text(encoding="utf-8"))
    return {key: [value] if isinstance(value, str) else value for key, value in entries.items()}


@cache
def _faker(locale: str) -> Faker:
    return Faker(locale)


class Wording:
    """A seeded source of phrases, names and numbers in one language."""

    def __init__(self, language: str, locale: str, rng: random.Random) -> None:
        self.rng, self.locale, self.phrases = rng, locale, phrases(language)
        self.fake = _faker(locale)
        self.fake.seed_instance(rng.getrandbits(32))
        self.day = date(2005, 1, 1) + timedelta(rng.randrange(7300))
        self.surname = self.fake.last_name()
        self.addressee = f"{self.fake.first_name()} {self.surname}"
        self.reference = f"{self.day.year}{rng.choice('-/.')}{rng.randint(1000, 99999)}"
        self._decks: dict[str, list[str]] = {}

    def say(self, key: str, **slots: object) -> str:
        """Draw a phrase, using up the others under `key` before any comes again."""
        if not self._decks.get(key):
            self._decks[key] = self.rng.sample(self.phrases[key], len(self.phrases[key]))
        return self.expand(self._decks[key].pop(), **slots)

    def expand(self, text: str, **slots: object) -> str:
        text = re.sub(r"\[(.*?)\]", lambda found: self.rng.choice(found[1].split("|")), text)
        return re.sub(r"\{(\w+)\}", lambda found: self._fill(found[1], slots), text)

    def paragraph(self, *keys: str, most: int = 4) -> str:
        count = self.rng.randint(most // 2, most)
        return " ".join(self.say(self.rng.choice(keys)) for _ in range(count))

    def clause(self, number: int) -> tuple[str, str]:
        """A numbered heading, and a sentence on its subject."""
        index = (self.day.day + number) % len(self.phrases["terms"])
        heading = self.say("clause", i=number, name=self.phrases["clause_names"][index])
        return heading, self.expand(self.phrases["terms"][index])

    def address(self) -> list[str]:
        return [line.strip() for line in self.fake.address().splitlines()]

    def date(self, days_later: int = 0, *, short: bool = False) -> str:
        day = self.day + timedelta(days_later)
        if short:
            return day.strftime("%m/%d/%Y" if self.locale == "en_US" else self.say("short_date"))
        month = self.say("months").split()[day.month - 1]
        if self.locale == "en_US":
            return f"{month} {day.day}, {day.year}"
        return self.say("long_date", day=day.day, month=month, year=day.year)

    def number(self, cents: int) -> str:
        marks = str.maketrans(",.", self.say("separators"))
        return f"{cents / 100:,.2f}".translate(marks)

    def money(self, cents: int) -> str:
        text = self.say("money", number=self.number(cents))
        return text.replace("£", "$") if self.locale == "en_US" else text

    def _fill(self, slot: str, given: dict[str, object]) -> str:
        if slot in given:
            return str(given[slot])
        match slot:
            case "addressee" | "surname" | "reference":
                return str(getattr(self, slot))
            case "today":
                return self.date()
            case "past":
                return self.date(-self.rng.randint(3, 90))
            case "future":
                return self.date(self.rng.randint(7, 90))
            case "amount":
                return self.money(self.rng.randint(2000, 600000))
            case "n":
                return str(self.rng.randint(2, 30))
            case "code":
                return str(self.rng.randint(10000, 9999999))
            case "person":
                return f"{self.fake.first_name()} {self.fake.last_name()}"
            case _ if slot in self.phrases:
                return self.say(slot)
        return str(self.fake.format(slot))
