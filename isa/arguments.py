"""Check the arguments of the public functions, so that a mistake is named where it is made.

Each check takes the parameter's name and its value, and returns the value in its plain form.
"""

from __future__ import annotations

import io
import operator
import os
import reprlib
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from isa.source import Diagnostic, InputError, Location, plain_text, suggest

T = TypeVar("T")
Path = str | os.PathLike[str]


class ArgumentError(InputError, TypeError, ValueError):
    """An argument of the wrong type, out of range, or naming something that does not exist."""


class Names(dict[str, T]):
    """A dictionary whose keys users type: a missing one is an error that suggests the nearest."""

    def __init__(self, kind: str) -> None:
        self.kind = kind

    def __missing__(self, name: object) -> T:
        hint = suggest(name, self) if isinstance(name, str) else ""
        raise refusal(f"there is no {self.kind} called {reprlib.repr(name)}{hint}")


def refusal(message: str) -> ArgumentError:
    return ArgumentError([Diagnostic(Location(), message)])


def wrong(name: str, wanted: str, value: object) -> ArgumentError:
    plain = value is None or isinstance(value, (str, bytes, float))
    if isinstance(value, int):
        shown = str(value) if value.bit_length() <= 128 else f"one of {value.bit_length()} bits"
    else:
        shown = reprlib.repr(value) if plain else f"an object of type {type(value).__name__}"
    return refusal(f"`{name}` must be {wanted}, not {shown}")


def instance(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise wrong(name, f"of type {kind.__name__}", value)
    return value


def flag(name: str, value: object) -> bool:
    if not isinstance(value, int):
        raise wrong(name, "True or False", value)
    return bool(value)


def integer(name: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError:
        raise wrong(name, "an integer", value) from None


def count(name: str, value: object) -> int:
    number = integer(name, value)
    if number < 0:
        raise wrong(name, "0 or more", number)
    return number


def address(name: str, value: object, bits: int) -> int:
    number = integer(name, value)
    if not 0 <= number < 1 << bits:
        raise wrong(name, f"an address from 0 to {(1 << bits) - 1:#x}", number)
    return number


def choice(name: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise wrong(name, f"one of {', '.join(choices)}", value)
    return value


def text(name: str, value: object) -> str:
    """Source text, made what it would be if it had been read from a file."""
    source = instance(name, value, str)
    try:
        source.encode()
    except UnicodeEncodeError as failure:
        raise refusal(f"`{name}` has a lone surrogate at index {failure.start}") from None
    return plain_text(source)


def system_string(name: str, value: object) -> str:
    """A string that can be given to the operating system."""
    string = instance(name, value, str)
    try:
        if b"\0" not in os.fsencode(string):
            return string
    except UnicodeEncodeError:
        pass
    raise wrong(name, "free of null characters and lone surrogates", string)


def path(name: str, value: object) -> str:
    string = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(string, str):
        raise wrong(name, "a str or a Path", string)
    return system_string(name, string)


def each(name: str, values: object, check: Callable[[str, object], T]) -> list[T]:
    """A string or a file is refused: it would be taken for a list of its letters or lines."""
    if isinstance(values, (str, bytes, io.IOBase)) or not isinstance(values, Iterable):
        raise wrong(name, "a list", values)
    return [check(f"{name}[{index}]", value) for index, value in enumerate(values)]


def data(name: str, value: Any) -> bytes:
    """A number is refused: `bytes` would take it for a count of zeros."""
    try:
        if isinstance(value, Iterable) and not isinstance(value, io.IOBase):
            return bytes(value)
    except (TypeError, ValueError):
        pass
    raise wrong(name, "bytes", value)


def stream(name: str, value: Any, *, binary: bool, writing: bool) -> None:
    """Any object with a file's methods will do, unless it says that it is the wrong sort."""
    methods = ["read"] if not writing else ["write", "flush"] if binary else ["write"]
    usable = all(callable(getattr(value, method, None)) for method in methods)
    if isinstance(value, (io.TextIOBase, io.BufferedIOBase, io.RawIOBase)):
        usable = isinstance(value, io.TextIOBase) != binary and not value.closed
        if usable and type(value).__module__ == io.BytesIO.__module__:  # subclasses may not say
            usable = value.writable() if writing else value.readable()
    if not usable or isinstance(value, type):
        sort, use = "binary" if binary else "text", "writing" if writing else "reading"
        raise wrong(name, f"a {sort} stream that is open for {use}", value)
