"""Reads CSV and TSV: CleverCSV finds the separator, and Arrow splits the rows."""

import csv
import io
from itertools import islice
from pathlib import Path
from typing import Any

import chardet
import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from softmax_engine.datasets import limits
from softmax_engine.datasets.compression import blocks, first_bytes, open_bytes
from softmax_engine.datasets.progress import report_loading
from softmax_engine.datasets.reading.cells import Cells, Gatherer
from softmax_engine.datasets.reading.layout import ROWS_TO_JUDGE, find_layout, usual_width
from softmax_engine.errors import InputError
from softmax_engine.problem import Array
from softmax_engine.reporter import Reporter

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
_HEAD_BYTES, _BYTES_A_BATCH, _SNIFFED_CHARACTERS = 1 << 22, 1 << 24, 20_000
_NOT_TEXT = "it is not text in a known encoding. Save it as CSV UTF-8, xlsx or Parquet"


def _measure(path: Path, reporter: Reporter) -> tuple[int, int]:
    """Bytes and lines, counted first so that a file past a limit is never held in memory."""
    n_bytes = n_lines = 0
    for block, growth in blocks(path):
        reporter.raise_if_stopped()
        n_bytes += len(block)
        values = np.frombuffer(block, np.uint8)
        n_lines += int(np.count_nonzero(values == 10) or np.count_nonzero(values == 13))
        limits.check_shape(n_rows=int(n_lines * growth) - ROWS_TO_JUDGE)
    return n_bytes, n_lines + 1


def _first_lines(head: bytes, encoding: str) -> list[str]:
    text = io.TextIOWrapper(io.BytesIO(head), encoding, errors="replace")
    lines = [line.replace("\0", "") for line in islice(text, 10 * ROWS_TO_JUDGE)]
    if len(head) == _HEAD_BYTES and not text.read(1):
        lines.pop()  # cut short
        if not lines:
            raise InputError(
                f"its first row is longer than 4 MB. The limit is {limits.MOST_COLUMNS:,} columns"
            )
    return lines


def _find_separator(lines: list[str]) -> str:
    if lines and lines[0].strip("\n").removeprefix("sep=") in _SEPARATORS:  # Excel's own hint
        return lines[0].strip("\n")[-1]
    filled = [line for line in lines[:ROWS_TO_JUDGE] if line.strip()]
    if not filled:
        raise InputError("it is empty")
    longest = max(filled, key=len)
    sample = "".join(filled[: _SNIFFED_CHARACTERS // len(longest)])
    if len(longest) > _SNIFFED_CHARACTERS // 8:
        sample = longest[: _SNIFFED_CHARACTERS // 8]
    dialect = clevercsv.Detector().detect(sample, list(_SEPARATORS))
    if dialect is None or dialect.delimiter not in _SEPARATORS:
        raise InputError("found no commas, semicolons or tabs that divide its rows into columns")
    return str(dialect.delimiter)


def read_delimited(path: Path, reporter: Reporter) -> Cells:
    head = first_bytes(path, _HEAD_BYTES)
    found = chardet.detect(head, max_bytes=_HEAD_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise InputError(_NOT_TEXT)
    encoding = found.replace("ascii", "utf-8")  # only the start was looked at
    lines = _first_lines(head, encoding)
    separator = _find_separator(lines)
    reader = csv.reader(lines, delimiter=separator)
    try:
        judged = [(row, reader.line_num) for row in islice(reader, ROWS_TO_JUDGE)]
    except csv.Error as error:
        raise InputError(f"near row {reader.line_num}, a quote is never closed ({error})") from None
    rows = [row for row, _ in judged]
    width = usual_width(rows)
    limits.check_shape(n_columns=width)
    layout = find_layout(rows, width)
    if not any(any(row) for row in rows[layout.first_row :]) and len(rows) < ROWS_TO_JUDGE:
        raise InputError("it has no rows of data")
    skipped_lines = judged[layout.first_row - 1][1] if layout.first_row else 0
    try:
        columns, row_numbers = _read_rows(path, encoding, separator, width, skipped_lines, reporter)
    except (pa.ArrowInvalid, UnicodeError) as error:
        if isinstance(error, UnicodeError) or "UTF8" in str(error):
            raise InputError(_NOT_TEXT) from None
        raise
    _check_quotes(columns, row_numbers, separator)
    notes = [f"{encoding.upper()} text separated by {_SEPARATORS[separator]}", *layout.notes]
    decimal = "point" if separator == "," else ""
    return Cells(layout.names, columns, row_numbers, notes, layout.has_header, decimal)


def _read_rows(
    path: Path, encoding: str, separator: str, width: int, skipped_lines: int, reporter: Reporter
) -> tuple[list[Any], Array]:
    n_bytes, n_lines = _measure(path, reporter)
    limits.check_memory(1.5 * n_bytes, "reading it", "Use a part of its rows")
    passed_over: list[int] = []
    ragged: list[Any] = []

    def on_odd_row(row: Any) -> str:
        if row.text.strip(f' \t"\x1a{separator}') and not row.text.startswith("#"):
            ragged.append(row)
            return "error"
        passed_over.append(row.number)
        return "skip"

    names, gatherer = [str(at) for at in range(width)], Gatherer()
    options = (
        arrow_csv.ReadOptions(
            use_threads=False,  # or a ragged row's number is not known
            block_size=_BYTES_A_BATCH,
            skip_rows=skipped_lines,
            column_names=names,
            encoding=encoding,
        ),
        arrow_csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,  # they count in row numbers
            invalid_row_handler=on_odd_row,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    try:
        with open_bytes(path) as file, arrow_csv.open_csv(file, *options) as batches:
            for batch in batches:
                gatherer.add(batch.columns)
                activity = f"Reading {path.name}: {gatherer.n_rows:,} rows"
                report_loading(reporter, activity, 0.85 * gatherer.n_rows / n_lines)
    except pa.ArrowInvalid:
        if not ragged:
            raise
        row = ragged[0]
        raise InputError(
            f"row {row.number:,} has {row.actual_columns} cells where the others have {width}:"
            f" {row.text[:60]!r}"
        ) from None
    columns, places = gatherer.finish()
    numbers = skipped_lines + 1 + np.arange(gatherer.n_rows + len(passed_over))
    return columns, np.delete(numbers, np.array(passed_over, int) - skipped_lines - 1)[places]


def _check_quotes(columns: list[Any], row_numbers: Array, separator: str) -> None:
    """A quote that is never closed makes one cell of all the rows that follow it."""
    for column in columns:
        if not pa.types.is_string(column.type):
            continue
        breaks = pc.count_substring(pc.utf8_rtrim(column, "\r\n"), "\n").to_numpy()
        if breaks.any():
            separators = pc.count_substring(column, separator).to_numpy()
            is_rows = (breaks > (len(columns) < 4)) & (separators == breaks * (len(columns) - 1))
            if is_rows.any():
                row = row_numbers[is_rows.argmax()]
                raise InputError(f"row {row:,} opens a quote that swallows the rows after it")
