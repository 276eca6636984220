"""Join the input sections into output sections, and give each its address.

Memory holds code, constants, constructor tables, data and zeroed data, then the heap and the stack.
Sections with a standard name, such as `.text.hot`, join the standard output. Those with any other
name make an output of that name, after the standard one of their kind.

With a ROM, or a space for code, the first kinds go there and the others at the start of RAM. A ROM
ends with the first values of what is in RAM.
"""

from __future__ import annotations

import re
from typing import Final

from isa.asm.unit import ALIGN, MAX_STORED, ORIGIN, Section
from isa.binary.image import Region
from isa.model import Area, Space, Target
from isa.model.spaces import cells_in, noun, pointer_reach
from isa.source import Location, error

_KINDS: Final = (
    ".text", ".rodata", ".preinit_array", ".init_array", ".fini_array", ".data", ".bss", ".noinit",
)  # fmt: skip
_TEXT: Final = 0
_RODATA: Final = 1
_TABLES: Final = (2, 3, 4)
_WRITABLE: Final = 2  # the first kind that is
_DATA: Final = 5
_BSS: Final = 6
_NOINIT: Final = 7  # takes no room in a file, and start-up leaves it as it is
_AREA: Final = 8  # in one of the target's further areas of RAM
_STANDARD: Final = re.compile(
    r"\.(text|s?rodata|s?data|s?bss|noinit|(preinit|init|fini)_array|[cd]tors)(\.|$)"
)
# The older tables of constructors and destructors, which run from the other end.
_OLD_TABLES: Final = {"ctors": 3, "dtors": 4}
_LAST_PRIORITY: Final = 65535
_IDENTIFIER: Final = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_NO_PRIORITY: Final = 1 << 32
_SMALL_PAGE: Final = 1 << 12
_LARGE_PAGE: Final = 1 << 16

PROVIDED: Final = (
    "__preinit_array_start", "__preinit_array_end", "__init_array_start", "__init_array_end",
    "__fini_array_start", "__fini_array_end", "__bss_start", "__bss_end",
    "__heap_start", "__heap_end", "__stack_top", "__data_start", "__data_end", "__data_load",
)  # fmt: skip


def page_size(target: Target) -> int:
    """How far apart code and data lie, so that an operating system can protect each as it needs.

    It is 0 for a machine that has no ELF number, or too little memory to spend any on this.
    """
    if not target.elf_machine or target.memory.size < 1 << 20:
        return 0
    return _LARGE_PAGE if target.memory.size >= 1 << 23 else _SMALL_PAGE


def round_up(value: int, boundary: int) -> int:
    return value + -value % boundary


def lay_out(section: Section, start: int) -> int:
    """Give a section's fragments their addresses, and return its end."""
    address, cell = start, section.space.cell_bytes
    for fragment in section.fragments:
        fragment.address = address
        address += len(fragment.data) // cell
        if fragment.tail == ALIGN:
            gap = -address % fragment.amount.value
            fragment.tail_size = gap * cell if gap <= fragment.most else 0
        elif fragment.tail == ORIGIN:  # `chosen` is the offset that it asks for
            fragment.tail_size = max(start + fragment.chosen - address, 0) * cell
        address += fragment.tail_size // cell
    return address


class Output:
    """An output section."""

    def __init__(self, name: str, kind: int, members: list[Section], space: Space) -> None:
        self.kind = kind
        self.members = members
        self.region = region = Region(name, 0, 0, space)
        region.writable = kind >= _WRITABLE
        region.zeroed = self.zeroed = kind >= _BSS
        region.executable = any([section.executable for section in members])
        region.align = max([section.align for section in members], default=1)


def is_reversed(section: Section) -> bool:
    """Whether it is one of the older tables, whose words are laid out from last to first."""
    return section.family() in _OLD_TABLES


def _kind(sections: list[Section]) -> int:
    """Of the sections of one name."""
    name = sections[0].name
    if sections[0].space.index:
        return _TEXT
    if all([section.zeroed for section in sections]):
        return _NOINIT if name.startswith(_KINDS[_NOINIT]) else _BSS
    if is_reversed(sections[0]):
        return _OLD_TABLES[sections[0].family()]
    for kind in _TABLES:
        if name.startswith(_KINDS[kind]):
            return kind
    if any([section.writable for section in sections]):
        return _DATA
    return _TEXT if any([section.executable for section in sections]) else _RODATA


def _priority(section: Section) -> int:
    last = section.name.rsplit(".", 1)[-1]
    if not last.isdecimal() or len(last) >= 10:
        return _NO_PRIORITY
    return _LAST_PRIORITY - int(last) if is_reversed(section) else int(last)


