"""Link units into an image: resolve symbols, place sections, size branches and fill in addresses.

Branches start at their shortest and only grow, so placing them again and again comes to an end.
"""

from __future__ import annotations

from typing import Final

from isa.asm.assembler import with_long_forms
from isa.asm.directives import to_bytes
from isa.asm.formula import NUMBER, Addresses, Formula, FormulaError, calculate
from isa.asm.operands import Written
from isa.asm.sizing import Option
from isa.asm.tokens import Sentence, symbol_name
from isa.asm.unit import (
    BRANCH,
    FILL,
    NOTHING,
    ORIGIN,
    SLEB,
    ULEB,
    Fragment,
    Section,
    Symbol,
    Unit,
    leb128,
)
from isa.binary.image import Image, Label, Line, Region, Segment, order
from isa.binary.placement import Output, Placement, is_reversed, lay_out
from isa.model import Operator, Space, Target
from isa.model.spaces import cells_in, code_area, noun, pack, unpack
from isa.source import Diagnostic, InputError, Location, error, suggest

MAX_ERRORS: Final = 100
MAX_CHAIN: Final = 100  # of symbols that are defined by other symbols
_PATIENT_ROUNDS: Final = 40  # after these, every branch takes its longest form
_ROUNDS: Final = 60
_ENTRY: Final = "_start"
_COPY: Final = ("__data_start", "__data_end", "__data_load")  # for whoever stands in for start-up


def link(
    target: Target,
    units: list[Unit],
    base: int | None = None,
    entry: str = _ENTRY,
    paged: bool = False,
) -> Image:
    """The program at `base`, or at the origin that a unit gives, or where code usually starts.

    With no `entry` the image is bare, and needs no room for a stack. With `paged`, code and data
    lie on different pages, as an operating system wants them.
    """
    for unit in units:
        if unit.origin is not None and base is not None and unit.origin != base:
            message = f"this file's origin is {unit.origin:#x}, but the program is at {base:#x}"
            raise error(Location(unit.file_name), message)
        base = base if unit.origin is None else unit.origin
    start = code_area(target).start if base is None else base
    while True:
        linker = _Linker(target, units, start, entry, paged)
        try:
            image = linker.run()
            break
        except InputError:
            if not linker.strained:
                raise
        units = [with_long_forms(target, it) if it in linker.strained else it for it in units]
    code = [region.address for region in image.regions if region.executable]
    if base is not None and base % target.code_align and code and code[0] != base:
        why = f"instructions lie at multiples of {target.code_align}"
        raise error(Location(), f"code cannot start at the base {base:#x}: {why}")
    return image


class _Scope(Addresses):
    """Symbols as one unit sees them."""

    def __init__(self, linker: _Linker, unit: Unit) -> None:
        self.linker = linker
        self.unit = unit

    def value(self, name: str) -> int:
        symbol = self.unit.symbols.get(name)
        if symbol is not None and symbol.sentence is not None and not symbol.exported():
            return self.address(symbol)
        found = self.linker.exported.get(name)
        if found is not None:
            return found[0].address(found[1])
        if name in self.linker.provided:
            return self.linker.provided[name]
        return 0 if self.is_absent(name) else super().value(name)

    def is_absent(self, name: str) -> bool:
        symbol = self.unit.symbols.get(name)
        if symbol is None or symbol.binding != "weak":
            return False
        return name not in self.linker.exported and name not in self.linker.provided

    def argument_at(self, address: int, operator: Operator) -> int:
        uses = self.linker.uses.get((self, operator))
        if uses is None:
            uses = self.linker.uses[self, operator] = _uses(self.unit, operator)
        if address not in uses:
            return super().argument_at(address, operator)
        return calculate(uses[address], self, address)

    def address(self, symbol: Symbol) -> int:
        fragment = symbol.fragment
        if fragment is not None:
            return fragment.at(symbol.offset)
        linker = self.linker
        formula = symbol.formula
        if formula is None:
            return linker.commons[symbol.name].fragments[0].address
        value = linker.computed.get(symbol)
        if value is None:
            if symbol in linker.chain:
                raise FormulaError(f"'{symbol.name}' is defined in terms of itself")
            if sum([1 + (it.formula or formula).depth for it in linker.chain]) > MAX_CHAIN:
                raise FormulaError(f"definitions nest deeper than the limit of {MAX_CHAIN}")
            linker.chain.append(symbol)
            try:
                value = linker.computed[symbol] = calculate(formula, self, 0)
            finally:
                linker.chain.pop()
        return value


