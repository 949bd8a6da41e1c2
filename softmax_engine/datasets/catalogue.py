"""Turns a choice of data into a data set."""

import importlib
import pkgutil
from functools import cache, lru_cache
from types import ModuleType

from softmax_engine.datasets import shipped
from softmax_engine.datasets.dataset import Dataset, Description
from softmax_engine.errors import InputError
from softmax_engine.settings import DataChoice, check_choice


@cache
def _shipped_modules() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(shipped.__path__)]
    names.sort(key=lambda name: name != DataChoice.source)  # the default comes first
    return {name: importlib.import_module(f"{shipped.__name__}.{name}") for name in names}


def shipped_descriptions() -> dict[str, Description]:
    return {name: module.DESCRIPTION for name, module in _shipped_modules().items()}


def describe(choice: DataChoice) -> Description:
    check_choice("data", choice.source, shipped_descriptions())
    description = shipped_descriptions()[choice.source]
    if unknown := set(choice.leave_out) - set(description.optional_columns):
        allowed = ", ".join(description.optional_columns) or "no column"
        message = f"can name {allowed} for {choice.source}, not {min(unknown)!r}"
        raise InputError(message, "leave_out")
    return description


@lru_cache(maxsize=3)
def load_dataset(choice: DataChoice) -> Dataset:
    describe(choice)
    dataset: Dataset = _shipped_modules()[choice.source].load(choice.leave_out)
    return dataset
