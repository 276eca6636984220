"""Join the input sections into output sections, and give each its address.

Memory holds code, constants, constructor tables, data and zeroed data, then the heap and the stack.
Sections with a standard name, such as `.text.hot`, join the standard output. Those with any other
name make an output of that name, after the standard one of their kind.
"""

from __future__ import annotations

import re
from typing import Final

from isa.asm.unit import ALIGN, MAX_STORED, ORIGIN, Section
from isa.binary.image import Region
from isa.model import Target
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
    "__heap_start", "__heap_end", "__stack_top",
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
    address = start
    for fragment in section.fragments:
        fragment.address = address
        address += len(fragment.data)
        if fragment.tail == ALIGN:
            gap = -address % fragment.amount.value
            fragment.tail_size = gap if gap <= fragment.most else 0
        elif fragment.tail == ORIGIN:  # `chosen` is the offset that it asks for
            fragment.tail_size = max(start + fragment.chosen - address, 0)
        address += fragment.tail_size
    return address


class Output:
    """An output section."""

    def __init__(self, name: str, kind: int, members: list[Section]) -> None:
        self.kind = kind
        self.members = members
        self.region = region = Region(name)
        region.writable = kind >= _WRITABLE
        region.zeroed = kind >= _BSS
        region.executable = any([section.executable for section in members])
        region.align = max([section.align for section in members], default=1)


def is_reversed(section: Section) -> bool:
    """Whether it is one of the older tables, whose words are laid out from last to first."""
    return section.name[:1] == "." and section.name.split(".")[1] in _OLD_TABLES


def _kind(sections: list[Section]) -> int:
    """Of the sections of one name."""
    name = sections[0].name
    if all([section.zeroed for section in sections]):
        return _NOINIT if name.startswith(_KINDS[_NOINIT]) else _BSS
    if is_reversed(sections[0]):
        return _OLD_TABLES[name.split(".")[1]]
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


def _gather(sections: list[Section], opening: Section | None) -> list[Output]:
    standard: list[list[Section]] = [[] for _ in _KINDS]
    named: dict[str, list[Section]] = {}
    for section in sections:
        if _STANDARD.match(section.name):
            members = standard[_kind([section])]
        else:
            members = named.setdefault(section.name, [])
        members.insert(0 if section is opening else len(members), section)
    for kind in _TABLES:
        standard[kind].sort(key=_priority)
    outputs = [Output(name, kind, standard[kind]) for kind, name in enumerate(_KINDS)]
    outputs += [Output(name, _kind(members), members) for name, members in named.items()]
    return sorted(outputs, key=lambda it: (it.kind, opening not in it.members[:1]))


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
        self.outputs = _gather(sections, opening)
        self.symbols: dict[str, int] = {}  # that the linker defines, by the last `place`
        self.data_start = self.end = base
        self._gap = page_size(target) if paged else 0

        memory = target.memory
        inside = memory.start <= base < memory.start + memory.size
        self.top = min((memory.start if inside else base) + memory.size, 1 << target.word)
        self._stack_align = target.data_model.heap_align
        if target.abi is not None:
            self._stack_align = max(self._stack_align, target.abi.stack_align)

    def place(self) -> None:
        """Give every fragment its address, by the present sizes of their tails."""
        address, symbols = self.base, self.symbols
        word = 1 if self.bare else self.target.word // 8
        for kind, name in enumerate(_KINDS):
            if kind == _WRITABLE:
                self.data_start = address = round_up(address + self._gap, word)
            if kind == _BSS:  # start-up code clears it by words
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
        top = min(self.top, (1 << self.target.word) - 1)  # so that its address fits in a word
        top -= top % self._stack_align
        symbols["__heap_start"] = heap = round_up(address, self._stack_align)
        symbols["__heap_end"] = max(
            heap, top - round_up(self.target.memory.stack_size, self._stack_align)
        )
        symbols["__stack_top"] = top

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

    def check_room(self, where: Location) -> None:
        used = self.end - self.base
        memory = self.target.memory
        if not self.bare and memory.size and self.end + memory.stack_size > self.top:
            regions = [output.region for output in self.outputs]
            sizes = ", ".join([f"{it.name} {it.size}" for it in regions if it.size])
            raise error(
                where,
                f"the program does not fit in memory: it needs {used} bytes ({sizes}) and "
                f"{memory.stack_size} of stack, but there are {self.top - self.base} from "
                f"{self.base:#x}; raise the target's memory size",
            )
        if self.base < 0 or self.end > 1 << self.target.word:
            space = f"the {self.target.word}-bit address space"
            raise error(where, f"{used} bytes at {self.base:#x} do not fit in {space}")
        if self.symbols["__bss_start"] - self.base > MAX_STORED:
            limit = f"the limit of {MAX_STORED >> 20} MiB"
            raise error(where, f"the program's code and data are larger than {limit}")

    def regions(self) -> list[Region]:
        """The heap and the stack are sections too, or tools such as `strip` would drop them."""
        regions = [output.region for output in self.outputs]
        if not self.bare:
            heap, stack = self.symbols["__heap_start"], self.symbols["__heap_end"]
            for name, start, end in ((".heap", heap, stack), (".stack", stack, self.top)):
                regions.append(Region(name, start, end - start))
                regions[-1].writable = regions[-1].zeroed = True
        return [region for region in regions if region.size > 0]
