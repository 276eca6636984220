"""Users' files: reading them, pointing into them, and writing them whole or not at all.

Every input passes through `note_input`, which is how no command writes over one of its own.
"""

from __future__ import annotations

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import BinaryIO

MAX_FILE_BYTES = 256 << 20
_SHOWN_COLUMNS = 160
_RANKED_NAMES = 300  # above this many, only a shortlist is compared in full
_SHORTLIST = 8
_NAMES_KEPT = 1 << 13
_QUOTED_FILES = 16  # whose lines are kept, to be shown under diagnostics
_MOST_LINKS = 40  # that the system follows in one path
_OTHER_KINDS = (
    (b"BC\xc0\xde", "LLVM bitcode, not text; convert it with llvm-dis"),
    (b"\xde\xc0\x17\x0b", "LLVM bitcode, not text; convert it with llvm-dis"),
    (b"\x7fELF", "an ELF file, not text"),
    (b"!<arch>\n", "an archive of object files, not text"),
)


class Location:
    """A place in a file. Lines and columns count from 1; 0 is unknown."""

    def __init__(self, file: str = "", line: int = 0, column: int = 0, text: str = "") -> None:
        self.file = file
        self.line = line
        self.column = column
        self.text = text  # the source line; if empty, it is read from the file when shown

    def __str__(self) -> str:
        if not self.line:
            return self.file or "isaforge"
        return f"{self.file}:{self.line}:{max(self.column, 1)}"

    def source_line(self) -> str:
        if self.text or not self.line or not os.path.isfile(self.file):
            return self.text
        status = os.stat(self.file)
        lines = _lines(self.file, (status.st_ino, status.st_size, status.st_ctime_ns))
        return lines[self.line - 1] if self.line <= len(lines) else ""


@lru_cache(_QUOTED_FILES)
def _lines(path: str, version: tuple[int, ...]) -> list[str]:
    try:
        return read_text(path).split("\n")
    except InputError:
        return []


