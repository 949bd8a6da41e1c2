"""Reads numbers as people write them: 1,234.5, 1.234,5, (12), 12 kg."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from softmax_engine.datasets.reading.header import CURRENCY
from softmax_engine.problem import Array


def _pattern(decimal: str, grouping: str) -> str:
    in_thousands = rf"[1-9]\d{{0,2}}([{grouping} ']\d{{3}})+"
    in_lakhs = rf"[1-9]\d?([{grouping}]\d\d)+[{grouping}]\d{{3}}"
    whole = rf"(\d+|{in_thousands}|{in_lakhs})"
    return rf"(?i)^[-+]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[-+]?\d+)?|inf|infinity)$"


_MARKS = {"point": (".", ","), "comma": (",", ".")}  # decimal, grouping
_PATTERNS = {name: _pattern(*marks) for name, marks in _MARKS.items()}
_RESPELLINGS = (
    ("[−–]", "-"),
    ("’", "'"),
    ("∞", "inf"),
    (rf"^([-+(]?){CURRENCY} ?| ?(%|{CURRENCY})$", r"\1"),
    (r"^\((.+)\)$", r"-\1"),
    (r"^([\d., ]+)-$", r"-\1"),
)
_UNIT_AFTER = r"^[-+]?[\d.,' ]*\d ?(?P<unit>[\pL°][^\d]{0,11}[23]?)$"
_SIGN_BEFORE = r"^-?(?P<unit>[^[:ascii:]]) ?\d[\d.,' ]*$"  # Ø12, or £12 in the wrong encoding
_MOST_SLIPS = 2
_FEWEST_VALUES_WITH_A_UNIT = 5  # fewer may be names such as 1st and 2nd


@dataclass(frozen=True, eq=False)
class Reading:
    values: Array  # NaN for what is not a number
    unit: str
    ambiguous: int | None  # the place of a text that could be either of two numbers


def matching(texts: Any, pattern: str) -> Array:
    return np.asarray(pc.match_substring_regex(texts, pattern).to_numpy(zero_copy_only=False))


def evident_mark(texts: Any) -> str:
    """The decimal mark under which more of the texts are numbers, if there is one."""
    by_comma, by_point = matching(texts, _PATTERNS["comma"]), matching(texts, _PATTERNS["point"])
    lead = int(by_comma.sum()) - int(by_point.sum())
    # A slip of the finger must not turn every 1.234 beside it into a thousand.
    n_either = (by_comma & by_point & matching(texts, "[.,]")).sum()
    if abs(lead) <= min(_MOST_SLIPS, n_either / 5):
        return ""
    return "comma" if lead > 0 else "point"


def _shared_unit(texts: Any, pattern: str) -> str:
    """The one that most of the texts have, if any."""
    units = pc.struct_field(pc.extract_regex(texts, pattern), "unit").drop_null()
    if len(units) < _FEWEST_VALUES_WITH_A_UNIT:
        return ""
    unit, count = Counter(units.to_pylist()).most_common(1)[0]
    return str(unit) if 2 * count > len(texts) and count >= _FEWEST_VALUES_WITH_A_UNIT else ""


def _without_unit(texts: Any) -> tuple[Any, str]:
    if unit := _shared_unit(texts, _UNIT_AFTER):
        return pc.replace_substring_regex(texts, rf" ?{re.escape(unit)}$", ""), unit
    if sign := _shared_unit(texts, _SIGN_BEFORE):
        return pc.replace_substring_regex(texts, rf"^(-?){sign} ?", r"\1"), ""
    return texts, ""


def read_numbers(texts: Any, usual_mark: str) -> Reading:
    """A column's own spellings decide its decimal mark; failing that, the file's usual one."""
    for pattern, replacement in _RESPELLINGS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    texts, unit = _without_unit(texts)
    mark = evident_mark(texts) or usual_mark
    decimal, grouping = _MARKS[mark or "point"]
    is_number = matching(texts, _PATTERNS[mark or "point"])
    bare = pc.replace_substring_regex(texts.filter(is_number), f"[{grouping} '+]", "")
    values = np.full(len(texts), np.nan)
    values[is_number] = pc.replace_substring(bare, decimal, ".").cast(pa.float64()).to_numpy()
    has_comma = is_number & matching(texts, ",")
    return Reading(values, unit, int(has_comma.argmax()) if not mark and has_comma.any() else None)