def _gather(target: Target, sections: list[Section], opening: Section | None) -> list[Output]:
    standard: list[list[Section]] = [[] for _ in _KINDS]
    named: dict[tuple[str, int], list[Section]] = {}
    areas: dict[str, list[Section]] = {}
    for section in sections:
        family = section.family()
        if family in target.memory.areas and not section.space.index:
            members = areas.setdefault(family, [])
        elif _STANDARD.match(section.name):
            members = standard[_kind([section])]
        else:
            members = named.setdefault((section.name, section.space.index), [])
        members.insert(0 if section is opening else len(members), section)
    for kind in _TABLES:
        standard[kind].sort(key=_priority)
    found = [(name, kind, standard[kind]) for kind, name in enumerate(_KINDS)]
    found += [(key[0], _kind(members), members) for key, members in named.items()]
    found += [("." + name, _AREA, members) for name, members in areas.items()]
    outputs = [
        Output(name, kind, members, target.mem if kind != _TEXT else target.code)
        for name, kind, members in found
    ]
    return sorted(outputs, key=lambda it: (it.kind, opening not in it.members[:1]))


def first_values_size(target: Target, cells: int) -> int:
    """The cells of ROM that hold some of RAM: several in one if they fit, or one in several."""
    sharing = target.code.unit // target.mem.unit
    if sharing:
        return round_up(cells, sharing) // sharing
    return cells * cells_in(target.code, target.mem.unit)


