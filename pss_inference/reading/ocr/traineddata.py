"""Tesseract's language files, of which pss takes the line recogniser and the list of words.

The format has no specification. Each method of `_File` names the serialisers of Tesseract 5 whose
output it reads.
"""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from pss_inference.arrays import Array
from pss_inference.errors import PssError
from pss_inference.reading.ocr.dictionary import Dictionary
from pss_inference.reading.ocr.spelling import Alphabet, Codes, Letter

_NETWORK, _WORDS, _ALPHABET, _CODES = 17, 19, 21, 22  # Places in the file's table of contents.
_INT8, _OWN_RATES = 1, 64
# The layers that hold no others, in every language that Tesseract 4 and 5 publish.
_SHAPE = ["Input", "Convolve", "Tanh", "Maxpool", "SummLSTM", "LSTM", "LSTM", "LSTM", "Softmax"]


@dataclass(frozen=True)
class Language:
    """A language's recogniser. Each matrix is (outputs, inputs + 1), with the bias last."""

    height: int  # Of a line's image, in pixels.
    filters: Array
    # Down each column, then along the line: forward, backward, forward. Each is its four gates:
    # the cell's input, then the input, forget and output gates.
    lstms: list[list[Array]]
    output: Array
    alphabet: Alphabet


@cache
def read_language(path: Path) -> Language:
    try:
        return _File(path.read_bytes()).language()
    except (struct.error, ValueError, LookupError):
        raise PssError(f"{path}: not a line recogniser as Tesseract 4 and 5 publish them") from None


def read_dictionary(path: Path) -> Dictionary:
    """Of a file that `read_language` takes. It is empty if the file has none."""
    return _File(path.read_bytes()).dictionary()


class _File:
    def __init__(self, data: bytes) -> None:
        """`TessdataManager::Serialize`: the offset of each part, or -1, and then the parts."""
        self._data, self._at = data, 0
        self._parts = self._take(f"{self._number()}q")

    def _take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self._data, self._at)
        self._at += struct.calcsize(f"<{layout}")
        return values

    def _number(self) -> int:
        return int(self._take("i")[0])

    def _array(self, count: int, kind: str) -> Array:
        values = np.frombuffer(self._data, kind, count, self._at)
        self._at += values.nbytes
        return values

    def _text(self) -> str:
        return self._array(self._number(), "u1").tobytes().decode()

    def _seek(self, part: int) -> None:
        self._at = self._parts[part]
        if self._at < 0:
            raise LookupError(part)

    def _matrix(self) -> Array:
        """`WeightMatrix::Serialize`, around `GENERIC_2D_ARRAY::Serialize`."""
        mode, rows, columns = self._take("Bii")
        kind = "i1" if mode & _INT8 else "<f8"
        values = self._array(1 + rows * columns, kind)[1:].reshape(rows, columns)
        # `WeightMatrix::ConvertToInt` pads the scales to fill the vector registers of whichever
        # processor made the file.
        scales = self._array(self._number(), "<f8")[:rows, None] if mode & _INT8 else 1
        return np.asarray(values * scales, np.float32)

    def _layers(self) -> Iterator[tuple[str, Any]]:
        """`Network::Serialize`, then that of the layer's class.

        The classes are `Plumbing`, `LSTM`, `FullyConnected`, `Input`, `Convolve` and `Reconfig`.
        """
        self._take("b")
        kind = self._text()
        flags = self._take("bbiiii")[2]
        self._text()
        if kind in ("Series", "XYTranspose", "RTLReversed"):
            for _ in range(self._number()):
                yield from self._layers()
            if flags & _OWN_RATES:
                self._array(self._number(), "<f4")
        elif kind.endswith("LSTM"):
            self._number()
            yield kind, [self._matrix() for _ in range(4)]
        elif kind in ("Tanh", "Softmax"):
            yield kind, self._matrix()
        else:
            yield kind, self._take({"Input": "5i", "Convolve": "2i", "Maxpool": "2i"}[kind])

    def _letters(self) -> list[str]:
        """`UNICHARSET::save_to_string`: a row of fields for each letter."""
        self._seek(_ALPHABET)
        return self._data[self._at : self._parts[_CODES]].decode().split("\n")[1:]

    def dictionary(self) -> Dictionary:
        """`SquishedDawg::write_squished_dawg`."""
        if self._parts[_WORDS] < 0:
            return Dictionary(np.zeros(0, np.uint64), [])
        letters = [row.split(" ")[0] for row in self._letters()]
        self._seek(_WORDS)
        _, size, edges = self._take("hii")
        return Dictionary(self._array(edges, "<u8"), letters[:size])

    def _alphabet(self, blank: int) -> Alphabet:
        """`UnicharCompress::Serialize`: the codes of each letter."""
        rows = self._letters()
        self._seek(_CODES)
        letters: dict[Codes, Letter] = {}
        for number, row in zip(range(self._number()), rows, strict=False):
            codes = self._take(f"{self._take('bi')[1]}i")
            # The first three are the space and two markers. Curly and plain quotes share a code.
            fields = row.split(" ")
            letter = (
                Letter(fields[0], fields[3])
                if number > 2
                else Letter(" " * (number == 0), "Common")
            )
            letters[codes] = min(letter, letters.get(codes, letter))
        return Alphabet(letters, blank)

    def language(self) -> Language:
        """`LSTMRecognizer::Serialize`, of a file that keeps its alphabet in parts of its own."""
        self._seek(_NETWORK)
        kinds, values = zip(*self._layers(), strict=True)
        if list(kinds) != _SHAPE:
            raise ValueError(kinds)
        self._text()
        blank = self._take("4i")[3]
        return Language(values[0][1], values[2], [*values[4:8]], values[8], self._alphabet(blank))
