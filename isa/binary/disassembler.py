"""Turn an image into text that the assembler turns back into the same bytes.

Each line is assembled again before it is printed. An instruction that would come out differently,
such as a small number in a long encoding, is given as data with the instruction in a comment.
"""

from __future__ import annotations

from isa.asm.assembler import Assembler
from isa.asm.formula import HERE, Addresses, FormulaError
from isa.asm.packet_text import packet_options
from isa.asm.printer import Printer
from isa.asm.tokens import Sentence, tokenise
from isa.binary.formats import cells_text
from isa.binary.image import Image, Line, Segment
from isa.expr import ops
from isa.model import Immediate, Space, Target, Value
from isa.model.encoding import Decoded, Decoder
from isa.model.packets import decode_group
from isa.source import InputError, Location

_DATA_PER_LINE = 16
_COMMENT_COLUMN = 44


class _Only(Addresses):
    """Every symbol at one address, for a statement whose only symbol is its own place."""

    def __init__(self, address: int) -> None:
        self.address = address

    def value(self, name: str) -> int:
        return self.address


class _Item:
    def __init__(self, address: int, data: bytes, members: list[Decoded]) -> None:
        self.address = address
        self.data = data
        self.members = members  # an instruction, those of a packet, or none for data


def disassemble(target: Target, image: Image) -> str:
    """Source text, with each instruction's address and bytes in a comment."""
    text = []
    for line in read_lines(target, image):
        if line.size and not line.text.startswith("  ."):
            data = cells_text(target, line.space, image.read(line.address, line.size))
            note = f"{target.comment} {line.address:0{(line.space.address + 3) // 4}x}  {data}"
            text.append(f"{line.text:{_COMMENT_COLUMN}} {note}\n")
        else:
            text.append(line.text + "\n")
    return "".join(text)


def read_lines(target: Target, image: Image) -> list[Line]:
    lines = _Disassembler(target, image, target.code).run()
    if target.code is not target.mem and (data := _Disassembler(target, image, target.mem).run()):
        lines += [Line(data[0].address, 0, "  .data", target.mem), *data]
    return lines


