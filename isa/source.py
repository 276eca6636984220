"""Users' files: reading them, pointing into them, and writing them whole or not at all."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable

MAX_FILE_BYTES = 256 << 20
_SHOWN_COLUMNS = 160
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
        try:
            lines = read_text(self.file).split("\n")
        except InputError:
            return ""
        return lines[self.line - 1] if self.line <= len(lines) else ""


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
    near = difflib.get_close_matches(word.lower()[:200], folded, n=1)
    return f"; did you mean '{folded[near[0]]}'?" if near else ""


def read_bytes(path: str, limit: int = MAX_FILE_BYTES) -> bytes:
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
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as failure:
        line = data.count(b"\n", 0, failure.start) + 1
        raise error(Location(path, line, 1, " "), "not UTF-8 text; save it as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def write_whole(path: str, data: bytes, executable: bool = False) -> None:
    """Replace a file in one step, so that no reader and no failure sees a part of it."""
    real = os.path.realpath(path)
    draft = f"{real}.{os.urandom(6).hex()}.tmp"
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe
            with open(path, "wb") as file:
                file.write(data)
            return
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        with open(os.open(draft, flags, 0o777 if executable else 0o666), "wb") as file:
            file.write(data)
        if os.path.exists(real) and not executable:
            os.chmod(draft, stat.S_IMODE(os.stat(real).st_mode))
        os.replace(draft, real)
    except OSError as failure:
        raise error(Location(path), f"cannot write: {failure.strerror}") from None
    finally:
        if os.path.exists(draft):
            os.unlink(draft)
