"""From a recogniser's odds to the letters that they spell, from left to right."""

import heapq
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

import numpy as np

from pss_inference.arrays import Array

Codes = tuple[int, ...]

_PATHS, _LEAST_ODDS = 8, 0.01  # The search keeps so many paths, and tries no code less likely.
# So many other spellings are made, from so many changed steps, with this share of the best odds.
_SPELLINGS, _CHANGES, _NEARLY = 16, 8, 0.02


class Letter(NamedTuple):
    """One entry of a language's alphabet."""

    text: str
    script: str  # Unicode's name for it. Digits and punctuation are "Common".


class Spelt(NamedTuple):
    """A letter that was read, the odds of its least likely code, and the step where it began."""

    letter: Letter
    sure: float
    step: int


class _Path(NamedTuple):
    cost: float
    letter: Codes  # The last letter's codes so far.
    steps: Codes


class Alphabet:
    """A language's letters, by their codes. In large scripts a letter takes several codes.

    A Han character's codes are its radicals, so they often begin another's. But Tesseract's
    `UnicharCompress::ComputeEncoding` numbers the codes of each position apart, so a code that
    continues a letter never begins one, and the longest match is the right one.
    """

    def __init__(self, letters: Mapping[Codes, Letter], blank: int) -> None:
        self._letters, self._blank = letters, blank
        self._beginnings = {codes[:end] for codes in letters for end in range(1, len(codes) + 1)}
        self.scripts = Counter(letter.script for letter in letters.values())

    def spell(self, odds: Array) -> list[Spelt]:
        """From (steps, codes)."""
        found = [*self._letters_along(odds.argmax(1), odds)]
        if any(codes not in self._letters for codes, _, _ in found):
            found = [*self._letters_along(self._likeliest_spelling(odds), odds)]
        letters = self._letters
        return [
            Spelt(letters[codes], sure, step) for codes, sure, step in found if codes in letters
        ]

    def other_spellings(self, odds: Array) -> Iterator[str]:
        """Those that are nearly as likely as the likeliest, in order of likelihood."""
        shares = odds / odds.max(1, keepdims=True)
        steps, codes = np.nonzero((shares > _NEARLY) & (shares < 1))
        changes = zip(shares[steps, codes].tolist(), steps.tolist(), codes.tolist(), strict=True)
        likeliest = odds.argmax(1).tolist()
        paths = [(1.0, likeliest)]
        for share, step, code in sorted(changes, reverse=True)[:_CHANGES]:
            paths += [
                (likely * share, [*path[:step], code, *path[step + 1 :]])
                for likely, path in paths
                if likely * share > _NEARLY and path[step] == likeliest[step]
            ]
            paths = sorted(paths, reverse=True)[:_SPELLINGS]
        runs = (
            tuple([code for code, _ in groupby(path) if code != self._blank]) for _, path in paths
        )
        return filter(None, map(self._text, [*dict.fromkeys(runs)][1:]))

    def _text(self, codes: Codes) -> str:
        """Empty, unless they make whole letters."""
        letters: list[Codes] = []
        for code in codes:
            if letters and (longer := (*letters[-1], code)) in self._beginnings:
                letters[-1] = longer
            else:
                letters.append((code,))
        is_whole = all(map(self._letters.__contains__, letters))
        return "".join([self._letters[one].text for one in letters]) if is_whole else ""

    def _letters_along(self, steps: Array, odds: Array) -> Iterator[tuple[Codes, float, int]]:
        runs = np.flatnonzero(steps != np.append(-1, steps[:-1]))
        chances = np.maximum.reduceat(odds[np.arange(len(steps)), steps], runs)
        printed = steps[runs] != self._blank
        codes: Codes = ()
        sure, start = 1.0, 0
        found = (one[printed].tolist() for one in (steps[runs], chances, runs))
        for code, chance, step in zip(*found, strict=True):
            if codes and (*codes, code) not in self._beginnings:
                yield codes, sure, start
                codes, sure = (), 1.0
            start = start if codes else step
            codes, sure = (*codes, code), min(sure, chance)
        if codes:
            yield codes, sure, start

    def _likeliest_spelling(self, odds: Array) -> Array:
        """A code for each step, such that they make whole letters.

        On a worn character the likeliest codes may belong to different letters, and spell none.
        This is Tesseract's `RecodeBeamSearch` without its dictionary.
        """
        paths = [_Path(0, (), ())]
        for step, costs in zip(odds, -np.log(odds + 1e-30), strict=True):
            tried = {self._blank, *np.flatnonzero(step > _LEAST_ODDS).tolist()}
            cheapest: dict[tuple[Codes, int], _Path] = {}
            for code in tried:
                cost = float(costs[code])
                for path in paths:
                    if (letter := self._continued(path, code)) is not None:
                        longer = _Path(path.cost + cost, letter, (*path.steps, code))
                        cheapest[letter, code] = min(longer, cheapest.get((letter, code), longer))
            paths = heapq.nsmallest(_PATHS, cheapest.values())
        return np.array(min(paths, key=lambda path: not self._is_whole(path.letter)).steps)

    def _continued(self, path: _Path, code: int) -> Codes | None:
        """The last letter's codes after one more step, or None if no letter goes on so."""
        if code == self._blank or path.steps[-1:] == (code,):
            return path.letter
        if (longer := (*path.letter, code)) in self._beginnings:
            return longer
        return (code,) if self._is_whole(path.letter) and (code,) in self._beginnings else None

    def _is_whole(self, codes: Codes) -> bool:
        return not codes or codes in self._letters
