"""Reads IDX, the format of MNIST's files."""

import gzip
from pathlib import Path

import numpy as np

from softmax_engine.problem import Array


def read_idx(path: Path) -> Array:
    """A gzipped file of bytes: a four-byte tag, each dimension's length, then the values."""
    content = gzip.decompress(path.read_bytes())
    shape = np.frombuffer(content, ">u4", count=content[3], offset=4)
    return np.frombuffer(content, np.uint8, offset=4 + shape.nbytes).reshape(shape)
