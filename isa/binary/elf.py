"""Statically linked ELF executables, of either class and byte order.

Addresses count cells, and sizes the bytes of padded cells. Where code has a space of its own, the
addresses of `mem` are moved above it, as other tools do for such machines.
"""

from __future__ import annotations

import struct
from typing import Any, Final

from isa.asm.unit import leb128
from isa.binary.image import Image, Label, Region, Segment, order
from isa.model import Attributes, Space, Target
from isa.source import Location, error

MAGIC: Final = b"\x7fELF"
MAX_MEMORY: Final = 4 << 30
MAX_STORED: Final = 256 << 20

_LARGEST_PAGE: Final = 1 << 16
_LEAST_CODE_BITS: Final = 23  # of the addresses that are kept for a space of code
_EXECUTABLE: Final = 2
_OTHER_TYPES: Final = {
    1: "an object file, not a linked program",
    3: "a shared library or a position-independent program; link it with -static -no-pie",
    4: "a core dump, not a program",
}
_LOAD: Final = 1
_INTERPRETER: Final = 3
_PROGBITS: Final = 1
_SYMTAB: Final = 2
_STRTAB: Final = 3
_NOBITS: Final = 8
_ATTRIBUTES: Final = 0x70000003
_WHOLE_FILE: Final = b"\1"  # the scope of a list of attributes
_ARRAY_TYPES: Final = {".init_array": 14, ".fini_array": 15, ".preinit_array": 16}
_ABSOLUTE: Final = 0xFFF1
_BINDINGS: Final = ("local", "global", "weak")
_KINDS: Final = ("", "object", "function")


class _Record:
    """A structure whose fields are packed and unpacked by name."""

    def __init__(self, order: str, wide: bool, fields: str) -> None:
        pairs = [field.split(":") for field in fields.split()]
        self.names = [name for name, _ in pairs]
        codes = "".join(code for _, code in pairs).replace("A", "Q" if wide else "I")
        self.format = struct.Struct(order + codes)
        self.size = self.format.size

    def pack(self, **values: int | bytes) -> bytes:
        return self.format.pack(*[values.get(name, 0) for name in self.names])

    def unpack(self, data: bytes, offset: int) -> dict[str, Any]:
        return dict(zip(self.names, self.format.unpack_from(data, offset), strict=True))


class _Layout:
    def __init__(self, wide: bool, big_endian: bool) -> None:
        order = ">" if big_endian else "<"
        self.header = _Record(
            order,
            wide,
            "ident:16s type:H machine:H version:I entry:A phoff:A shoff:A flags:I ehsize:H "
            "phentsize:H phnum:H shentsize:H shnum:H shstrndx:H",
        )
        places = "offset:A vaddr:A paddr:A filesz:A memsz:A"
        fields = f"type:I flags:I {places} align:A" if wide else f"type:I {places} flags:I align:A"
        self.segment = _Record(order, wide, fields)
        fields = "name:I type:I flags:A addr:A offset:A size:A link:I info:I align:A entsize:A"
        self.section = _Record(order, wide, fields)
        about = "info:B other:B shndx:H"
        fields = f"name:I {about} value:A size:A" if wide else f"name:I value:A size:A {about}"
        self.symbol = _Record(order, wide, fields)


def _intern(table: bytearray, name: str) -> int:
    offset = len(table)
    table += name.replace("\0", "").encode("utf-8", "surrogateescape") + b"\0"
    return offset


def _attributes(attributes: Attributes, big_endian: bool) -> bytes:
    def counted(before: bytes, rest: bytes) -> bytes:
        size = len(before) + 4 + len(rest)
        return before + size.to_bytes(4, "big" if big_endian else "little") + rest

    tags = b"".join(
        leb128(tag, False)
        + (leb128(value, False) if isinstance(value, int) else value.encode() + b"\0")
        for tag, value in sorted(attributes.tags.items())
    )
    return b"A" + counted(b"", attributes.vendor.encode() + b"\0" + counted(_WHOLE_FILE, tags))


def _offset(target: Target, space: Space) -> int:
    """What a file adds to the addresses of a space."""
    if space.name == target.code.name:
        return 0
    return 1 << min(max(target.code.address, _LEAST_CODE_BITS), 63)


def _located(target: Target, address: int) -> tuple[Space, int]:
    offset = _offset(target, target.mem)
    return (target.mem, address - offset) if address >= offset else (target.code, address)


def _is_wide(target: Target) -> bool:
    last = _offset(target, target.mem) + (1 << target.mem.address) - 1
    return target.address_bits > 32 or last >> 32 != 0


