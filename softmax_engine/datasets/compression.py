"""Opens a file that may be gzipped, and refuses one that would unpack past the limit."""

import gzip
import io
from collections.abc import Iterator
from pathlib import Path

from softmax_engine.datasets import limits

_GZIP_TAG = b"\x1f\x8b"
_BYTES_A_BLOCK = 1 << 23
_UNPACKED = " after decompression"


def _is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == _GZIP_TAG


def open_bytes(path: Path) -> io.BufferedIOBase:
    return gzip.open(path) if _is_gzipped(path) else path.open("rb")


def first_bytes(path: Path, count: int) -> bytes:
    with open_bytes(path) as file:
        return file.read(count)


def blocks(path: Path) -> Iterator[tuple[bytes, float]]:
    """The unpacked content, each block with the least ratio of the whole to what is read.

    Unpacking all the way to a limit takes seconds, and the rate so far tells sooner.
    """
    size, unpacked = path.stat().st_size, 0
    with path.open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if _is_gzipped(path) else raw
        while block := file.read(_BYTES_A_BLOCK):
            unpacked += len(block)
            can_project = file is not raw and unpacked > 8 * _BYTES_A_BLOCK
            growth = max(1.0, size / raw.tell() / 1.1) if can_project else 1.0
            limits.check_bytes(unpacked * growth, _UNPACKED)
            yield block, growth
