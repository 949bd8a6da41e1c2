"""Keeps BLAS on one thread during a solver's own small products.

After each call BLAS's threads spin for a while, on the very cores that the next evaluation needs.
That made L-BFGS three times slower.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_n_holders = 0  # the limit is the whole process's, so only the last holder may lift it
_limit: Any = None


@cache
def blas_libraries() -> Any:
    import scipy.linalg  # noqa: F401 (SciPy brings a BLAS of its own, which must be found too)

    return ThreadpoolController().select(user_api="blas")


def _change_holders(change: int) -> None:
    global _n_holders, _limit
    with _lock:
        if _n_holders == 0:
            _limit = blas_libraries().limit(limits=1)
        _n_holders += change
        if _n_holders == 0:
            _limit.restore_original_limits()


@contextmanager
def one_thread(held: bool = True) -> Iterator[None]:
    """Hold the limit; or, with `held=False` inside such a block, let go of it for a while."""
    _change_holders(1 if held else -1)
    try:
        yield
    finally:
        _change_holders(-1 if held else 1)
