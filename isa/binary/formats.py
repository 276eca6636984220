"""The files that an image can become: for loaders, programmers, FPGAs and logic simulators."""

from __future__ import annotations

from itertools import groupby
from typing import Final

from isa.binary.elf import read_elf, write_elf
from isa.binary.image import Image, Segment
from isa.model import Space, Target
from isa.model.spaces import cells_in, space_named, unpack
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
    space: str | None = None,
) -> bytes:
    """`width` is that of the memory's words, in bits, and `load_address` where its first lies.

    By default a word is the target's, and the memory starts with the image. Intel HEX is the
    exception: unless told otherwise, it has cells at the addresses that the program sees.
    """
    if format == "elf":
        return write_elf(target, image)
    if format == "listing":
        return _listing(target, image).encode("utf-8", "surrogateescape")
    within = _one_space(target, image, space)
    size = word_cells(target, within, format, width)
    stored = [it for it in image.segments if it.data and it.space.name == within.name]
    first = stored[0].address if stored else 0
    if load_address is None:
        load_address = 0 if format == "ihex" else first
    if stored and not 0 <= load_address <= first:
        message = f"the program starts at {first:#x}, before the load address {load_address:#x}"
        raise error(Location(), message)
    if format == "ihex":
        skipped = (first - load_address) // size if stored else 0
        data = _flat(stored, within, load_address + skipped * size, size)
        length = (size * within.unit + 7) // 8
        words = [word.zfill(2 * length) for word in _words(target, within, data, size)]
        return _intel_hex(words, skipped, length).encode()
    data = _flat(stored, within, load_address, size)
    if format == "bin":
        return data
    words = _words(target, within, data, size)
    if format == "memh":
        return "".join(f"{word}\n" for word in words).encode()
    if format == "mif":
        return _mif(words, size * within.unit).encode()
    assert format == "logisim", format
    return _logisim(words).encode()


def _one_space(target: Target, image: Image, name: str | None) -> Space:
    """The space that a file of one memory holds. Data is never left out unasked."""
    if name is not None:
        space = space_named(target, name)
        if space is None or space not in (target.code, target.mem):
            names = " or ".join(dict.fromkeys([target.code.name, target.mem.name]))
            raise error(Location(), f"a program lies in {names}, and not in '{name[:40]}'")
        return space
    if any(it.data and it.space.name != target.code.name for it in image.segments):
        mend = "write each with --space, or give the target a `memory.rom` for the first values"
        raise error(Location(), f"the program has contents in both code and mem: {mend}")
    return target.code


def word_cells(target: Target, space: Space, format: str, width: int | None) -> int:
    """The cells in a memory's words, from their width if that was given."""
    if width is None:
        return 1 if format in ("bin", "ihex") or space.unit != 8 else cells_in(space, target.word)
    if width % space.unit or not space.unit <= width <= MAX_WIDTH:
        wanted = f"a multiple of {space.unit} up to {MAX_WIDTH}"
        raise error(Location(), f"a memory's width is {wanted}, not {width}")
    return width // space.unit


def _flat(stored: list[Segment], space: Space, start: int, size: int) -> bytes:
    """Everything that is stored from an address on, padded with zeros to whole words."""
    data = bytearray()
    for segment in stored:
        offset = (segment.address - start) * space.cell_bytes
        if offset + len(segment.data) > MAX_FLAT:
            limit = f"the limit of {MAX_FLAT >> 20} MiB"
            raise error(Location(), f"from address {start:#x}, the file would pass {limit}")
        data += bytes(offset - len(data)) + segment.data
    return bytes(data + bytes(-len(data) % (size * space.cell_bytes)))


def _words(target: Target, space: Space, data: bytes, cells: int) -> list[str]:
    """Each word's value in hexadecimal, as the target would load it."""
    size = cells * space.cell_bytes
    if len(data) > MAX_WORDS * size:
        raise error(Location(), f"the memory would have more than the limit of {MAX_WORDS} words")
    if space.unit % 8 or not data:
        digits = (cells * space.unit + 3) // 4
        parts = (data[at : at + size] for at in range(0, len(data), size))
        return [f"{unpack(space, part, target.big_endian):0{digits}x}" for part in parts]
    if target.big_endian:
        return data.hex(" ", size).split()
    return data[::-1].hex(" ", size).split()[::-1]


def cells_text(target: Target, space: Space, data: bytes) -> str:
    """Each cell in hexadecimal, in the order of memory."""
    return " ".join(_words(target, space, data, 1))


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
    """Address, cells in the order of memory, and text: the source's, or else a disassembly."""
    lines = image.lines
    if not lines:
        from isa.binary.disassembler import read_lines

        lines = read_lines(target, image)
    bits = max(target.code.address, target.mem.address)
    digits, columns = min((bits + 3) // 4, 8), 3 * _LISTED_BYTES - 1
    rows = []
    for line in lines:
        space, text = line.space, line.text
        cell, count = space.cell_bytes, max((columns + 1) // ((space.unit + 3) // 4 + 1), 1)
        data = image.read(line.address, min(line.size, count * _LISTED_ROWS), space.name)
        for start in range(0, max(len(data) // cell, 1), count):
            shown = cells_text(target, space, data[start * cell : (start + count) * cell])
            rows.append(f"{line.address + start:0{digits}x}  {shown:{columns}}  {text}".rstrip())
            text = ""
        if data and len(data) // cell < line.size:
            rows.append(f"{line.address + len(data) // cell:0{digits}x}  ...")
    return "".join(f"{row}\n" for row in rows)
