"""Read back the files of `isa.binary.formats` that hold a memory's contents and nothing else."""

from __future__ import annotations

import os
import re
from typing import Final

from isa.binary.formats import MAX_FLAT, word_cells
from isa.binary.image import Segment
from isa.model import Target
from isa.model.spaces import noun, pack, unpack
from isa.source import InputError, Location, error

RAW_FORMATS: Final = ("bin", "ihex", "memh", "mif", "logisim")

_EXTENSIONS: Final = {
    **dict.fromkeys((".bin", ".rom", ".img", ".raw"), "bin"),
    **dict.fromkeys((".memh", ".mem", ".hex"), "memh"),
    **{f".{name}": name for name in ("ihex", "mif", "logisim")},
}
_OPENINGS: Final = {
    "ihex": rb":[0-9a-f]{10,}\s",
    "logisim": rb"v2\.0 raw\s",
    "mif": rb"(--.*\s+)*(width|depth)\s*=\s*\d+\s*;",
}
_COMMENTS: Final = {"memh": r"//.*|/\*(?s:.*?)\*/", "mif": r"--.*|%[^%]*%", "logisim": r"#.*"}
_RADIXES: Final = {"hex": 16, "bin": 2, "oct": 8, "dec": 10, "uns": 10}
_DATA, _END, _SEGMENT, _START_SEGMENT, _PAGE, _START = range(6)  # kinds of Intel HEX record


def format_of(path: str, data: bytes) -> str:
    """What a file's name or its first line says that it is; empty if neither does."""
    named = _EXTENSIONS.get(os.path.splitext(path)[1].lower(), "")
    opening = data[:4096].removeprefix(b"\xef\xbb\xbf").lstrip()
    shown = [name for name, start in _OPENINGS.items() if re.match(start, opening, re.I)]
    return shown[0] if shown else named


def read_raw(
    target: Target, data: bytes, path: str, format: str, width: int | None, load_address: int
) -> list[Segment]:
    """`width` and `load_address` mean what they did when the file was written. It fills the
    space that holds code."""
    reader = _Reader(target, path, word_cells(target, target.code, format, width), load_address)
    if format == "bin":
        reader.check_cells(data)
        reader.put(0, data)
    else:
        text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
        if format in _COMMENTS:
            text = re.sub(_COMMENTS[format], lambda it: " " + "\n" * it[0].count("\n"), text)
        if format == "ihex":
            reader.intel_hex(text)
        elif format == "mif":
            reader.mif(text, width is not None)
        else:
            reader.words(text, format == "logisim")
    return reader.segments()


