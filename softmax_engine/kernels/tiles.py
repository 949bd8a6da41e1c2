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
    for g in range(len(weights)):
        group_weights = weights[g]
        for tile in range(first, last):
            bank = empty_bank(like, group)
            for vector in range(tiles.starts[tile], tiles.ends[tile]):
                prefetch(values, (vector + _VECTORS_AHEAD) * LANES)
                x = load(values, vector * LANES, like)
                bank = add_times_scalars(bank, x, group_weights, columns[np.uintp(vector)] * size)
            store_bank(logits, ((tile - first) * logits.shape[1] + g * size) * LANES, bank)


@helper
def backward(
    tiles: Tiles, first: int, last: int, errors: Array, group: Width, gradient: Array
) -> None:
    """gradient[class, column] += errors[:, class] . x[:, column], for the tiles of one block."""
    values, size, block = tiles.values, len(group), first // len(errors)
    visits, n_visits = tiles.visits[block], tiles.n_visits[block]
    like = zeros(errors, FULL_WIDTH)
    for g in range(len(gradient)):
        # Columns come in order, so a tile's next vector is always the one wanted.
        cursors = tiles.starts[first:last] * LANES
        for column in range(len(n_visits)):
            if n_visits[column] == 0:
                continue
            bank = empty_bank(like, group)
            for i in range(n_visits[column]):
                tile = visits[np.uintp(column), np.uintp(i)]
                x = load(values, cursors[tile], like)
                if values.itemsize > 1:  # a block of floats may not have stayed in cache
                    prefetch(values, cursors[tile] + 4 * LANES)
                cursors[tile] += LANES
                at = (tile * errors.shape[1] + g * size) * LANES
                bank = add_times_vectors(bank, x, errors, at)
            sums = widen(lane_sums(bank))
            at = (g * len(n_visits) + column) * size
            store(gradient, at, load(gradient, at, sums) + sums)
