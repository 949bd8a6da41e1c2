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
from softmax_engine.datasets.reading.header import NO_NUMBER
from softmax_engine.datasets.tables.numbers import matching, read_numbers
from softmax_engine.problem import Array

_NO_LABEL = NO_NUMBER - {"none", "-", "--", "–", "—", "."}
_DATE = (
    r"^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|\pL{3,9})[-/. ]\d{2,4}"
    r"|\pL{3,9} \d\d?, \d{4})([ T].*)?$|^\d{8}T\d{6}Z?$"
)
_TIME_OF_DAY = r"(?i)^\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?$"
_MOST_TIME_SLOTS = 24  # so few times make good categories
_CODE = r"^[^a-z]*([A-Z][^a-z]*\d{3}|\d{3}[^a-z]*[A-Z])[^a-z]*$"  # PC 17599, 85123A
_FEWEST_CODES = 5
_FEWEST_MEASUREMENTS = 7  # fewer distinct numbers among words may be codes, as in 0, 1, 2, 3+
_WHICH_MARK = "which has either a decimal comma or a thousands comma. Set the decimal mark"
_STRAY_WORD = (
    "but the rest of the column is numbers. Correct it, leave the column out, or say whether to"
    " read the column as numbers or as categories"
)


@dataclass(frozen=True, eq=False)
class Categories:
    codes: Array  # -1 for a blank
    labels: list[str]
    n_merged: int = 0  # spellings that were taken for another

    def key(self, code: int) -> str | None:
        """What the category is known by in any table. None for a blank."""
        return None if code < 0 else _label_key(self.labels[code])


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


def _are_strays(words: Any, n_words: int, numbers: Array, n_numbers: int) -> bool:
    """Whether words have strayed into measurements. `words` and `numbers` are the distinct ones."""
    n_codes = matching(words, _CODE).sum()
    if n_codes >= max(_FEWEST_CODES, len(words) / 2) and np.array_equal(numbers, numbers.round()):
        return False  # tickets or invoices, of which only some have letters
    share = n_words / (n_numbers + n_words)
    is_measured = len(numbers) >= _FEWEST_MEASUREMENTS
    return n_words <= 2 or share <= 0.02 or (is_measured and (share <= 0.2 or len(words) <= 3))


def _kind_of_words(texts: Any, counts: Array, n_words: int) -> Literal["text", "dates", "empty"]:
    if not n_words and set(pc.utf8_lower(texts).to_pylist()) <= _NO_LABEL:
        return "empty"
    pattern = f"{_DATE}|{_TIME_OF_DAY}" if len(texts) > _MOST_TIME_SLOTS else _DATE
    return "dates" if 2 * counts[matching(texts, pattern)].sum() > n_words else "text"


def _read_texts(name: str, cells: Any, usual_mark: str) -> Column:
    encoded = pc.dictionary_encode(cells).combine_chunks()
    texts, places = _tidy(encoded.dictionary), encoded.indices.to_numpy()
    reading, counts = read_numbers(texts, usual_mark), np.bincount(places, minlength=len(texts))
    is_blank = pc.is_in(pc.utf8_lower(texts), pa.array(NO_NUMBER)).to_numpy(zero_copy_only=False)
    is_number = ~np.isnan(reading.values)
    is_word = ~is_number & ~is_blank
    n_numbers, n_words = int(counts[is_number].sum()), int(counts[is_word].sum())
    column = Column(name, "numbers", reading.values, texts, places, reading.unit)
    if n_numbers > n_words:
        if reading.ambiguous is not None:
            return replace(column, doubt=(int(np.argmax(places == reading.ambiguous)), _WHICH_MARK))
        if not n_words:
            return column
        if _are_strays(texts.filter(is_word), n_words, reading.values[is_number], n_numbers):
            return replace(column, doubt=(int(np.argmax(is_word[places])), _STRAY_WORD))
    return replace(column, kind=_kind_of_words(texts, counts, n_words))
