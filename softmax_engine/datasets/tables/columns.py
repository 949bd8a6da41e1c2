"""Decides what each column holds: numbers, text, dates or nothing."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from softmax_engine.datasets.reading.cells import cast_or_none
from softmax_engine.datasets.reading.layout import NO_NUMBER
from softmax_engine.datasets.tables.numbers import read_numbers
from softmax_engine.problem import Array

_NO_LABEL = NO_NUMBER - {"none", "-", "--", "–", "—", "."}
_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|\pL{3,9})[-/. ]\d{2,4}"
    r"|\pL{3,9} \d\d?, \d{4})([ T].*)?$"
)
_FEWEST_MEASUREMENTS = 7  # fewer distinct numbers among words may be codes, as in 0, 1, 2, 3+


@dataclass(frozen=True, eq=False)
class Categories:
    codes: Array  # -1 for a blank
    labels: list[str]
    n_merged: int = 0  # spellings that were taken for another


@dataclass(frozen=True, eq=False)
class Column:
    name: str
    kind: Literal["numbers", "text", "dates", "empty"]
    values: Array  # for each row or, given `places`, for each distinct text. NaN if not a number
    texts: Any = None  # the distinct ones, as an Arrow array
    places: Array | None = None  # each row's text
    unit: str = ""
    doubt: tuple[int, str] | None = None  # a row, and why it can't be used without a decision

    @property
    def numbers(self) -> Array:
        return self.values if self.places is None else self.values[self.places]

    @cached_property
    def categories(self) -> Categories:
        if (self.kind == "numbers" and self.doubt is None) or self.places is None:
            return number_categories(self.numbers)
        return _text_categories(self.texts.to_pylist(), self.places)

    def cell(self, row: int) -> str:
        if self.places is not None:
            return str(self.texts[int(self.places[row])].as_py())
        return "" if np.isnan(self.values[row]) else f"{self.values[row]:.12g}"


def name_key(name: str) -> str:
    """Equal for names that differ only in case, spaces or the way an accent is stored."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def number_categories(numbers: Array) -> Categories:
    is_known = ~np.isnan(numbers)
    distinct, known_codes = np.unique(numbers[is_known], return_inverse=True)
    codes = np.full(len(numbers), -1)
    codes[is_known] = known_codes
    return Categories(codes, [repr(value).removesuffix(".0") for value in distinct.tolist()])


def _label_key(text: str) -> str:
    # In short codes, such as a and A or Aa and AA, the case is the meaning.
    key = name_key(text).replace("’", "'")
    return (key.removesuffix(".") if len(text) > 2 or key == "no" else text) or text


def _text_categories(texts: list[str], places: Array) -> Categories:
    is_codes = sum(bool(re.fullmatch("[A-Z]{2}", text)) for text in texts) > max(2, len(texts) / 2)
    blanks = _NO_LABEL - {"na"} if is_codes else _NO_LABEL  # NA is also North America
    keys = [None if text.casefold() in blanks else _label_key(text) for text in texts]
    spellings: dict[str, Counter[str]] = {}
    for key, text, count in zip(
        keys, texts, np.bincount(places, minlength=len(texts)), strict=True
    ):
        if key is not None:
            spellings.setdefault(key, Counter())[text] += int(count)
    code_of: dict[str | None, int] = {key: code for code, key in enumerate(sorted(spellings))}
    codes = np.array([code_of.get(key, -1) for key in keys])[places]
    labels = [spellings[key].most_common(1)[0][0] for key in sorted(spellings)]
    return Categories(codes, labels, sum(len(counts) - 1 for counts in spellings.values()))


def _compact(numbers: Array) -> Array:
    if numbers.dtype != np.uint8 and numbers.min() >= 0 and numbers.max() <= 255:
        as_bytes = numbers.astype(np.uint8)
        if np.array_equal(as_bytes, numbers):
            return as_bytes
    return numbers


def _tidy(texts: Any) -> Any:
    texts = pc.replace_substring_regex(texts, r"^\s+\"(.*)\"\s*$", r"\1")
    if not pc.all(pc.string_is_ascii(texts)).as_py():
        texts = pa.array([unicodedata.normalize("NFKC", text) for text in texts.to_pylist()])
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, r"[\s\x00]+", " "))


def read_column(name: str, cells: Any, usual_mark: str) -> Column:
    if pa.types.is_string(cells.type):
        # Under decimal commas, 1.234 may be a thousand and more.
        plain = cast_or_none(cells, pa.float64()) if usual_mark != "comma" else None
        if plain is None:
            return _read_texts(name, cells, usual_mark)
        cells = plain
    numbers = _compact(cells.to_numpy())
    is_empty = numbers.dtype != np.uint8 and np.isnan(numbers).all()
    return Column(name, "empty" if is_empty else "numbers", numbers)


def _read_texts(name: str, cells: Any, usual_mark: str) -> Column:
    encoded = pc.dictionary_encode(cells).combine_chunks()
    texts, places = _tidy(encoded.dictionary), encoded.indices.to_numpy()
    reading, counts = read_numbers(texts, usual_mark), np.bincount(places, minlength=len(texts))
    is_blank = pc.is_in(pc.utf8_lower(texts), pa.array(NO_NUMBER)).to_numpy(zero_copy_only=False)
    is_number = ~np.isnan(reading.values)
    is_word = ~is_number & ~is_blank
    n_numbers, n_words = int(counts[is_number].sum()), int(counts[is_word].sum())
    column = Column(name, "numbers", reading.values, texts, places, reading.unit)

    if reading.ambiguous is not None and n_numbers > n_words:
        doubt = "which has either a decimal comma or a thousands comma. Set the decimal mark"
        return replace(column, doubt=(int(np.argmax(places == reading.ambiguous)), doubt))
    if not n_words and n_numbers:
        return column
    if n_numbers > n_words:
        share = n_words / (n_numbers + n_words)
        is_measured = is_number.sum() >= _FEWEST_MEASUREMENTS
        if n_words <= 2 or share <= 0.02 or (is_measured and (share <= 0.2 or is_word.sum() <= 3)):
            doubt = (
                "but the rest of the column is numbers. Correct it, leave the column out, or say"
                " whether to read the column as numbers or as categories"
            )
            return replace(column, doubt=(int(np.argmax(is_word[places])), doubt))
    if not n_words and len(set(pc.utf8_lower(texts).to_pylist()) - _NO_LABEL) == 0:
        return replace(column, kind="empty")
    is_date = pc.match_substring_regex(texts, _DATE).to_numpy(zero_copy_only=False)
    return replace(column, kind="dates" if 2 * counts[is_date].sum() > n_words else "text")