class Diagnostic:
    """One finding, shown as `file:line:col: error: cause` above its source line."""

    def __init__(self, where: Location, message: str, severity: str = "error") -> None:
        self.where = where
        self.message = message
        self.severity = severity

    def __str__(self) -> str:
        head = f"{self.where}: {self.severity}: {self.message}"
        line = "".join(c if c.isprintable() else " " for c in self.where.source_line()).rstrip()
        if not line:
            return head
        column = max(self.where.column, 1) - 1
        start = max(0, column - _SHOWN_COLUMNS // 2) if len(line) > _SHOWN_COLUMNS else 0
        return f"{head}\n{line[start : start + _SHOWN_COLUMNS]}\n{' ' * (column - start)}^"


class InputError(Exception):
    """A user's mistakes: all that were found, not only the first."""

    def __init__(self, diagnostics: list[Diagnostic]) -> None:
        super().__init__(diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


def error(where: Location, message: str) -> InputError:
    return InputError([Diagnostic(where, message)])


def suggest(word: str, known: Iterable[str]) -> str:
    """`; did you mean 'x'?` for the nearest known word, or nothing."""
    import difflib

    folded = {name.lower(): name for name in sorted(known)}
    word, names = word.lower()[:200], list(folded)
    if len(names) > _RANKED_NAMES:
        pairs = _letter_pairs(word)
        names.sort(key=lambda name: len(name) - 2 * len(pairs & _letter_pairs(name)))
        del names[_SHORTLIST:]
    near = difflib.get_close_matches(word, names, n=1)
    return f"; did you mean '{folded[near[0]]}'?" if near else ""


@lru_cache(_NAMES_KEPT)
def _letter_pairs(word: str) -> frozenset[str]:
    return frozenset(map(str.__add__, f" {word}", f"{word} "))


class _Output:
    """A file that exists, and that the running command means to replace."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.read_as: str | None = None

    def refusal(self) -> InputError:
        what = "an input" if self.read_as == self.path else f"the input '{self.read_as}'"
        return error(Location(self.path), f"the output would overwrite {what}; name another file")


_outputs: dict[tuple[int, int], _Output] = {}
_drafts: set[str] = set()


def _file_id(path: str) -> tuple[int, int] | None:
    """What all the names of one regular file have in common."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def _output_at(path: str) -> _Output | None:
    file = _file_id(path) if _outputs else None
    return None if file is None else _outputs.get(file)


@contextmanager
def writing_to(paths: list[str]) -> Iterator[None]:
    """Run a command that has these outputs. To read one of them, by any name, is an error."""
    global _outputs
    replaced = [path for path in paths if _descriptor(path) is None and not _is_special(path)]
    for number, path in enumerate(replaced):
        if os.path.realpath(path) in map(os.path.realpath, replaced[:number]):
            raise error(Location(path), "two outputs would go to this one file")
    outer = _outputs
    _outputs = {file: _Output(path) for path in paths if (file := _file_id(path))}
    try:
        yield
    finally:
        _outputs = outer


def note_input(path: str) -> None:
    """Say that a file is read, by isaforge or by a tool that it runs."""
    output = _output_at(path)
    if output is not None:
        output.read_as = path
        raise output.refusal()


def check_outputs() -> None:
    """Refuse again an output that is an input, after that error may have been caught."""
    for output in _outputs.values():
        if output.read_as is not None:
            raise output.refusal()


def read_bytes(path: str, limit: int = MAX_FILE_BYTES) -> bytes:
    note_input(path)
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            data = b"" if size > limit else file.read(size + 1 if size else limit + 1)
    except OSError as failure:
        raise error(Location(path), f"cannot read: {failure.strerror}") from None
    if max(size, len(data)) > limit:
        raise error(Location(path), f"the file is larger than the limit of {limit >> 20} MiB")
    return data


def read_text(path: str, limit: int = MAX_FILE_BYTES) -> str:
    """A UTF-8 file, without its byte-order mark and with `\\n` ending each line."""
    data = read_bytes(path, limit)
    for magic, kind in _OTHER_KINDS:
        if data.startswith(magic):
            raise error(Location(path), f"this is {kind}")
    try:
        text = data.decode()
    except UnicodeDecodeError as failure:
        line = data.count(b"\n", 0, failure.start) + 1
        raise error(Location(path, line, 1, " "), "not UTF-8 text; save it as UTF-8") from None
    return plain_text(text)


def plain_text(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _is_special(path: str) -> bool:
    """Whether this is a device or a pipe, which is written to and not replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


def _descriptor(path: str) -> int | None:
    """The open stream that a path such as /dev/stdout stands for."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None


def open_output(path: str) -> BinaryIO:
    """For what is written as it comes. A stream's name adds to the stream where it stands."""
    descriptor = _descriptor(path)
    if descriptor is None:
        return open(path, "wb")
    sys.stdout.flush()
    sys.stderr.flush()
    return open(descriptor, "wb", closefd=False)


def write_whole(path: str, data: bytes, executable: bool = False) -> None:
    """Replace a file in one step, so that no reader and no failure sees a part of it."""
    output = _output_at(path)
    if output is not None and output.read_as is not None:  # the command went on after the error
        raise output.refusal()
    try:
        if _descriptor(path) is not None or _is_special(path):
            with open_output(path) as file:
                file.write(data)
        else:
            _replace(os.path.realpath(path), data, executable)
    except BrokenPipeError:
        raise
    except OSError as failure:
        raise error(Location(path), f"cannot write: {failure.strerror}") from None


def _replace(path: str, data: bytes, executable: bool) -> None:
    # The draft's name is not made from the file's, which may be as long as a name can be.
    draft = os.path.join(os.path.dirname(path), f".isaforge-{os.urandom(6).hex()}.tmp")
    _drafts.add(draft)
    try:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(draft, flags, 0o777 if executable else 0o666), "wb") as file:
            file.write(data)
        if os.path.exists(path) and not executable:
            os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
        os.replace(draft, path)
    finally:
        _discard(draft)


def _discard(draft: str) -> None:
    if os.path.exists(draft):
        os.unlink(draft)
    _drafts.discard(draft)


def discard_drafts() -> None:
    """For a process that must end in the middle of `write_whole`."""
    for draft in list(_drafts):
        _discard(draft)
