"""Finds the functions in a file that follow a known convention, and which ones each calls."""

import ast
import inspect
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from types import CodeType, FunctionType
from typing import Any

from softmax_engine.checking.reference.conventions import (
    CONVENTIONS,
    NAME_PATTERN,
    PARAMETERS,
    Convention,
)
from softmax_engine.checking.user_code.caller import Caller
from softmax_engine.checking.user_code.guard import Guard, is_users
from softmax_engine.checking.user_code.loader import LoadedFile

_ALIASES = {role: parameter.names.split() for role, parameter in PARAMETERS.items()}


@dataclass(frozen=True, eq=False)
class UserFunction:
    name: str
    callers: list[Caller]  # each way in which it might be meant, the likeliest first
    reach: list[FunctionType]  # itself, then all of the user's functions that it may call

    def calls(self, other: "UserFunction") -> bool:
        return other.reach[0] in self.reach[1:]


def _squashed(name: str) -> str:
    return name.replace("_", "").lower()


def _users_function(value: Any, guard: Guard) -> FunctionType | None:
    """Looks through decorators, Numba's included."""
    inner = inspect.unwrap(value) if callable(value) else None
    is_theirs = isinstance(inner, FunctionType) and is_users(inner.__code__.co_filename, guard.path)
    return inner if is_theirs else None


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _reach(function: FunctionType, guard: Guard) -> list[FunctionType]:
    found = [function]
    for caller in found:
        named = [caller.__globals__.get(name) for name in _names_in(caller.__code__)]
        methods = [m for value in named if isinstance(value, type) for m in vars(value).values()]
        for value in (*named, *methods, *inspect.getclosurevars(caller).nonlocals.values()):
            if (callee := _users_function(value, guard)) and callee not in found:
                found.append(callee)
    return found


def _assign_roles(function: FunctionType, convention: Convention) -> dict[str, str] | None:
    """Each parameter's role: by its name where that tells, and otherwise by its position."""
    everything = inspect.signature(function).parameters.values()
    parameters = [p for p in everything if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    free = {role.rstrip("?"): role.endswith("?") for role in convention.parameters.split()}
    roles, unnamed = {}, []
    for parameter in parameters:
        name = _squashed(parameter.name)
        if role := next((role for role in free if name in _ALIASES[role]), None):
            del free[role]
            if parameter.default is parameter.empty or not PARAMETERS[role].keeps_default:
                roles[parameter.name] = role
        elif parameter.default is parameter.empty:
            if name in _ALIASES["tau"] and len(name) > 1:  # never a penalty by another name
                return None
            unnamed.append(parameter.name)
    for role in [role for role in reversed(free) if free[role]]:
        if len(free) > len(unnamed):
            del free[role]
    if len(free) != len(unnamed):
        return None
    roles |= zip(unnamed, free, strict=True)
    return {p.name: roles[p.name] for p in parameters if p.name in roles}


def _bare_code(function: FunctionType) -> str:
    """Without decorators, comments and docstring."""
    try:
        node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, SyntaxError):
        return ""
    if isinstance(node, ast.FunctionDef):
        node.decorator_list = []
        node.body = node.body[bool(ast.get_docstring(node)) :]
    return ast.unparse(node)


def _written_as(name: str, function: FunctionType, guard: Guard) -> FunctionType:
    """The function behind a decorator that does not say what it wraps."""
    return next((f for f in _reach(function, guard) if f.__name__ == name), function)


def recognise(loaded: LoadedFile, guard: Guard) -> tuple[list[UserFunction], list[str]]:
    """The functions in the file's order, and a note on each that has only a known name."""
    functions, notes = [], []
    for name, value in list(loaded.namespace.items()):
        named = [
            c
            for c in CONVENTIONS
            if re.fullmatch(NAME_PATTERN.format(_squashed(c.name)), _squashed(name))
        ]
        function = _users_function(value, guard) if named else None
        if function is None:
            continue
        function = _written_as(name, function, guard)
        code = _bare_code(function)
        callers = [
            Caller(value, function, convention, layout, roles, guard)
            for convention in named
            if (roles := _assign_roles(function, convention))
            for layout in convention.layouts
            if re.search(layout.file_hint, loaded.source, re.DOTALL)
            and re.search(layout.function_hint, code, re.DOTALL)
        ]
        if callers:
            functions.append(UserFunction(name, callers, _reach(function, guard)))
        else:
            known = " or ".join(
                dict.fromkeys(
                    f"({', '.join(c.parameters.replace('?', '').split())})" for c in named
                )
            )
            notes.append(f"{name} was not checked, because its parameters are not {known}.")
    return functions, notes