def write_elf(target: Target, image: Image) -> bytes:
    wide = _is_wide(target)
    for it in image.segments:
        start = it.address + _offset(target, it.space)
        if start + it.size > 1 << 64 or _located(target, start)[0].name != it.space.name:
            raise error(Location(), f"ELF has no address for {it.address:#x} in {it.space.name}")
    layout = _Layout(wide, target.big_endian)
    has_pages = 1 << target.mem.address > _LARGEST_PAGE and target.code is target.mem
    page = _LARGEST_PAGE if target.elf_machine and has_pages else 4
    body = bytearray(layout.header.size + layout.segment.size * len(image.segments))
    programs = b""
    offsets: list[int] = []
    code_end = -1
    for segment in image.segments:
        body += bytes((segment.address - len(body)) % page)
        offsets.append(len(body))
        # A page takes the permissions of the last segment that is mapped into it.
        shares_code = page > 4 and code_end > segment.address - segment.address % page
        if segment.executable:
            code_end = segment.address + segment.size
        # A segment with nothing in the file gets fresh pages, which would wipe out that code.
        data = b"\0" if shares_code and segment.size and not segment.data else segment.data
        programs += layout.segment.pack(
            type=_LOAD,
            flags=4 | 2 * segment.writable | (segment.executable or shares_code),
            offset=len(body),
            vaddr=segment.address + _offset(target, segment.space),
            paddr=segment.address + _offset(target, segment.space),
            filesz=len(data),
            memsz=segment.size * segment.space.cell_bytes,
            align=page,
        )
        body += data

    names = bytearray(1)
    sections = [layout.section.pack()]
    for region in image.regions:
        offset = 0
        for segment, start in zip(image.segments, offsets, strict=True):
            if segment.address <= region.address and segment.space.name == region.space.name:
                offset = start + (region.address - segment.address) * region.space.cell_bytes
        sections.append(
            layout.section.pack(
                name=_intern(names, region.name),
                type=_NOBITS if region.zeroed else _ARRAY_TYPES.get(region.name, _PROGBITS),
                flags=2 | region.writable | 4 * region.executable,
                addr=region.address + _offset(target, region.space),
                offset=offset,
                size=region.size * region.space.cell_bytes,
                align=region.align,
            )
        )
    if target.elf_attributes is not None:
        data = _attributes(target.elf_attributes, target.big_endian)
        title = _intern(names, target.elf_attributes.section)
        sections.append(
            layout.section.pack(
                name=title, type=_ATTRIBUTES, offset=len(body), size=len(data), align=1
            )
        )
        body += data
    symbols, strings, locals_end = _symbol_table(target, layout, image)
    titles = [_intern(names, name) for name in (".symtab", ".strtab", ".shstrtab")]
    for title, table in zip(titles, (symbols, strings, names), strict=True):
        body += bytes(-len(body) % 8)
        fields = {"name": title, "type": _STRTAB, "offset": len(body), "size": len(table)}
        if table is symbols:
            fields |= {"type": _SYMTAB, "link": len(sections) + 1, "info": locals_end}
            fields |= {"align": 8 if wide else 4, "entsize": layout.symbol.size}
        sections.append(layout.section.pack(**fields))
        body += table
    body += bytes(-len(body) % 8)
    header = layout.header.pack(
        ident=MAGIC + bytes([1 + wide, 1 + target.big_endian, 1]),
        type=_EXECUTABLE,
        machine=target.elf_machine,
        version=1,
        entry=image.entry,
        phoff=layout.header.size,
        shoff=len(body),
        flags=target.elf_flags,
        ehsize=layout.header.size,
        phentsize=layout.segment.size,
        phnum=len(image.segments),
        shentsize=layout.section.size,
        shnum=len(sections),
        shstrndx=len(sections) - 1,
    )
    body[: len(header) + len(programs)] = header + programs
    return bytes(body) + b"".join(sections)


def _symbol_table(
    target: Target, layout: _Layout, image: Image
) -> tuple[bytearray, bytearray, int]:
    """The table, its strings, and the number of its first symbol that is not local."""
    table, strings = bytearray(layout.symbol.size), bytearray(1)
    for label in sorted(image.labels, key=lambda label: label.binding != "local"):
        table += layout.symbol.pack(
            name=_intern(strings, label.name),
            value=label.address + (_offset(target, label.region.space) if label.region else 0),
            size=label.size,
            info=_BINDINGS.index(label.binding) << 4 | _KINDS.index(label.kind),
            shndx=_ABSOLUTE if label.region is None else image.regions.index(label.region) + 1,
        )
    return table, strings, 1 + sum(label.binding == "local" for label in image.labels)


