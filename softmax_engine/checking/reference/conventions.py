"""The signatures that the checker knows, as tables. To add a convention, add a row."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from softmax_engine.checking.reference.cases import Case
from softmax_engine.checking.reference.formulas import PENALTIES, Departure, Recipe, quantities
from softmax_engine.problem import Array

# What may stand around a known name, once its underscores are gone.
NAME_PATTERN = (
    r"(stable|safe|my)?{}"
    r"(v?\d+|naive|loops?|vec|vectori[sz]ed|fast|slow|numpy|np|matrix|multi|stable|rows|columns)*"
)


@dataclass(frozen=True)
class Parameter:
    names: str  # what people call it, in lower case and without underscores
    value: Callable[[Case], Any]
    keeps_default: bool = False


def _prediction(name: str) -> Callable[[Case], Array]:
    return lambda case: quantities(case, Recipe())[name]


def _scores(case: Case) -> Array:
    return np.asarray(case.X @ case.theta.T).astype(case.X.dtype)


_DATA = "x xs xtrain data features inputs rows"
_WEIGHTS = "theta thetas w weights params beta coef"
PARAMETERS = {
    "X": Parameter(_DATA, lambda case: case.X),
    "features": Parameter(_DATA, lambda case: case.X[:, 1:]),
    "y": Parameter("y ys ytrain labels targets target", lambda case: case.y),
    "theta": Parameter(_WEIGHTS, lambda case: case.theta),
    "W": Parameter(_WEIGHTS, lambda case: case.theta.T),
    "w": Parameter(_WEIGHTS, lambda case: case.theta[1:]),
    "b": Parameter("b bias intercept", lambda case: float(case.theta[0])),
    "l2": Parameter("l2 lam lamb lmbda lambd lambda lambdafactor reg penalty", lambda c: c.l2),
    "tau": Parameter("tau t temp temperature tempparameter", lambda case: case.tau),
    "alpha": Parameter("alpha lr eta learningrate stepsize", lambda case: case.alpha),
    "probs": Parameter("p probs probabilities", _prediction("probabilities")),
    "log_p": Parameter("logp logprobs", _prediction("log_probabilities")),
    "h": Parameter("h predictions", _prediction("hypothesis")),
    "scores": Parameter("x z scores logits", _scores),
    "axis": Parameter("axis dim", lambda case: -1, keeps_default=True),
}


@dataclass(frozen=True)
class Result:
    quantity: str
    view: Callable[[Array], Array] = lambda value: value  # a writable view of the quantity


RESULTS = {
    **{
        name: Result(name)
        for name in ("probabilities", "log_probabilities", "hypothesis", "cost", "gradient", "step")
    },
    "dW": Result("gradient", np.transpose),
    "dj_dw": Result("gradient", lambda gradient: gradient[1:]),
    "dj_db": Result("gradient", lambda gradient: gradient[0, ...]),
    "softmax": Result("probabilities", np.transpose),
}


@dataclass(frozen=True, eq=False)
class Layout:
    """One way to hand over the values. The function is judged in the first that suits it."""

    text: str = ""
    convert: dict[str, Callable[[Array], Any]] = field(default_factory=dict)  # by parameter
    restore: Callable[[Array], Array] = lambda result: result
    n_features: int | None = None
    row_by_row: bool = False
    also: "Layout | None" = None  # checked as well, if the function takes it
    # Some layouts would excuse a real fault (np.matrix makes * a product), so the author must
    # show that they mean them. These patterns search the file and the function's own code.
    file_hint: str = ""
    function_hint: str = ""


def _column(vector: Array) -> Array:
    return vector[:, None]


def _matrix_column(vector: Array) -> Array:
    return np.asmatrix(vector).T


_ARRAYS = Layout()
_LISTS = Layout("Works on Python lists.", dict.fromkeys(PARAMETERS, np.ndarray.tolist))
_ARRAYS_OR_LISTS = (replace(_LISTS, file_hint=r"\A(?!.*(import|from) numpy)"), _ARRAYS, _LISTS)
_OCTAVE_SHAPES = (
    _ARRAYS,
    Layout("Needs y and theta as columns, (m, 1).", {"y": _column, "theta": _column}),
    Layout("Needs y as a column, (m, 1).", {"y": _column}),
    Layout("Needs y as a column and theta as a row.", {"y": _column, "theta": np.atleast_2d}),
    Layout(
        "Needs np.matrix, with theta as a row.",
        {"X": np.asmatrix, "y": _matrix_column, "theta": np.asmatrix},
    ),
    Layout(
        "Needs np.matrix, with theta as a column.",
        {"X": np.asmatrix, "y": _matrix_column, "theta": _matrix_column},
        file_hint=r"(np|numpy)\.(as)?mat(rix)?\b",
    ),
    _LISTS,
)
_ONE_FEATURE = Layout(
    "Takes one feature: x is a vector and w a number.",
    {"features": np.ravel, "w": np.ndarray.item},
    n_features=1,
    # Either the data is not called X, or nothing in the file treats anything as a matrix.
    file_hint=r"def compute\w+\(\s*(?![\sX])"
    r"|\A(?!.*(dot\(| @ |\.T\b|shape\[1\]|, *\w+ *= *X\.shape|, *j\]|\]\[j\]))",
)
_ONE_OR_MANY = (_ARRAYS, _ONE_FEATURE, _LISTS)
_VECTOR = Layout("Checked on one vector at a time.", restore=np.squeeze, row_by_row=True)
# A sum over axis 0 is common in code meant for vectors. Any other axis means matrices.
_NO_AXIS = r"\A(?!.*(keepdims|axis=(?!None|0)|max\([^()]*axis=0))"
_SCORE_SHAPES = (
    Layout("Normalises each row of a matrix.", also=_VECTOR),
    replace(_VECTOR, function_hint=_NO_AXIS),
    Layout(
        "Normalises each column of a matrix.", {"scores": np.transpose}, np.transpose, also=_VECTOR
    ),
    replace(
        _VECTOR, text="Takes one list at a time.", convert=_LISTS.convert, function_hint=_NO_AXIS
    ),
    _LISTS,
)

_AS_IS = Departure("")
_FREE_BIAS = Departure("Leaves the bias unpenalised.", dials={"unpenalised": 0})
_BIAS = (_AS_IS, _FREE_BIAS)
_FREE_LAST = Departure(
    "Leaves the last row of W, the bias, unpenalised.", dials={"unpenalised": -1}
)
_WHOLE_OR_HALF = (
    Departure("The penalty is reg * sum(W**2).", PENALTIES, lambda case: 2),
    Departure("The penalty is 0.5 * reg * sum(W**2)."),
)
_OVER_M = Departure(
    "The penalty is lambda / (2m) * sum(w**2).", PENALTIES, lambda c: 1 / c.n_samples
)


@dataclass(frozen=True, eq=False)
class Convention:
    style: str
    model: str
    name: str  # matched whatever its case, underscores and version suffix
    parameters: str  # keys of PARAMETERS; a function may lack those that end in "?"
    returns: str  # keys of RESULTS
    layouts: tuple[Layout, ...] = _ARRAYS_OR_LISTS
    choices: tuple[tuple[Departure, ...], ...] = (_BIAS,)  # any one from each is legitimate
    may_overwrite: str = ""  # a parameter
    is_helper: bool = False  # checked, so that blame lands on it, but timed through its callers


_OURS, _MIT, _STANFORD, _NG = "softmax-engine", "MIT 6.86x", "Stanford CS231n", "Andrew Ng"
_CS231N_CHOICES = (_WHOLE_OR_HALF, (*_BIAS, _FREE_LAST))
_NG_CHOICES = ((_OVER_M,), (_FREE_BIAS,))

# fmt: off
CONVENTIONS = (
    Convention(_OURS, "linear", "hypothesis", "X theta", "hypothesis"),
    Convention(_OURS, "linear", "cost", "X y theta l2?", "cost"),
    Convention(_OURS, "linear", "gradient", "X y theta l2?", "gradient"),
    Convention(_OURS, "linear", "cost_and_gradient", "X y theta l2?", "cost gradient"),
    Convention(_OURS, "linear", "cost_from", "h y theta l2", "cost", is_helper=True),
    Convention(_OURS, "linear", "gradient_from", "h X y theta l2", "gradient", is_helper=True),

    Convention(_OURS, "softmax", "probabilities", "X theta tau?", "probabilities"),
    Convention(_OURS, "softmax", "cost", "X y theta l2? tau?", "cost"),
    Convention(_OURS, "softmax", "gradient", "X y theta l2? tau?", "gradient"),
    Convention(_OURS, "softmax", "cost_and_gradient", "X y theta l2? tau?", "cost gradient"),
    Convention(_OURS, "softmax", "log_probabilities", "X theta tau?", "log_probabilities",
               is_helper=True),
    Convention(_OURS, "softmax", "cost_from", "log_p y theta l2", "cost", is_helper=True),
    Convention(_OURS, "softmax", "gradient_from", "log_p X y theta l2 tau", "gradient",
               is_helper=True),

    Convention(_MIT, "softmax", "compute_probabilities", "X theta tau", "probabilities"),
    Convention(_MIT, "softmax", "compute_cost_function", "X y theta probs? l2 tau", "cost"),
    Convention(_MIT, "softmax", "run_gradient_descent_iteration", "X y theta probs? alpha l2 tau",
               "step", may_overwrite="theta"),

    Convention(_STANFORD, "softmax", "softmax_loss", "W X y l2", "cost dW",
               choices=_CS231N_CHOICES),

    Convention(_NG, "linear", "computeCost", "X y theta", "cost", _OCTAVE_SHAPES),
    Convention(_NG, "linear", "compute_cost", "features y w b l2?", "cost",
               _ONE_OR_MANY, _NG_CHOICES),
    Convention(_NG, "linear", "compute_gradient", "features y w b l2?", "dj_db dj_dw",
               _ONE_OR_MANY, _NG_CHOICES),
    Convention(_NG, "linear", "compute_gradient", "features y w b l2?", "dj_dw dj_db",
               _ONE_OR_MANY, _NG_CHOICES),

    Convention("plain softmax", "softmax", "softmax", "scores tau? axis?", "softmax",
               _SCORE_SHAPES),
)
# fmt: on