class _Reader:
    def __init__(self, target: Target, path: str, size: int, load_address: int) -> None:
        self.target = target
        self.path = path
        self.space = target.code
        self.size = size  # of a word, in cells
        self.load_address = load_address
        self.line = 0
        self.total = 0
        self.chunks: list[tuple[int, bytearray]] = []

    def fault(self, message: str) -> InputError:
        return error(Location(self.path, self.line), message)

    @property
    def bits(self) -> int:
        return self.size * self.space.unit

    def check_cells(self, data: bytes) -> None:
        space, big = self.space, self.target.big_endian
        cell = space.cell_bytes
        if len(data) % cell:
            raise self.fault(f"{len(data)} bytes are not whole cells of {cell} bytes")
        for at in range(0, len(data), cell) if space.unit % 8 else ():
            if (
                pack(space, unpack(space, data[at : at + cell], big), 1, big)
                != data[at : at + cell]
            ):
                raise self.fault(f"the cell at byte {at} has more than {space.unit} bits")

    def put(self, index: int, data: bytes, count: int = 1) -> None:
        """Store some cells, `count` times over, from the word with this index."""
        cell, bits = self.space.cell_bytes, self.space.address
        address, length = self.load_address + index * self.size, len(data) * count // cell
        if address + length > 1 << bits:
            space = f"the {bits}-bit address space"
            raise self.fault(f"{length} {noun(self.space)}s at {address:#x} overrun {space}")
        self.total += length * cell
        if self.total > MAX_FLAT:
            raise self.fault(f"the image passes the limit of {MAX_FLAT >> 20} MiB")
        if self.chunks and self.chunks[-1][0] + len(self.chunks[-1][1]) // cell == address:
            self.chunks[-1][1].extend(data * count)
        elif length:
            self.chunks.append((address, bytearray(data * count)))

    def number(self, text: str, radix: int) -> int:
        try:
            if re.fullmatch(r"[0-9a-fA-F][0-9a-fA-F_]*", text):
                return int(text.replace("_", ""), radix)
        except ValueError:
            pass
        raise self.fault(f"expected a number in base {radix}, not {text[:40]!r}")

    def word(self, text: str, radix: int) -> bytes:
        value = self.number(text, radix)
        if value >> self.bits:
            raise self.fault(f"'{text[:40]}' has over {self.bits} bits; give --memory-width")
        return pack(self.space, value, self.size, self.target.big_endian)

    def words(self, text: str, is_logisim: bool) -> None:
        if is_logisim:
            text, headed = re.subn(r"\A(\s*)v2\.0 raw\b", r"\1", text, flags=re.I)
            if not headed:
                raise self.fault("a file for Logisim starts with 'v2.0 raw'")
        index = 0
        for number, line in enumerate(text.split("\n")):
            self.line = number + 1
            for item in line.split():
                if item[0] == "@" and not is_logisim:
                    index = self.number(item[1:], 16)
                    continue
                times, _, value = item.rpartition("*") if is_logisim else ("", "", item)
                count = self.number(times, 10) if times else 1
                if not is_logisim and len(value.replace("_", "")) < self.bits // 4 and not index:
                    self._check_width(text)
                self.put(index, self.word(value, 16), count)
                index += count

    def _check_width(self, text: str) -> None:
        """Words that all have the same digits, and leading zeros, show their own width."""
        items = [item for item in text.replace("_", "").split() if item[0] != "@"]
        digits = len(items[0])
        if 4 * digits % self.space.unit == 0 and all(len(item) == digits for item in items):
            if any(item[0] == "0" for item in items):
                given = f"the words have {4 * digits} bits, not {self.bits}"
                raise self.fault(f"{given}; give --memory-width {4 * digits}")

    def mif(self, text: str, width_is_given: bool) -> None:
        whole = re.fullmatch(r"(.*?)\bcontent\s+begin\b(.*)\bend\s*;\s*", text, re.I | re.S)
        if whole is None:
            raise self.fault("expected 'CONTENT BEGIN', the words, and 'END;'")
        keys = {"address_radix": "hex", "data_radix": "hex", "width": "", "depth": ""}
        for setting in filter(str.strip, whole[1].lower().split(";")):
            key, _, value = (part.strip() for part in setting.partition("="))
            if key not in keys or (key.endswith("radix") and value not in _RADIXES):
                raise self.fault(f"unknown setting {setting.strip()[:40]!r}")
            keys[key] = value
        width = self.number(keys["width"], 10)
        if width_is_given and width != self.bits:
            raise self.fault(f"its words have {width} bits, not {self.bits}")
        self.size = word_cells(self.target, self.space, "mif", width)
        line = whole[1].count("\n") + 1
        for entry in whole[2].split(";"):
            self.line = line + entry[: len(entry) - len(entry.lstrip())].count("\n")
            line += entry.count("\n")
            if entry.strip():
                self._mif_entry(
                    entry, _RADIXES[keys["address_radix"]], _RADIXES[keys["data_radix"]]
                )

    def _mif_entry(self, entry: str, address_radix: int, radix: int) -> None:
        found = re.fullmatch(
            r"\s*(?:(\w+)|\[\s*(\w+)\s*\.\.\s*(\w+)\s*\])\s*:\s*(\S.*)", entry, re.S
        )
        if found is None:
            raise self.fault("expected 'ADDRESS : WORD;' or '[FIRST..LAST] : WORD;'")
        words = [self.word(one, radix) for one in found[4].split()]
        first = self.number(found[1] or found[2], address_radix)
        length = self.number(found[3], address_radix) + 1 - first if found[3] else len(words)
        if length < 1:
            raise self.fault("this range ends before it starts")
        times, rest = divmod(length, len(words))
        self.put(first, b"".join(words), times)
        self.put(first + length - rest, b"".join(words[:rest]))

    def intel_hex(self, text: str) -> None:
        upper, ended = 0, False
        for number, line in enumerate(map(str.strip, text.split("\n"))):
            self.line = number + 1
            if not line:
                continue
            if ended or not re.fullmatch(r":([0-9a-fA-F]{2}){5,}", line):
                raise self.fault(f"expected {'nothing more' if ended else 'an Intel HEX record'}")
            record = bytes.fromhex(line[1:])
            kind, data = record[3], record[4:-1]
            if len(data) != record[0] or sum(record) & 255:
                raise self.fault("this record's length or checksum is wrong")
            if kind == _DATA:
                size = (self.bits + 7) // 8
                if len(data) % size:
                    raise self.fault(f"this record does not hold whole {self.bits}-bit words")
                words = [data[at : at + size] for at in range(0, len(data), size)]
                ordered = b"".join(self.word(one.hex(), 16) for one in words)
                self.put(upper + int.from_bytes(record[1:3], "big"), ordered)
            elif kind in (_SEGMENT, _PAGE):
                upper = int.from_bytes(data, "big") << (4 if kind == _SEGMENT else 16)
            elif kind not in (_END, _START_SEGMENT, _START):
                raise self.fault(f"Intel HEX has no record of type {kind}")
            ended = kind == _END
        self.line = 0
        if not ended:
            raise self.fault("the file stops before its end record")

    def segments(self) -> list[Segment]:
        self.line = 0
        merged: list[tuple[int, bytearray]] = []
        for address, data in sorted(self.chunks, key=lambda chunk: chunk[0]):
            end = merged[-1][0] + len(merged[-1][1]) // self.space.cell_bytes if merged else -1
            if address < end:
                raise self.fault(f"the file gives the address {address:#x} twice")
            if address == end:
                merged[-1][1].extend(data)
            else:
                merged.append((address, data))
        if not merged:
            raise self.fault("the file is empty")
        return [Segment(at, bytes(data), 0, True, True, self.space) for at, data in merged]
