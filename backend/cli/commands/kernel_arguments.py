"""The spelling of a kernel's arguments on the command line, and of its buffers afterwards."""

from __future__ import annotations

import ctypes
import itertools
import re
import struct
from collections.abc import Iterator
from typing import Final

from isa.model import Target
from isa.sim.lanes.launch import Local
from isa.source import Location, error, read_bytes, suggest

MAX_BUFFER: Final = 1 << 28  # bytes
_CODES: Final = {
    "i8": "b", "u8": "B", "i16": "h", "u16": "H", "i32": "i", "u32": "I", "i64": "q", "u64": "Q",
    "f16": "e", "f32": "f", "f64": "d",
}  # fmt: skip
_WORDS: Final = {1: ctypes.c_uint8, 2: ctypes.c_uint16, 4: ctypes.c_uint32, 8: ctypes.c_uint64}
_TYPED: Final = re.compile(r"(?!inf|nan)([a-z]\w*)(?:\[(\d{0,12})\])?(?:=(.*))?", re.DOTALL)
_FORMS: Final = "write a number, TYPE=N, TYPE[COUNT], TYPE[]=1,2,5..9, TYPE[]=@FILE or local[BYTES]"


class Buffer(bytearray):
    """Elements of one type. `str` lists them."""

    def __init__(self, layout: str, data: bytes) -> None:
        super().__init__(data)
        self.layout = layout  # of one element, for `struct`

    def __str__(self) -> str:
        values = struct.iter_unpack(self.layout, self)
        return " ".join(_shown(self.layout, value) for (value,) in values)


def _shown(layout: str, value: float) -> str:
    """A float with the fewest digits that give it back."""
    if isinstance(value, int):
        return str(value)
    for digits in range(1, 17):
        short = float(f"{value:.{digits}g}")
        try:
            if struct.pack(layout, short) == struct.pack(layout, value):
                return repr(short)
        except OverflowError:
            continue
    return repr(value)


def kernel_argument(target: Target, text: str) -> object:
    """What `isa.launch` takes for one `--arg`."""
    try:
        return _argument(">" if target.big_endian else "<", text.strip())
    except (ValueError, OverflowError, struct.error) as failure:
        raise error(Location(), f"--arg {text[:60]}: {failure}") from None


def _argument(order: str, text: str) -> object:
    found = _TYPED.fullmatch(text)
    if found is None:
        return _number(text)
    kind, count, contents = found.groups()
    if kind == "local" and count and contents is None:
        return Local(int(count))
    if kind not in _CODES or (not count and not contents):
        raise ValueError(_FORMS + ("" if kind in _CODES else suggest(kind, _CODES)))
    layout = order + _CODES[kind]
    size = struct.calcsize(layout)
    if count is None:
        return _WORDS[size].from_buffer_copy(struct.pack(_CODES[kind], _number(contents)))
    if int(count or 0) * size > MAX_BUFFER:
        raise ValueError(f"this passes the limit of {MAX_BUFFER >> 20} MiB")
    if contents and contents.startswith("@"):
        data = read_bytes(contents[1:], MAX_BUFFER)
        if len(data) % size:
            raise ValueError(f"the file's {len(data)} bytes are not whole elements of {size}")
    else:
        values = _numbers(contents or "0", MAX_BUFFER // size)
        data = b"".join(struct.pack(layout, value) for value in values)
    wanted = int(count) * size if count else len(data)
    if len(data) > wanted and contents or (wanted and not data):
        raise ValueError(f"{len(data) // size} values for {count} elements")
    return Buffer(layout, (data * (wanted // max(len(data), 1) + 1))[:wanted])


def _number(text: str) -> float:
    try:
        return int(text, 10) if text.strip().lstrip("+-").isdecimal() else int(text, 0)
    except ValueError:
        try:
            return float(text)
        except ValueError:
            raise ValueError(f"'{text[:40]}' is not a number; {_FORMS}") from None


def _numbers(text: str, most: int) -> Iterator[float]:
    spans: list[range | list[float]] = []
    for item in text.split(","):
        first, dots, last = item.partition("..")
        low, high = _number(first), _number(last if dots else first)
        if dots and not (isinstance(low, int) and isinstance(high, int) and low <= high):
            raise ValueError("a range runs upwards, from one integer to another")
        spans.append(range(int(low), int(high) + 1) if dots else [low])
    if sum(map(len, spans)) > most:
        raise ValueError(f"this passes the limit of {MAX_BUFFER >> 20} MiB")
    return itertools.chain(*spans)