def _uses(unit: Unit, operator: Operator) -> dict[int, Formula]:
    """What a unit's instructions apply an operator to, by their addresses."""
    placed: list[tuple[int, Option]] = []
    cell = unit.sections[".text"].space.cell_bytes
    for section in unit.sections.values():
        for fragment in section.fragments if section.loaded else []:
            placed += [(fragment.at(f.offset), f.options[0]) for f in fragment.fixups if f.options]
            if fragment.options:
                placed.append((fragment.at(len(fragment.data)), fragment.options[fragment.chosen]))
    found: dict[int, Formula] = {}
    for address, option in placed:
        for member in option.members:
            for value in member.values:
                if isinstance(value, Written) and value.operator is operator and value.formula:
                    found[address] = value.formula.args[0]
            address += 0 if option.packet else member.size // cell
    return found


def _strength(symbol: Symbol) -> int:
    return 1 if symbol.common_align else 0 if symbol.binding == "weak" else 2


def _first_values(target: Target, data: bytes) -> bytes:
    """Cells of RAM as the ROM holds them; see `first_values_size`."""
    mem, code, big = target.mem, target.code, target.big_endian
    if mem.unit == code.unit:
        return data
    step, cells = max(code.unit // mem.unit, 1) * mem.cell_bytes, cells_in(code, mem.unit)
    parts = [data[at : at + step].ljust(step, b"\0") for at in range(0, len(data), step)]
    return b"".join([pack(code, unpack(mem, part, big), cells, big) for part in parts])


class _Linker:
    def __init__(
        self, target: Target, units: list[Unit], base: int, entry: str, paged: bool
    ) -> None:
        self.target = target
        self.base = base
        self.entry = entry
        self.scopes = [_Scope(self, unit) for unit in units]
        self.exported: dict[str, tuple[_Scope, Symbol]] = {}
        self.commons: dict[str, Section] = {}
        self.computed: dict[Symbol, int] = {}  # the values of formulas, in the current placement
        self.uses: dict[tuple[_Scope, Operator], dict[int, Formula]] = {}  # likewise
        self.chain: list[Symbol] = []
        self.strained: set[Unit] = set()  # those with a statement that a longer form may save
        self.owners: dict[Section, _Scope] = {}  # of those that are loaded, in the files' order
        self.diagnostics: list[Diagnostic] = []
        self.where = Location(units[0].file_name if len(units) == 1 else "")
        self._resolve()
        self._gather()
        if target.dialect.variables and not entry:
            self._add_variables()
        found = self._entry() if entry else None
        opening = None if found is None or found[1].fragment is None else found[1].fragment.section
        self.placement = Placement(target, list(self.owners), opening, base, not entry, paged)
        self.provided = self.placement.symbols

    def run(self) -> Image:
        self._place()
        self._check_references()
        self._check()
        self._relax()
        self.placement.check_room(self.where)
        image = self._image()
        self._check()
        return image

    def _report(self, sentence: Sentence | None, message: str, position: int = 0) -> None:
        if len(self.diagnostics) < MAX_ERRORS:
            where = self.where if sentence is None else sentence.where(position)
            self.diagnostics.append(Diagnostic(where, message))

    def _check(self) -> None:
        if self.diagnostics:
            raise InputError(self.diagnostics)

    def _resolve(self) -> None:
        for scope in self.scopes:
            for name in scope.unit.defined:
                symbol = scope.unit.symbols[name]
                other = self.exported.get(name)
                if other is None or _strength(symbol) > _strength(other[1]):
                    self.exported[name] = (scope, symbol)
                elif _strength(symbol) == 2:
                    message = f"duplicate symbol '{name}', first defined at {other[1].where()}"
                    self._report(symbol.sentence, message)

    def _add_variables(self) -> None:
        """Give a cell to each symbol that nothing defines or declares, in order of first use."""
        for scope in self.scopes:
            for name in scope.unit.undefined:
                known = name in self.exported or name.startswith(("__", ".L"))
                if not known and not scope.unit.symbol(name).binding:
                    symbol = Symbol(name)
                    symbol.common_size = symbol.common_align = 1
                    self.exported[name] = (scope, symbol)
                    self._common(scope, symbol)

    def _check_references(self) -> None:
        for scope in self.scopes:
            for name in scope.unit.undefined:
                if name not in self.exported and name not in self.provided:
                    self._undefined(scope.unit, name)
        if self.entry and self._entry() is None:
            self._report(None, f"there is no entry point: define '{self.entry}'")

    def _undefined(self, unit: Unit, name: str) -> None:
        if len(self.diagnostics) >= MAX_ERRORS:
            return
        own = [it for it, symbol in unit.symbols.items() if symbol.sentence and "\0" not in it]
        hint = suggest(name, [*self.exported, *own][:2000])
        for scope in self.scopes:
            hidden = scope.unit.symbols.get(name)
            if hidden is not None and hidden.sentence is not None and not name.startswith(".L"):
                hint = f"; the one at {hidden.where()} is not global"
        sentence = unit.references[name]
        names = [symbol_name(token) for token in sentence.tokens]
        position = names.index(name) if name in names else 0
        self._report(sentence, f"undefined symbol '{name}'{hint}", position)

    def _entry(self) -> tuple[_Scope, Symbol] | None:
        name = self.entry or _ENTRY
        found = self.exported.get(name)
        for scope in self.scopes:
            symbol = scope.unit.symbols.get(name)
            if found is None and symbol is not None and symbol.sentence is not None:
                found = (scope, symbol)
        return found

    def _gather(self) -> None:
        for scope in self.scopes:
            for section in scope.unit.sections.values():
                if section.loaded:
                    self.owners[section] = scope
                for fragment in section.fragments:
                    fragment.chosen = fragment.tail_size = 0
                    if fragment.tail == BRANCH:
                        fragment.tail_size = fragment.options[0].size
                    elif fragment.tail == FILL and fragment.amount.kind == NUMBER:
                        fragment.tail_size = fragment.amount.value * len(fragment.pattern)
                if not section.loaded:
                    lay_out(section, 0)
            for name in scope.unit.defined:
                symbol = scope.unit.symbols[name]
                if symbol.common_align and self.exported[name][1].common_align:
                    self._common(scope, symbol)

    def _common(self, scope: _Scope, symbol: Symbol) -> None:
        block = self.commons.get(symbol.name)
        if block is None:
            block = self.commons[symbol.name] = Section(".bss", "aw", True, self.target.mem)
            self.owners[block] = scope
        block.align = max(block.align, symbol.common_align)
        size = symbol.common_size * block.space.cell_bytes
        block.fragments[0].tail_size = max(block.fragments[0].tail_size, size)

    def _relax(self) -> None:
        open_ended: list[tuple[_Scope, Fragment]] = []
        for section, scope in self.owners.items():
            for fragment in section.fragments:
                if fragment.tail in (BRANCH, ORIGIN) or fragment.amount.kind != NUMBER:
                    open_ended.append((scope, fragment))
        moved: Fragment | None = None
        for count in range(_ROUNDS):
            moved = None
            for scope, fragment in open_ended:
                if self._resize(scope, fragment, count == _PATIENT_ROUNDS):
                    moved = fragment
            if moved is None:
                return
            self._place()
        assert moved is not None
        self._report(moved.sentence, "the size of this depends on itself, and never settles")
        self._check()

    def _resize(self, scope: _Scope, fragment: Fragment, longest: bool) -> bool:
        """Fit a tail to the current placement, and say whether its size changed."""
        before = fragment.tail_size
        here = fragment.at(len(fragment.data))
        if fragment.tail == BRANCH:
            while fragment.chosen + 1 < len(fragment.options):
                try:
                    fragment.options[fragment.chosen].encode(self.target, scope, here)
                    if not longest:
                        break
                except FormulaError:
                    pass
                fragment.chosen += 1
            fragment.tail_size = fragment.options[fragment.chosen].size
            return fragment.tail_size != before
        try:
            size = self._gap(scope, fragment)
        except FormulaError:
            size = 0  # reported if it is still so at the end
        if fragment.tail >= ULEB:
            fragment.tail_size = max(size, before)
            return size > before
        if fragment.tail == ORIGIN:
            wanted = (
                here
                + size // fragment.section.space.cell_bytes
                - fragment.section.fragments[0].address
            )
            changed = wanted != fragment.chosen
            fragment.chosen = wanted
            return changed
        fragment.tail_size = max(size, 0)
        return fragment.tail_size != before

    def _gap(self, scope: _Scope, fragment: Fragment) -> int:
        amount = calculate(fragment.amount, scope, 0)
        if fragment.tail == FILL:
            return amount * len(fragment.pattern)
        if fragment.tail >= ULEB:
            return len(leb128(amount, fragment.tail == SLEB))
        if not scope.unit.is_address(fragment.amount):
            amount += fragment.section.fragments[0].address
        return (amount - fragment.address) * fragment.section.space.cell_bytes - len(fragment.data)

    def _place(self) -> None:
        self.computed, self.uses = {}, {}
        self.placement.place()

    def _image(self) -> Image:
        image, placement = Image([], self.base), self.placement
        image.target = self.target
        image.regions = placement.regions()
        image.segments = self._segments()
        regions = {section: it.region for it in placement.outputs for section in it.members}
        for scope in self.scopes:
            self._add_labels(image, scope, regions)
            for item in scope.unit.listing:
                if item.first.section.loaded:
                    address = item.first.at(item.start)
                    size = item.last.at(item.end) - address
                    image.lines.append(Line(address, size, item.text, item.first.section.space))
        for name, value in self.provided.items():
            if name not in self.exported and (self.entry or self._is_used(name) or name in _COPY):
                label = Label(name, value)
                label.binding = "global"
                image.add_label(label)
        entry = self._entry()
        if entry is not None and not self.diagnostics and self.target.memory.rom is None:
            image.entry = entry[0].address(entry[1]) % (1 << self.target.address_bits)
        return image

    def _segments(self) -> list[Segment]:
        target, placement, segments = self.target, self.placement, list[Segment]()
        fixed = [output for output in placement.outputs if not output.region.writable]
        code = self._contents(target.code, self.base, fixed)
        start, end = placement.data_start, max(placement.end, placement.top if self.entry else 0)
        writable = placement.outputs[len(fixed) :]
        data = self._contents(target.mem, start, writable)
        if target.memory.rom is not None:
            if placement.first_values.size:
                before = (placement.first_values.address - self.base) * target.code.cell_bytes
                size = (self.provided["__data_end"] - start) * target.mem.cell_bytes
                code = code.ljust(before, b"\0") + _first_values(target, data.ljust(size, b"\0"))
            data = b""
        if code:
            segments.append(Segment(self.base, code, 0, False, True, target.code))
        if end > start:
            runs = any([output.region.executable for output in writable])
            segments.append(Segment(start, data, end - start, True, runs, target.mem))
        return sorted(segments, key=order)

    def _is_used(self, name: str) -> bool:
        return any([name in scope.unit.references for scope in self.scopes])

    def _contents(self, space: Space, start: int, outputs: list[Output]) -> bytes:
        data = bytearray()
        for output in outputs:
            for section in output.members:
                scope = self.owners[section]
                for fragment in section.fragments:
                    if output.zeroed:
                        self._check_gap(scope, fragment)
                    elif fragment.data or fragment.tail_size or fragment.tail != NOTHING:
                        offset = (fragment.address - start) * space.cell_bytes
                        data.extend(bytes(offset - len(data)))
                        data.extend(self._fixed(scope, fragment))
                        data.extend(self._tail(scope, fragment))
                if is_reversed(section) and section.fragments:
                    first = (section.fragments[0].address - start) * space.cell_bytes
                    word = cells_in(space, self.target.code.address) * space.cell_bytes
                    entries = [data[at : at + word] for at in range(first, len(data), word)]
                    data[first:] = b"".join(reversed(entries))
        return bytes(data)

    def _fixed(self, scope: _Scope, fragment: Fragment) -> bytearray:
        data = bytearray(fragment.data)
        for fixup in fragment.fixups:
            here, space = fragment.at(fixup.offset), fragment.section.space
            try:
                if fixup.options:
                    patch = self._encode(scope, fixup.options, here)
                else:
                    assert fixup.formula is not None
                    value = calculate(fixup.formula, scope, here)
                    patch = to_bytes(self.target, space, value, fixup.size, fixup.formula.modular)
                data[fixup.offset : fixup.offset + fixup.size] = patch
            except FormulaError as failure:
                self._report(fixup.sentence, str(failure))
        return data

    def _encode(self, scope: _Scope, options: list[Option], address: int) -> bytes:
        """The first that can be encoded; otherwise the first one's failure is raised."""
        reason = ""
        for option in options:
            try:
                return option.encode(self.target, scope, address)
            except FormulaError as failure:
                reason = reason or str(failure)
        if scope.unit.text:
            self.strained.add(scope.unit)
        raise FormulaError(reason)

    def _tail(self, scope: _Scope, fragment: Fragment) -> bytes:
        size = fragment.tail_size
        if fragment.tail < BRANCH:
            self._check_gap(scope, fragment)
            count, left = divmod(size, len(fragment.pattern))
            if 0 < left <= len(fragment.ends):
                return fragment.pattern * count + fragment.ends[left - 1]
            return bytes(left) + fragment.pattern * count
        try:
            if fragment.tail != BRANCH:
                return leb128(calculate(fragment.amount, scope, 0), fragment.tail == SLEB, size)
            here = fragment.at(len(fragment.data))
            return self._encode(scope, [fragment.options[fragment.chosen]], here)
        except FormulaError as failure:
            self._report(fragment.sentence, str(failure))
            return bytes(size)

    def _check_gap(self, scope: _Scope, fragment: Fragment) -> None:
        try:
            size = self._gap(scope, fragment) if fragment.tail in (FILL, ORIGIN) else 0
            if size < 0:
                space = fragment.section.space
                cells = -size // space.cell_bytes
                raise FormulaError(f"this would go back by {cells} {noun(space)}s")
        except FormulaError as failure:
            self._report(fragment.sentence, str(failure))

    def _add_labels(self, image: Image, scope: _Scope, regions: dict[Section, Region]) -> None:
        for name, symbol in scope.unit.symbols.items():
            if symbol.sentence is None or (
                symbol.exported() and self.exported[name][1] is not symbol
            ):
                continue
            if name.startswith(".L") and not symbol.exported() and symbol.formula is None:
                continue
            try:
                label = Label(name, scope.address(symbol) % (1 << self.target.address_bits))
                label.size = calculate(symbol.size or Formula(), scope, 0) % (
                    1 << self.target.address_bits
                )
            except FormulaError as failure:
                self._report(symbol.sentence, str(failure))
                continue
            label.kind = symbol.kind
            label.binding = symbol.binding or "local"
            if symbol.fragment is not None:
                if not symbol.fragment.section.loaded:
                    continue
                region = regions[symbol.fragment.section]
                label.region = region if region.size else None
            elif symbol.formula is None or scope.unit.is_address(symbol.formula):
                space = self._space_of(scope.unit, symbol)
                for region in image.regions:
                    if (
                        region.space.name == space.name
                        and 0 <= label.address - region.address < region.size
                    ):
                        label.region = region
            if symbol.exported() or not name.startswith(".L"):
                image.add_label(label)

    def _space_of(self, unit: Unit, symbol: Symbol) -> Space:
        """That of a common block, or of the label in a symbol's formula."""
        for name in [] if symbol.formula is None else symbol.formula.symbols():
            other = unit.symbols.get(name)
            if other is not None and other.fragment is not None:
                return other.fragment.section.space
        return self.target.mem
