"""The files that an image can become: for loaders, programmers, FPGAs and logic simulators."""

from __future__ import annotations

from itertools import groupby
from typing import Final

from isa.binary.elf import read_elf, write_elf
from isa.binary.image import Image
from isa.model import Target
from isa.source import Location, error

__all__ = ["FORMATS", "read_elf", "write_image"]

FORMATS: Final = ("elf", "bin", "listing", "ihex", "memh", "mif", "logisim")
MAX_FLAT: Final = 128 << 20  # bytes from the load address to the end
MAX_WORDS: Final = 4 << 20  # in a file of text
MAX_WIDTH: Final = 512

_RECORD_BYTES: Final = 16
_LISTED_BYTES: Final = 8
_LISTED_ROWS: Final = 16


def write_image(
    target: Target,
    image: Image,
    format: str = "elf",
    width: int | None = None,
    load_address: int | None = None,
) -> bytes:
    """`width` is that of the memory's words, in bits, and `load_address` where its first lies.

    By default a word is the target's, and the memory starts with the image. Intel HEX is the
    exception: unless told otherwise, it has bytes at the addresses that the program sees.
    """
    if format == "elf":
        return write_elf(target, image)
    if format == "listing":
        return _listing(target, image).encode("utf-8", "surrogateescape")
    size = word_bytes(target, format, width)
    stored = [segment for segment in image.segments if segment.data]
    first = stored[0].address if stored else 0
    if load_address is None:
        load_address = 0 if format == "ihex" else first
    if stored and not 0 <= load_address <= first:
        message = f"the program starts at {first:#x}, before the load address {load_address:#x}"
        raise error(Location(), message)
    if format == "ihex":
        skipped = (first - load_address) // size if stored else 0
        data = _flat(image, load_address + skipped * size, size)
        return _intel_hex(_words(target, data, size), skipped, size).encode()
    data = _flat(image, load_address, size)
    if format == "bin":
        return data
    words = _words(target, data, size)
    if format == "memh":
        return "".join(f"{word}\n" for word in words).encode()
    if format == "mif":
        return _mif(words, 8 * size).encode()
    assert format == "logisim", format
    return _logisim(words).encode()


def word_bytes(target: Target, format: str, width: int | None) -> int:
    """The size of a memory's words, from their width if that was given."""
    if width is None:
        width = 8 if format in ("bin", "ihex") else target.word
    if width % 8 or not 8 <= width <= MAX_WIDTH:
        raise error(
            Location(), f"a memory's width is a multiple of 8 up to {MAX_WIDTH}, not {width}"
        )
    return width // 8


def _flat(image: Image, start: int, size: int) -> bytes:
    """Everything that is stored from an address on, padded with zeros to whole words."""
    data = bytearray()
    for segment in image.segments:
        if segment.data:
            if segment.address + len(segment.data) - start > MAX_FLAT:
                limit = f"the limit of {MAX_FLAT >> 20} MiB"
                raise error(Location(), f"from address {start:#x}, the file would pass {limit}")
            data += bytes(segment.address - start - len(data)) + segment.data
    return bytes(data + bytes(-len(data) % size))


def _words(target: Target, data: bytes, size: int) -> list[str]:
    """Each word's value in hexadecimal, as the target would load it."""
    if len(data) > MAX_WORDS * size:
        raise error(Location(), f"the memory would have more than the limit of {MAX_WORDS} words")
    if not data:
        return []
    if target.big_endian:
        return data.hex(" ", size).split()
    return data[::-1].hex(" ", size).split()[::-1]


def _record(address: int, kind: int, data: bytes) -> str:
    body = bytes([len(data), address >> 8, address & 255, kind]) + data
    return f":{body.hex().upper()}{-sum(body) & 255:02X}\n"


def _intel_hex(words: list[str], first: int, size: int) -> str:
    """Addresses count words, and a word's most significant byte comes first."""
    if first + len(words) > 1 << 32:
        raise error(Location(), "Intel HEX has only 32-bit addresses; give a load address")
    records = []
    upper = done = 0
    while done < len(words):
        page, address = divmod(first + done, 1 << 16)
        if page != upper:
            upper = page
            records.append(_record(0, 4, page.to_bytes(2, "big")))
        row = words[done : done + min(max(_RECORD_BYTES // size, 1), (1 << 16) - address)]
        records.append(_record(address, 0, bytes.fromhex("".join(row))))
        done += len(row)
    return "".join(records) + _record(0, 1, b"")


def _runs(words: list[str]) -> list[tuple[str, int]]:
    return [(word, len(list(run))) for word, run in groupby(words)]


def _mif(words: list[str], width: int) -> str:
    words = words or ["0"]
    lines = [f"WIDTH={width};", f"DEPTH={len(words)};", "ADDRESS_RADIX=HEX;", "DATA_RADIX=HEX;"]
    lines.append("CONTENT BEGIN")
    address = 0
    for word, count in _runs(words):
        place = f"[{address:X}..{address + count - 1:X}]" if count > 1 else f"{address:X}"
        lines.append(f"  {place} : {word.upper()};")
        address += count
    return "\n".join([*lines, "END;", ""])


def _logisim(words: list[str]) -> str:
    items: list[str] = []
    for word, count in _runs(words):
        items += [f"{count}*{word}"] if count > 3 else [word] * count
    rows = [" ".join(items[start : start + 8]) for start in range(0, len(items), 8)]
    return "\n".join(["v2.0 raw", *rows, ""])


def _listing(target: Target, image: Image) -> str:
    """Address, bytes in the order of memory, and text: the source's, or else a disassembly."""
    lines = image.lines
    if not lines:
        from isa.binary.disassembler import read_lines

        lines = read_lines(target, image)
    digits, columns = min(target.word // 4, 8), 3 * _LISTED_BYTES - 1
    rows = []
    for line in lines:
        data = image.read(line.address, min(line.size, _LISTED_BYTES * _LISTED_ROWS))
        text = line.text
        for start in range(0, max(len(data), 1), _LISTED_BYTES):
            shown = data[start : start + _LISTED_BYTES].hex(" ")
            rows.append(f"{line.address + start:0{digits}x}  {shown:{columns}}  {text}".rstrip())
            text = ""
        if data and len(data) < line.size:
            rows.append(f"{line.address + len(data):0{digits}x}  ...")
    return "".join(f"{row}\n" for row in rows)