class _Disassembler:
    def __init__(self, target: Target, image: Image, space: Space) -> None:
        self.target = target
        self.space = space
        self.cell = space.cell_bytes
        self.segments: list[Segment] = [it for it in image.segments if it.space.name == space.name]
        self.regions = [it for it in image.regions if it.space.name == space.name]
        self.decoder = Decoder(target)
        self.printers = [Printer(target), Printer(target, aliases=False)]
        self.assembler = Assembler(target, "")
        self.names: dict[int, list[str]] = {}
        self.verdicts: dict[tuple[str, bytes], bool] = {}
        taken: set[str] = set()
        for label in sorted(image.labels, key=lambda label: label.binding == "local"):
            here = label.region is not None and label.region.space.name == space.name
            if here and not label.name.startswith(".L"):
                name = label.name
                while name in taken or name == HERE:
                    name += f".{label.address:x}"
                taken.add(name)
                self.names.setdefault(label.address, []).append(name)

    def run(self) -> list[Line]:
        items = self._items()
        starts = {item.address for item in items}
        self.names = {address: self.names[address] for address in self.names if address in starts}
        for item in items:
            for member in item.members:
                for address in _destinations(self.target, member).values():
                    if address in starts:
                        self.names.setdefault(address, [f".L{address:x}"])
        lines: list[Line] = []
        sections = {region.address: region.name for region in self.regions}
        end = items[0].address if items else 0
        for item in items:
            if item.address > end:
                lines.append(Line(end, 0, f"  .zero {item.address - end}"))
            if item.address in sections:
                title = ascii(sections[item.address])[1:-1]
                lines.append(Line(item.address, 0, f"{self.target.comment} section {title}"))
            for name in self.names.get(item.address, []):
                lines.append(Line(item.address, 0, self.printers[0].symbol(name) + ":"))
            lines.append(Line(item.address, len(item.data) // self.cell, "  " + self._text(item)))
            end = item.address + len(item.data) // self.cell
        for line in lines:
            line.space = self.space
        return lines

    def _items(self) -> list[_Item]:
        """The image cut into instructions and rows of data, none of which spans a label."""
        items: list[_Item] = []
        regions = self.regions
        marks = {
            *self.names,
            *(it.address for it in regions),
            *(it.address + it.size for it in regions),
        }
        for segment in self.segments:
            end = segment.address + segment.stored
            cuts = [segment.address, *sorted(at for at in marks if segment.address < at < end), end]
            for start, stop in zip(cuts, cuts[1:], strict=False):
                inside = [it for it in regions if 0 <= start - it.address < it.size]
                code = any(it.executable for it in inside) if regions else segment.executable
                first = (start - segment.address) * self.cell
                data = segment.data[first : first + (stop - start) * self.cell]
                items.extend(self._code(data, start) if code else _rows(data, start, self.cell))
        return items

    def _code(self, data: bytes, address: int) -> list[_Item]:
        items = []
        offset = 0
        step, cell = self.target.code_align, self.cell
        while offset < len(data):
            here = address + offset // cell
            members = [] if here % step else decode_group(self.decoder, data, offset, here)
            size = sum([member.size for member in members]) or (step - here % step) * cell
            if not members and not any(data[offset : offset + size]):
                size = max(size, _zeros(data, offset) // (step * cell) * step * cell)
            items.append(_Item(here, data[offset : offset + size], members))
            offset += size
        return items

    def _text(self, item: _Item) -> str:
        if not item.members:
            return self._data(item.data)
        for printer in self.printers:
            texts = [self._member(printer, item, member, False) for member in item.members]
            key = (_packet(texts), item.data)
            if key not in self.verdicts:
                self.verdicts[key] = self._encoded(texts, item.address) == item.data
            if self.verdicts[key]:
                return _packet([self._member(printer, item, it, True) for it in item.members])
        text = _packet([self._member(self.printers[0], item, it, True) for it in item.members])
        return f"{self._data(item.data):{_COMMENT_COLUMN - 2}} {self.target.comment} {text}"

    def _member(self, printer: Printer, item: _Item, decoded: Decoded, named: bool) -> str:
        values: list[Value] = list(decoded.values)
        for position, address in _destinations(self.target, decoded).items():
            distance = address - item.address - self.target.dialect.here
            values[position] = Immediate(ops.signed(distance, self.space.address), HERE)
            if named and address in self.names:
                values[position] = Immediate(0, self.names[address][0])
        return printer.instruction(decoded.instr, values, decoded.kinds)

    def _encoded(self, texts: list[str], address: int) -> bytes:
        choices = []
        try:
            for text in texts:
                tokens = ['"here"' if token == HERE else token for token in tokenise(text)]
                sentence = Sentence(tokens, Location(), -1)
                choices.append(self.assembler.options(sentence))
            options = packet_options(self.target, choices, sentence) if choices[1:] else choices[0]
        except InputError:
            return b""
        for option in options:
            try:
                return option.encode(
                    self.target, _Only(address + self.target.dialect.here), address
                )
            except FormulaError:
                continue
        return b""

    def _data(self, data: bytes) -> str:
        if not any(data):
            return f".zero {len(data) // self.cell}"
        cells = [f"0x{cell}" for cell in cells_text(self.target, self.space, data).split()]
        return (".byte " if self.space.unit == 8 else ".cell ") + ", ".join(cells)


def _packet(texts: list[str]) -> str:
    return texts[0] if len(texts) == 1 else "{ " + "; ".join(texts) + " }"


def _destinations(target: Target, decoded: Decoded) -> dict[int, int]:
    """The addresses of an instruction's relative operands, by position."""
    return {
        position: value.value & ops.mask(target.code.address)
        for position, value in enumerate(decoded.values)
        if decoded.kinds[position].relative and isinstance(value, Immediate)
    }


def _zeros(data: bytes, offset: int) -> int:
    end = offset
    while end < len(data) and not data[end]:
        end += 1
    return end - offset


def _rows(data: bytes, address: int, cell: int) -> list[_Item]:
    items = []
    offset = 0
    while offset < len(data):
        size = max(_zeros(data, offset), _DATA_PER_LINE) // cell * cell
        items.append(_Item(address + offset // cell, data[offset : offset + size], []))
        offset += size
    return items