class Placement:
    """`opening` comes first of its kind, for machines that start at the base. A `bare` image has
    no heap or stack, and a `paged` one has code and data on different pages."""

    def __init__(
        self,
        target: Target,
        sections: list[Section],
        opening: Section | None,
        base: int,
        bare: bool,
        paged: bool,
    ) -> None:
        self.target = target
        self.base = base
        self.bare = bare
        self.outputs = _gather(target, sections, opening)
        self.symbols: dict[str, int] = {}  # that the linker defines, by the last `place`
        self.code_end = self.data_start = self.end = base
        self.first_values = Region(".first_values", 0, 0, target.code)  # of data, in the ROM
        self._gap = page_size(target) if paged else 0

        memory = target.memory
        self.apart = memory.rom is not None or target.code is not target.mem  # RAM is, from code
        self.first_in_ram = _WRITABLE
        if self.apart:
            self.first_in_ram = _DATA if target.code is target.mem else _RODATA
        for output in self.outputs:
            output.region.writable = output.kind >= self.first_in_ram
        inside = self.apart or memory.start <= base < memory.start + memory.size
        self._ram_start = memory.start if self.apart else base
        if target.abi is not None and not bare and target.code is not target.mem:
            self._ram_start = max(self._ram_start, 1)  # no variable's address may be null
        self.top = min((memory.start if inside else base) + memory.size, 1 << target.mem.address)
        self._stack_align = target.data_model.heap_align if target.mem.unit == 8 else 1
        if target.abi is not None:
            self._stack_align = max(self._stack_align, target.abi.stack_align)
            if not bare and target.mem.cell_bytes > 1:
                self.top = min(self.top, pointer_reach(target) - 1)

    def place(self) -> None:
        """Give every fragment its address, by the present sizes of their tails."""
        target, address, symbols = self.target, self.base, self.symbols
        word = 1 if self.bare else cells_in(target.mem, _held_bits(target))
        for kind, name in enumerate(_KINDS):
            if kind == self.first_in_ram:
                self.code_end = address
                address = self._ram_start if self.apart else address + self._gap
                self.data_start = address = round_up(address, word)
            if kind == _BSS:  # start-up code copies and clears by words
                address = round_up(address, word)
                if target.memory.rom is not None:
                    self._place_first_values(address, word)
            if kind in _TABLES and _held_bits(target) > target.word:  # even an empty one
                address = round_up(address, word)
            start = -1
            for output in self.outputs:
                if output.kind == kind:
                    address = self._place_output(output, address)
                    start = output.region.address if start < 0 else start
            if kind == _BSS:
                address = round_up(address, word)
            if kind == _BSS or kind in _TABLES:
                symbols[f"__{name[1:]}_start"], symbols[f"__{name[1:]}_end"] = start, address
        self.end = address
        for output in self.outputs:
            if output.kind == _AREA:
                self._place_output(output, self._area(output).start)
        top = min(self.top, (1 << target.mem.address) - 1)  # so that it has an address
        top -= top % self._stack_align
        symbols["__heap_start"] = heap = round_up(address, self._stack_align)
        symbols["__heap_end"] = max(
            heap, top - round_up(self.target.memory.stack_size, self._stack_align)
        )
        symbols["__stack_top"] = top

    def _area(self, output: Output) -> Area:
        return self.target.memory.areas[output.region.name[1:]]

    def _place_first_values(self, data_end: int, word: int) -> None:
        region, symbols = self.first_values, self.symbols
        region.size = first_values_size(self.target, data_end - self.data_start)
        aligned = region.size and self.target.code.unit == self.target.mem.unit
        region.address = round_up(self.code_end, word if aligned else 1)
        self.code_end = region.address + region.size
        symbols["__data_start"], symbols["__data_end"] = self.data_start, data_end
        symbols["__data_load"] = region.address

    def _place_output(self, output: Output, address: int) -> int:
        region = output.region
        region.address = round_up(address, output.members[0].align) if output.members else address
        region.align = min(region.align, region.address & -region.address or region.align)
        for section in output.members:
            address = lay_out(section, round_up(address, section.align))
        region.size = address - region.address
        if _IDENTIFIER.fullmatch(region.name):
            self.symbols[f"__start_{region.name}"] = region.address
            self.symbols[f"__stop_{region.name}"] = address
        return address

    def _sizes(self, in_ram: bool) -> str:
        regions = [it.region for it in self.outputs if it.kind != _AREA]
        if self.apart:
            regions = [it for it in [*regions, self.first_values] if it.writable == in_ram]
        return ", ".join([f"{it.name} {it.size}" for it in regions if it.size])

    def check_room(self, where: Location) -> None:
        target, memory = self.target, self.target.memory
        used, cells, rom = self.end - self._ram_start, noun(target.mem) + "s", memory.rom
        needed = self.code_end - self.base
        if rom is not None and not 0 <= self.base - rom.start < rom.size:
            raise error(where, f"the program must start in the ROM, and {self.base:#x} is not")
        if rom is not None and self.code_end > rom.start + rom.size:
            raise error(
                where,
                f"the program does not fit in the ROM: it needs {needed} {noun(target.code)}s "
                f"({self._sizes(False)}), but there are {rom.start + rom.size - self.base}",
            )
        stack = 0 if self.bare else memory.stack_size
        if target.abi is not None and not self.bare and target.mem.cell_bytes > 1:
            reach = (1 << _held_bits(target)) // target.mem.cell_bytes
            if max(self.end + stack, self.code_end) >= reach:
                sizes = f"({self._sizes(False)}) and {stack} of stack"
                message = f"C's pointers count bytes, and reach only the cells below {reach:#x}"
                raise error(where, f"the program {sizes} do not fit: {message}")
        if (self.apart or not self.bare) and memory.size and self.end + stack > self.top:
            raise error(
                where,
                f"the program does not fit in memory: it needs {used} {cells} ({self._sizes(True)})"
                f" and {stack} of stack, but there are {self.top - self._ram_start} from "
                f"{self._ram_start:#x}; raise the target's memory size",
            )
        end = self.code_end if self.apart else self.end
        if self.base < 0 or end > 1 << target.code.address:
            space = f"the {target.code.address}-bit address space"
            size = f"{end - self.base} {noun(target.code)}s"
            raise error(where, f"{size} at {self.base:#x} do not fit in {space}")
        for output in self.outputs:
            region = output.region
            if output.kind == _AREA:
                area = self._area(output)
                if region.name == ".registers" and target.cell_registers and not self.bare:
                    raise error(
                        where, "C keeps its registers in the area of the section .registers"
                    )
                if region.address + region.size > area.start + area.size:
                    message = f"{region.name} needs {region.size} {cells}, but its area has"
                    raise error(where, f"{message} {area.size}")
        stored = (self.symbols["__bss_start"] - self._ram_start) * target.mem.cell_bytes
        if max(stored, needed * target.code.cell_bytes) > MAX_STORED:
            limit = f"the limit of {MAX_STORED >> 20} MiB"
            raise error(where, f"the program's code and data are larger than {limit}")

    def regions(self) -> list[Region]:
        """The heap and the stack are sections too, or tools such as `strip` would drop them."""
        regions = [output.region for output in self.outputs] + [self.first_values]
        if self.target.memory.rom is not None:
            for region in regions:
                region.zeroed = region.writable
        if not self.bare:
            heap, stack = self.symbols["__heap_start"], self.symbols["__heap_end"]
            for name, start, end in ((".heap", heap, stack), (".stack", stack, self.top)):
                regions.append(Region(name, start, end - start, self.target.mem))
                regions[-1].writable = regions[-1].zeroed = True
        return [region for region in regions if region.size > 0]


def _held_bits(target: Target) -> int:
    """Of what start-up code steps by: a word, or a pointer where C has wider ones."""
    return target.word if target.abi is None else max(target.word, target.abi.stack.bits)
