"""Holds the arguments of the public API to their annotations, so that a wrong one is told in words."""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, ParamSpec, TypeVar, Union, get_args, get_origin, get_type_hints

from vidalign.errors import UsageError

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")

WORDS = {
    NoneType: "None",
    bool: "True or False",
    int: "a whole number",
    float: "a number",
    str: "text",
    Path: "a path",
    PathLike: "a path",
    Iterable: "a list of paths",
    tuple: "a tuple",
}


def checked(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    signature = inspect.signature(function)

    @wraps(function)
    def call(*positional: Arguments.args, **named: Arguments.kwargs) -> Returned:
        annotations = get_type_hints(function)
        for name, value in signature.bind(*positional, **named).arguments.items():
            if name in annotations:
                check_argument(name, value, annotations[name])
        return function(*positional, **named)

    return call


def check_fields(record: object) -> None:
    """For a frozen dataclass. Also turns numpy's scalars into Python's, which JSON can hold."""
    for name, annotation in get_type_hints(type(record)).items():
        value = getattr(record, name)
        kind = check_argument(name, value, annotation)
        if kind in (bool, int, float):
            object.__setattr__(record, name, kind(value))


def check_argument(name: str, value: object, annotation: Any) -> type:
    """Which of the annotation's types the value is."""
    choices = get_args(annotation) if get_origin(annotation) in (Union, UnionType) else (annotation,)
    kinds = [get_origin(choice) or choice for choice in choices]
    for kind in kinds:
        if _is(value, kind):
            return kind
    wanted = " or ".join(WORDS.get(kind, f"a {kind.__name__}") for kind in kinds)
    raise UsageError(f"{name} must be {wanted}, not {type(value).__name__} {value!r:.60}")


def _is(value: object, kind: type) -> bool:
    if kind is bool:
        return getattr(value, "shape", ()) == () and value in (True, False)
    if kind is int or kind is float:
        return isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)
    if kind is Path:
        return isinstance(value, str | PathLike)
    if kind is tuple:
        return isinstance(value, tuple | list)
    return isinstance(value, kind)
