"""Softmax and linear regression on a ladder of implementations, from Python loops upwards."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from softmax_engine.estimators import LinearRegression, SoftmaxRegression

__all__ = ["LinearRegression", "SoftmaxRegression"]


def __getattr__(name: str) -> Any:
    # scikit-learn takes a second to import, which the command line and the worker never need.
    if name in __all__:
        from softmax_engine import estimators

        return getattr(estimators, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
