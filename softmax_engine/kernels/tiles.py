"""Dense data as tiles: one vector holds one feature of LANES rows, and zero vectors are left out.

With rows in the lanes, no lane is wasted on padding however few the classes are.
"""

from typing import NamedTuple

import numpy as np

from softmax_engine.kernels.banks import (
    add_times_scalars,
    add_times_vectors,
    empty_bank,
    lane_sums,
    store_bank,
)
from softmax_engine.kernels.jit import helper
from softmax_engine.kernels.simd import (
    FULL_WIDTH,
    LANES,
    Width,
    load,
    prefetch,
    store,
    widen,
    zeros,
)
from softmax_engine.problem import Array

_VECTORS_AHEAD = 128
_BYTES_IN_CACHE = 256_000  # of data that several groups of classes read in turn


class Tiles(NamedTuple):
    values: Array  # (vector, lane)
    columns: Array  # (vector,): the column that each vector holds; column 0 is the ones
    starts: Array  # (tile,): each tile's first vector
    ends: Array
    visits: Array  # (block, column, i): the tiles of each block in which a column is non-zero
    n_visits: Array  # (block, column)


@helper
def forward(
    tiles: Tiles, first: int, last: int, weights: Array, group: Width, logits: Array
) -> None:
    """logits[tile, class] = weights[class] . x, for the tiles of one block."""
    values, columns, size = tiles.values, tiles.columns, len(group)
    like = zeros(logits, FULL_WIDTH)
    step = max(2, _BYTES_IN_CACHE // (weights.shape[1] * LANES * values.itemsize))
    for start in range(first, last, step):
        for g in range(len(weights)):
            group_at = g * weights.shape[1] * size
            for tile in range(start, min(start + step, last)):
                bank = empty_bank(like, group)
                for vector in range(tiles.starts[tile], tiles.ends[tile]):
                    prefetch(values, (vector + _VECTORS_AHEAD) * LANES)
                    x = load(values, vector * LANES, like)
                    at = group_at + columns[np.uintp(vector)] * size
                    bank = add_times_scalars(bank, x, weights, at)
                store_bank(logits, ((tile - first) * logits.shape[1] + g * size) * LANES, bank)


@helper
def backward(
    tiles: Tiles, first: int, last: int, errors: Array, group: Width, gradient: Array
) -> None:
    """gradient[class, column] += errors[:, class] . x[:, column], for the tiles of one block."""
    values, size, block = tiles.values, len(group), first // len(errors)
    visits, n_visits = tiles.visits[block], tiles.n_visits[block]
    like, n_columns = zeros(errors, FULL_WIDTH), len(n_visits)
    # Columns come in order, so each tile's next vector is always the one wanted.
    cursors = np.empty((len(gradient), last - first), np.intp)
    for g in range(len(gradient)):
        for tile in range(last - first):
            cursors[g, tile] = tiles.starts[first + tile] * LANES
    step = _BYTES_IN_CACHE // (len(errors) * LANES * values.itemsize)
    for start in range(0, n_columns, step):
        for g in range(len(gradient)):
            for column in range(np.uintp(start), np.uintp(min(start + step, n_columns))):
                if n_visits[column] == 0:
                    continue
                bank = empty_bank(like, group)
                for i in range(n_visits[column]):
                    tile = visits[column, np.uintp(i)]
                    at = cursors[g, tile]
                    cursors[g, tile] = at + LANES
                    if values.itemsize > 1:  # a block of floats may not have stayed in cache
                        prefetch(values, at + 4 * LANES)
                    errors_at = (tile * errors.shape[1] + g * size) * LANES
                    bank = add_times_vectors(bank, load(values, at, like), errors, errors_at)
                sums = widen(lane_sums(bank))
                at = (g * n_columns + np.intp(column)) * size
                store(gradient, at, load(gradient, at, sums) + sums)