def read_elf(target: Target, data: bytes, file_name: str) -> Image:
    """Load a program, ours or another linker's. Raises InputError if it is not for this target."""
    where = Location(file_name)
    if not data.startswith(MAGIC):
        raise error(where, "this is not an ELF file" if data else "the file is empty")
    try:
        return _read(target, data, where)
    except (struct.error, IndexError, OverflowError):
        raise error(where, "this ELF file is cut short or damaged") from None


def _describe(wide: bool, big_endian: bool) -> str:
    return f"{64 if wide else 32}-bit {'big' if big_endian else 'little'}-endian"


def _read(target: Target, data: bytes, where: Location) -> Image:
    shape = (data[4] == 2, data[5] == 2)
    wanted = (_is_wide(target), target.big_endian)
    layout = _Layout(*shape)
    header = layout.header.unpack(data, 0)
    if header["machine"] != target.elf_machine or shape != wanted:
        raise error(
            where,
            f"this is a {_describe(*shape)} ELF file for machine {header['machine']}, but "
            f"{target.name} has {_describe(*wanted)} ones for machine {target.elf_machine}",
        )
    if header["type"] != _EXECUTABLE:
        raise error(where, f"this is {_OTHER_TYPES.get(header['type'], 'not a program')}")
    image = Image([], header["entry"])
    stored = 0
    for number in range(header["phnum"]):
        part = layout.segment.unpack(data, header["phoff"] + number * layout.segment.size)
        if part["type"] == _INTERPRETER:
            raise error(where, "this program is dynamically linked; link it with -static")
        if part["type"] == _LOAD and part["memsz"]:
            contents = data[part["offset"] : part["offset"] + part["filesz"]]
            stored += len(contents)
            space, address = _located(target, part["vaddr"])
            flags, size = part["flags"], part["memsz"] // space.cell_bytes
            parts = [Segment(address, contents, size, bool(flags & 2), bool(flags & 1), space)]
            if target.memory.rom is not None and contents and part["paddr"] != part["vaddr"]:
                parts = [  # start-up code copies it
                    Segment(address, b"", size, True, False, space),
                    Segment(part["paddr"], contents, 0, False, False, target.code),
                ]
            if len(contents) < part["filesz"] or stored > MAX_STORED:
                raise IndexError
            for it in parts:
                if (
                    it.address + it.size > 1 << it.space.address
                    or len(it.data) % it.space.cell_bytes
                ):
                    raise IndexError
            image.segments += parts
    image.segments.sort(key=order)
    for low, high in zip(image.segments, image.segments[1:], strict=False):
        if low.address + low.size > high.address and low.space is high.space:
            raise error(where, f"two segments overlap at {high.address:#x}")
    if sum(segment.size for segment in image.segments) > MAX_MEMORY:
        raise error(where, f"the program needs more than the limit of {MAX_MEMORY >> 30} GiB")
    if header["shoff"]:
        _read_sections(target, layout, data, header, image)
    return image


def _string(data: bytes, offset: int) -> str:
    return data[offset : offset + 4096].partition(b"\0")[0].decode("utf-8", "surrogateescape")


def _read_sections(
    target: Target, layout: _Layout, data: bytes, header: dict[str, Any], image: Image
) -> None:
    sections = [
        layout.section.unpack(data, header["shoff"] + number * layout.section.size)
        for number in range(header["shnum"])
    ]
    regions: dict[int, Region] = {}
    for number, section in enumerate(sections):
        if section["flags"] & 2 and section["size"]:
            name = _string(data, sections[header["shstrndx"]]["offset"] + section["name"])
            space, address = _located(target, section["addr"])
            size = section["size"] // space.cell_bytes
            region = regions[number] = Region(name, address, size, space)
            region.align = max(section["align"], 1)
            region.writable = bool(section["flags"] & 1)
            region.executable = bool(section["flags"] & 4)
            region.zeroed = section["type"] == _NOBITS
    image.regions = sorted(regions.values(), key=order)
    for section in [section for section in sections if section["type"] == _SYMTAB][:1]:
        strings = sections[section["link"]]["offset"]
        end = section["offset"] + section["size"]
        for offset in range(section["offset"], end, layout.symbol.size):
            symbol = layout.symbol.unpack(data, offset)
            label = Label(_string(data, strings + symbol["name"]), symbol["value"])
            binding, kind = symbol["info"] >> 4, symbol["info"] & 15
            # Other tools leave local symbols that mark code and data, or were only temporary.
            marker = not binding and not kind and label.name.startswith(("$", ".L"))
            if label.name and symbol["shndx"] and kind < len(_KINDS) and not marker:
                label.size = symbol["size"]
                label.kind = _KINDS[kind]
                label.binding = _BINDINGS[binding] if binding < len(_BINDINGS) else "global"
                label.region = regions.get(symbol["shndx"])
                if label.region is not None:
                    label.address = _located(target, label.address)[1]
                image.add_label(label)
