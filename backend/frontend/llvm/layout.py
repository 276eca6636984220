"""LLVM's types, and how a data layout places them in memory. Equal types are one object."""

from __future__ import annotations

import re
from typing import Final

from isa.model.data_model import DataModel

VOID: Final = 0
INTEGER: Final = 1
FLOAT: Final = 2
POINTER: Final = 3
VECTOR: Final = 4
ARRAY: Final = 5
STRUCT: Final = 6

MAX_INTEGER_BITS: Final = 4096
MAX_SCALARS: Final = 4096  # in one value; variables in memory may be of any size
MAX_ALIGNMENT: Final = 1 << 32  # LLVM's own limit; it gives a null pointer nearly this much

_FLOATS: Final = {"half": 16, "float": 32, "double": 64, "fp128": 128}
_SIZED_ITEM: Final = re.compile(r"([pifva])([0-9]{0,8})((?::[0-9]{1,8})+)")
_NUMBERED_ITEM: Final = re.compile(r"([AS])([0-9]{1,8})")
_SOFTWARE_SPACES: Final = 256  # LLVM's machines give those from here on meanings of their own


def round_up(value: int, multiple: int) -> int:
    return (value + multiple - 1) // multiple * multiple


def _power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


class Type:
    def __init__(self, kind: int, name: str, width: int, size: int, align: int) -> None:
        self.kind = kind
        self.name = name
        self.width = width  # in bits, of a scalar or a vector
        self.size = round_up(size, align)  # in bytes, from one in an array to the next
        self.align = align
        self.count = 1  # of elements
        self.lane: Type = self  # a vector's element
        self.members: list[Type] = []  # a struct's fields, or the one type of all elements
        self.offsets: list[int] = []  # of the fields
        self.scalars = 0 if kind == VOID else 1  # how many a value is taken apart into
        self.depth = 0
        self.space = 0  # the address space that a pointer points into
        self._leaves: list[Type] = []
        self._places: list[int] = []

    def leaves(self) -> list[Type]:
        """The types of a value's scalars."""
        if self.scalars and not self._leaves:
            self._flatten(self, 0)
        return self._leaves

    def listed(self) -> list[Type]:
        """The type of each member of an array or a struct that holds any scalars."""
        return self.members * (self.count if self.kind == ARRAY and self.scalars else 1)

    def places(self) -> list[int]:
        """The scalars' offsets in memory; -1 for those that do not fill whole bytes."""
        self.leaves()
        return self._places

    def _flatten(self, part: Type, offset: int) -> None:
        if part.kind == STRUCT:
            for index, member in enumerate(part.members):
                self._flatten(member, offset + part.offsets[index])
        elif part.kind == ARRAY:
            for index in range(part.count if part.scalars else 0):
                self._flatten(part.members[0], offset + index * part.members[0].size)
        else:
            width = part.lane.width
            for index in range(part.count):
                self._leaves.append(part.lane)
                packed = part.kind == VECTOR and width % 8 != 0
                self._places.append(-1 if packed else offset + index * width // 8)


class Layout:
    """Without a `datalayout`, pointers are as the data model has them, or else a word wide (64 bits
    outside address space 0), and scalars have their natural alignment up to the model's most."""

    def __init__(self, word: int, big_endian: bool, model: DataModel, description: str) -> None:
        """Raises ValueError if the description is malformed."""
        self.big_endian = big_endian
        self.model = model
        self._word = word
        self.stack_space = 0 if description else model.stack_space
        self.stack_align = 0  # in bytes, if it is stated
        self._non_integral: list[str] = []
        self._described = bool(description)
        self._most = model.max_align
        self._pointers = {0: 64 if description else word}
        self._aligns: dict[str, int] = {}  # by the layout's own keys, such as "i64" and "p0"
        if description:
            self._describe(description)
        else:
            self._pointers.update({n: space.bits for n, space in model.address_spaces.items()})
        self.void = Type(VOID, "void", 0, 0, 1)
        self.by_name = {"void": self.void}
        for name, width in _FLOATS.items():
            self.by_name[name] = self._scalar(FLOAT, name, width, f"f{width}")
        self.boolean = self.integer(1)
        self.address = self.pointer(0)

    def _describe(self, description: str) -> None:
        self.big_endian = False
        self._aligns = {"i8": 1, "i16": 2, "i32": 4, "i64": 4}
        for item in description.split("-"):
            sized, numbered = _SIZED_ITEM.fullmatch(item), _NUMBERED_ITEM.fullmatch(item)
            if item in ("e", "E"):
                self.big_endian = item == "E"
            elif numbered is not None and numbered[1] == "A":
                self.stack_space = int(numbered[2])
            elif numbered is not None:
                self.stack_align = int(numbered[2]) // 8
                if self.stack_align & (self.stack_align - 1):
                    raise ValueError(item)
            elif item.startswith("ni:"):
                self._non_integral = item.split(":")
            elif sized is not None:
                letter, number = sized[1], int(sized[2] or "0")
                fields = [int(field) for field in sized[3][1:].split(":")]
                if letter == "p":
                    width = fields[0]
                    if width % 8 or not 0 < width <= MAX_INTEGER_BITS:
                        raise ValueError(item)
                    self._pointers[number] = width
                    fields = fields[1:] or [width]
                align = max(fields[0] // 8, 1)
                if fields[0] % 8 or align & (align - 1):
                    raise ValueError(item)
                self._aligns[f"{letter}{number}"] = align
            elif not item or item[0] not in "mnPGF":
                raise ValueError(item)

    def _scalar(self, kind: int, name: str, width: int, key: str) -> Type:
        size = (width + 7) // 8
        natural = _power_of_two(size) if self._described else min(_power_of_two(size), self._most)
        return Type(kind, name, width, size, self._aligns.get(key, natural))

    def integer(self, width: int) -> Type:
        name = f"i{width}"
        found = self.by_name.get(name)
        if found is None:
            listed = sorted([int(key[1:]) for key in self._aligns if key[0] == "i"])
            like = [other for other in listed if other >= width] + listed[-1:] + [width]
            found = self.by_name[name] = self._scalar(INTEGER, name, width, f"i{like[0]}")
        return found

    def pointer(self, space: int) -> Type:
        name = f"ptr addrspace({space})" if space else "ptr"
        found = self.by_name.get(name)
        if found is None:
            width = self._pointers.get(space, self._pointers[0] if self._described else 64)
            key = f"p{space}" if space in self._pointers else "p0"
            found = self.by_name[name] = self._scalar(POINTER, name, width, key)
            found.space = space
        return found

    def is_memory(self, space: int) -> bool:
        """Whether the target lists an address space, or it is another name for its one memory."""
        if self.model.address_spaces:
            return space in self.model.address_spaces
        if space >= _SOFTWARE_SPACES or str(space) in self._non_integral:
            return False
        narrower = self.pointer(space).width < self.address.width
        return space == self.stack_space or not narrower

    def sequence(self, kind: int, count: int, element: Type) -> Type:
        name = f"<{count} x {element.name}>" if kind == VECTOR else f"[{count} x {element.name}]"
        found = self.by_name.get(name)
        if found is not None:
            return found
        if kind == VECTOR:
            width = count * element.width
            size = (width + 7) // 8
            align = self._aligns.get(f"v{width}", _power_of_two(size))
            found = Type(VECTOR, name, width, size, align)
            found.lane = element
        else:
            found = Type(ARRAY, name, 0, count * element.size, element.align)
        found.count = count
        found.members = [element]
        found.scalars = count * element.scalars
        found.depth = element.depth + 1
        self.by_name[name] = found
        return found

    def struct(self, members: list[Type], packed: bool, name: str = "") -> Type:
        if not name:
            name = "{ " + ", ".join([member.name for member in members]) + " }"
            name = f"<{name}>" if packed else name
        found = self.by_name.get(name)
        if found is not None:
            return found
        offsets, size = [], 0
        align = 1 if packed else self._aligns.get("a0", 1)
        for member in members:
            if not packed:
                size = round_up(size, member.align)
                align = max(align, member.align)
            offsets.append(size)
            size += member.size
        found = self.by_name[name] = Type(STRUCT, name, 0, size, align)
        found.count = len(members)
        found.members = members
        found.offsets = offsets
        found.scalars = sum(member.scalars for member in members)
        found.depth = max([0] + [member.depth for member in members]) + 1
        return found

    def passed_widths(self, whole: Type) -> list[int]:
        """Of the scalars that a value is passed as: its own, but for the elements of a vector that
        the data model packs into words."""
        bits, word = self.model.packed_bits, self._word
        if whole.kind == VECTOR and whole.lane.width == bits:
            return [word] * (round_up(whole.width, word) // word)
        if not bits or whole.kind <= VECTOR:
            return [leaf.width for leaf in whole.leaves()]
        return [width for member in whole.listed() for width in self.passed_widths(member)]

    def shaped_like(self, model: Type, lane: Type) -> Type:
        """`lane`, or as many of them as `model` has if that is a vector."""
        return self.sequence(VECTOR, model.count, lane) if model.kind == VECTOR else lane
