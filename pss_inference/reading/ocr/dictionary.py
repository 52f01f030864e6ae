"""A language's list of words, by which a doubtful reading is settled."""

import re
from collections.abc import Sequence
from functools import lru_cache

from pss_inference.arrays import Array

_LAST_EDGE, _ENDS_WORD, _FLAG_BITS = 1, 4, 3
_REMEMBERED = 20_000  # Words.
_BARE = re.compile(r"""[("'“‘«„¿¡$£€#]*(.*?)[)"'”’».,;:!?%]*""")
_JOINS = re.compile(r"[-/.,:@ ]")


class Dictionary:
    """Tesseract's `SquishedDawg`: a graph in which each path from the first edge spells a word.

    From its lowest bit up, an edge has its letter's index, flags, and its next node's first edge.
    """

    def __init__(self, edges: Array, letters: Sequence[str]) -> None:
        self._edges, self._letters = edges, letters
        self._letter_bits = len(letters).bit_length()
        self.is_plausible = lru_cache(_REMEMBERED)(self._is_plausible)
        self._nodes: dict[int, dict[str, tuple[int, bool]]] = {}

    def __contains__(self, word: str) -> bool:
        node, is_word = 0, False
        for at, letter in enumerate(word):
            if (at and not node) or letter not in (edges := self._edges_from(node)):
                return False
            node, is_word = edges[letter]
        return is_word

    def _is_plausible(self, text: str) -> bool:
        """Whether it is made of words and numbers, with punctuation where that belongs."""
        parts = _JOINS.split(_BARE.fullmatch(text)[1])  # type: ignore[index]
        return all(map(self._is_word_or_number, parts))

    def _is_word_or_number(self, part: str) -> bool:
        if part.isdecimal() or part in self:
            return True
        return (part.isupper() or part.istitle()) and (part.lower() in self or part.title() in self)

    def _edges_from(self, node: int) -> dict[str, tuple[int, bool]]:
        if node not in self._nodes:
            self._nodes[node] = edges = {}
            for edge in map(int, self._edges[node:]):
                rest, letter = divmod(edge, 1 << self._letter_bits)
                edges[self._letters[letter]] = rest >> _FLAG_BITS, bool(rest & _ENDS_WORD)
                if rest & _LAST_EDGE:
                    break
        return self._nodes[node]
