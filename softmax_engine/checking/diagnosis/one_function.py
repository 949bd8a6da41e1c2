"""Decides whether one function is right and, if it is not, why."""

from dataclasses import dataclass, field, replace
from itertools import product

from softmax_engine.checking.diagnosis.evidence import Departures, Evidence, finding_for
from softmax_engine.checking.diagnosis.hazards import (
    forbidden_writes,
    hard_cases,
    inconstancy,
    overwriting,
)
from softmax_engine.checking.diagnosis.repairs import find_repair
from softmax_engine.checking.reference import mistakes
from softmax_engine.checking.reference.cases import ORDINARY
from softmax_engine.checking.reference.formulas import PENALTIES, Recipe, recipe_with
from softmax_engine.checking.report import Finding
from softmax_engine.checking.user_code.caller import Caller
from softmax_engine.checking.user_code.functions import UserFunction
from softmax_engine.checking.user_code.guard import Failure


@dataclass(frozen=True, eq=False)
class Judgement:
    caller: Caller
    recipe: Recipe = field(default_factory=Recipe)  # with the conventions that it follows
    conventions: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    is_usable: bool = False  # right on ordinary input, so worth timing
    failure: Failure | None = None  # on ordinary input
    excuse: str = ""  # why it was not judged
    is_let_down: bool = False  # it would be right if the functions that it calls were

    @property
    def is_right(self) -> bool:
        return not self.findings and not self.excuse


def _choose(function: UserFunction) -> tuple[Evidence, Departures | None]:
    """The reading under which the function is right or, failing that, makes the most sense."""
    readings = [Evidence(caller) for caller in function.callers]
    for reading in readings:
        if (style := reading.legitimate_style()) is not None:
            return reading, style

    def sense(reading: Evidence) -> tuple[bool, ...]:
        trial = reading.trial()
        expected = reading.caller.expected(trial.case, Recipe())
        has_sizes = [got.size for got in trial.results] == [value.size for value in expected]
        fits = any(not reading.first_miss(recipe_with(s), ORDINARY[:1]) for s in reading.styles())
        is_arrays = not reading.caller.layout.convert
        return (
            fits,
            reading.explain(1) is not None,
            has_sizes and is_arrays,
            bool(trial.results),
            is_arrays,
        )

    return max(readings, key=sense), None


def judge(function: UserFunction) -> Judgement:
    evidence, style = _choose(function)
    caller = evidence.caller
    if finding := inconstancy(function.name, evidence):
        return Judgement(caller, findings=(finding,))
    if style is None:
        return _diagnose(function, evidence)
    recipe, trial = recipe_with(style), evidence.trial()
    findings = [
        *overwriting(function.name, evidence),
        *hard_cases(function.name, evidence, recipe),
    ]
    if caller.layout.also and not findings:
        other = Evidence(replace(caller, layout=caller.layout.also))
        if not other.first_miss(recipe):
            findings += [
                *overwriting(function.name, other),
                *hard_cases(function.name, other, recipe),
            ]
    named = [caller.layout.text, *(departure.text for departure in style)]
    named += [f"Updates {name} in place." for name in trial.overwritten if not findings]
    if not caller.gives("cost") and len(caller.returns) > 1:
        named.append(f"Returns ({', '.join(caller.returns)}).")
    is_usable = not forbidden_writes(caller, trial) or caller.takes("scores")
    return Judgement(caller, recipe, tuple(filter(None, named)), tuple(findings), is_usable)


def _diagnose(function: UserFunction, evidence: Evidence) -> Judgement:
    caller, failure = evidence.caller, evidence.trial().outcome.failure
    if failure and isinstance(failure.error, NotImplementedError):
        return Judgement(caller, excuse="It is not written yet: it raises NotImplementedError.")
    if any(map(_is_logistic, function.callers)):
        return Judgement(caller, excuse="It computes logistic regression, which is not checked.")

    # A search makes many calls, which is only worthwhile after wrong numbers or shapes.
    is_numerical = not failure or isinstance(failure.error, ValueError | IndexError | TypeError)
    cause, line, explanation = "", None, evidence.explain(1)
    if not explanation and is_numerical:
        cause, line = _cause_by_experiment(function, caller)
    if not explanation and not cause:
        explanation = evidence.explain(2)
    if explanation:
        style, made = explanation
        cause = "; and ".join(mistake.text for mistake in made)
        penalties = {term for mistake in made for term in mistake.terms} & {*PENALTIES}
        if len(penalties) == 1 and caller.gives("cost") and caller.gives("gradient"):
            cause = f"{mistakes.INCONSISTENT}: {cause}"
    else:
        style = max(
            evidence.styles(), key=lambda s: not evidence.first_miss(recipe_with(s), ORDINARY[:1])
        )
    recipe = recipe_with(style)
    finding = finding_for(
        function.name, evidence, recipe, evidence.first_miss(recipe) or ORDINARY[0], cause
    )
    findings = (replace(finding, line=line or finding.line), *overwriting(function.name, evidence))
    return Judgement(caller, recipe, findings=findings, failure=failure)


def _is_logistic(caller: Caller) -> bool:
    """The next week of Ng's course reuses the signatures for another model."""
    if caller.convention.model != "linear":
        return False
    case = caller.case(ORDINARY[0])
    trial = caller.try_on(replace(case, l2=0.0, y=(case.y > 0).astype(float)))
    return caller.agrees(trial, Recipe(is_logistic=True), ORDINARY[0].tolerance)


def _cause_by_experiment(function: UserFunction, caller: Caller) -> tuple[str, int | None]:
    """Change the labels or the code, and see whether that makes the function right."""
    backwards = replace(caller.convention, returns=" ".join(reversed(caller.returns)))
    swapped = Evidence(replace(caller, convention=backwards))
    if len(caller.returns) > 1 and swapped.legitimate_style() is not None:
        return f"the results are in the wrong order. Return {', '.join(caller.returns)}", None
    if caller.convention.model == "softmax" and caller.takes("y"):
        for shift, style in product((1, -1), Evidence(caller).styles()):
            given = (caller.case(probe) for probe in ORDINARY)
            trials = (replace(caller.try_on(replace(c, y=c.y + shift)), case=c) for c in given)
            if all(
                caller.agrees(trial, recipe_with(style), ORDINARY[0].tolerance) for trial in trials
            ):
                return mistakes.LABELS_OFF, None
    readings = dict.fromkeys([caller, *(c for c in function.callers if not c.layout.convert)])
    repair = find_repair(
        function.reach, lambda: any(Evidence(c).legitimate_style() is not None for c in readings)
    )
    if repair is None:
        return "", None
    is_here = repair.function.__code__.co_filename == str(caller.guard.path)
    inside = "" if repair.function is caller.function else f"in {repair.function.__name__}, "
    return inside + repair.cause, repair.line if is_here else None
