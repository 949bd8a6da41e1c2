"""Opens a file that may be gzipped, and refuses one that would unpack past the limit."""

import gzip
import io
import math
from collections.abc import Iterator
from pathlib import Path

from softmax_engine.datasets import limits

_GZIP_TAG = b"\x1f\x8b"
_BYTES_A_BLOCK = 1 << 23
_BYTES_BEFORE_PROJECTING = 1 << 26


def _is_gzipped(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == _GZIP_TAG


def open_bytes(path: Path) -> io.BufferedIOBase:
    return gzip.open(path) if _is_gzipped(path) else path.open("rb")


def first_bytes(path: Path, count: int) -> bytes:
    with open_bytes(path) as file:
        return file.read(count)


def _whole_size(path: Path, projected: float) -> float:
    """A gzip file ends with its size, but not if it is over 4 GB, in several parts or cut short."""
    with path.open("rb") as file:
        file.seek(-4, io.SEEK_END)
        declared = int.from_bytes(file.read(), "little")
    return declared if math.isclose(declared, projected, rel_tol=0.2) else projected


def blocks(path: Path) -> Iterator[tuple[bytes, float]]:
    """The unpacked content, each block with the expected ratio of the whole to what is read.

    Unpacking all the way to a limit takes seconds, and the rate so far tells sooner.
    """
    size, unpacked = path.stat().st_size, 0
    with path.open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if _is_gzipped(path) else raw
        while block := file.read(_BYTES_A_BLOCK):
            unpacked += len(block)
            whole: float = unpacked
            if file is not raw and unpacked > _BYTES_BEFORE_PROJECTING:
                whole = max(unpacked, _whole_size(path, unpacked * size / raw.tell()))
            limits.check_bytes(whole, " after decompression")
            yield block, whole / unpacked
