"""Print machine IR, which is the target's assembly with what assembly lacks spelt out.

`%name` is a virtual register, with `:class` where its definition does not say; `%out<-%in` is a
two-address operand; `%stack.N` is a frame slot, declared by `.slot`. Upper-case names are
pseudo-instructions. Notes such as `uses(...)` and `volatile` follow an instruction. The
directives of `mir_marks` give the rest.
"""

from __future__ import annotations

from backend import ir, mir
from backend.mir import Label, MachineBlock, MachineFunction, MachineInstr
from backend.target.context import Context
from backend.target.lemmas import holds
from backend.target.target_info import TargetInfo
from backend.text.mir_marks import block_mark, function_marks
from isa.asm.printer import Printer
from isa.asm.tokens import quote
from isa.model import Immediate, Instruction, Register, RegisterClass, Value


def implied_class(target_info: TargetInfo, desc: Instruction, position: int) -> RegisterClass:
    """The class of a virtual register that an instruction defines, unless it is written."""
    if desc.index < 0:
        words = len(desc.uses) if desc.index == mir.GATHER else 1
        return target_info.data.get(target_info.target.word * words) or target_info.word_class()
    registers = desc.operands[position].classes[0]
    home = (target_info.uniform if registers.uniform else target_info.data).get(registers.bits)
    return home if home is not None and home.within >> registers.index & 1 else registers


def name_blocks(function: MachineFunction, prefix: str, afresh: bool = False) -> list[bool]:
    """Name every label, and return for each block whether something refers to it."""
    wanted = [False] * len(function.blocks)
    for index, block in enumerate(function.blocks):
        block.index = index
        block.label.symbol = block.name if block.name and not afresh else f"{prefix}{index}"
    for block in function.blocks:
        wanted[block.index] |= bool(block.name)
        for entry in block.table.entries if block.table is not None else []:
            wanted[entry.index] = True
        for instr in block.instrs:
            for value in instr.ops:
                if isinstance(value, Label):
                    value.symbol = value.block.label.symbol
                    wanted[value.block.index] = True
    return wanted


class _Writer:
    def __init__(
        self, function: MachineFunction, context: Context, printer: Printer, marks: bool
    ) -> None:
        self.function = function
        self.marks = marks
        self.context = context
        self.target_info = context.target_info
        self.printer = printer
        self.names: dict[int, str] = {}
        self.taken = {register.name for register in function.virtuals}
        self.defined = {r.index for b in function.blocks for i in b.instrs for r in i.defs()}
        self.count = 0

    def name(self, register: Register, implied: RegisterClass | None = None) -> str:
        registers = register.virtual_class
        if registers is None:
            return register.name
        name = self.names.get(register.index) or register.name
        if self.marks and not name and f"%{register.index}" not in self.taken:
            name = f"%{register.index}"  # which the reader gives this index again
        while not name:
            fresh = f"%t{self.count}" if self.marks else f"%{self.count}"
            name = "" if fresh in self.taken else fresh
            self.count += 1
        first = register.index not in self.names
        self.names[register.index] = name
        if (
            implied is not None
            and implied is not registers
            or first
            and register.index not in self.defined
        ):
            return f"{name}:{registers.name}"
        return name

    def list_of(self, registers: list[Register], implied: RegisterClass | None = None) -> str:
        return ", ".join([self.name(register, implied) for register in registers])

    def value(self, value: Value, implied: RegisterClass | None) -> str:
        if isinstance(value, Register):
            return self.name(value, implied)
        assert isinstance(value, Immediate)
        if value.slot < 0 and not value.symbol:
            return str(value.value)
        text = self.printer.symbol(value.symbol) if value.symbol else f"%stack.{value.slot}"
        return text + (f"{value.value:+}" if value.value else "")

    def instruction(self, instr: MachineInstr, block: MachineBlock) -> str:
        desc = instr.desc
        made_up = desc.index < 0 or self.context.instr_info.macro(desc) is not None
        text = self._pseudo(instr, block) if made_up else self._real(instr)
        abi = self.target_info.abi
        if instr.flags & (mir.CALL | mir.RETURN):
            usual = abi.arguments if instr.flags & mir.CALL else abi.results
            if instr.extra_uses != usual:
                text += f"  uses({self.list_of(instr.extra_uses)})"
            if not instr.flags & mir.RETURN and instr.extra_defs != abi.results:
                text += f"  defs({self.list_of(instr.extra_defs)})"
            if instr.clobbers is not None and instr.clobbers != self.target_info.abi.call_clobbers:
                lost = [self.context.target.registers[unit] for unit in instr.clobbers]
                text += f"  clobbers({self.list_of(lost)})"
        if block.table is not None and instr is block.instrs[-1]:
            labels = ", ".join([entry.label.symbol for entry in block.table.entries])
            text += f"  table({self.printer.symbol(block.table.name)}, {labels})"
        text += "  twice" if instr.flags & mir.TWICE else ""
        text += "  volatile" if instr.flags & mir.VOLATILE else ""
        return text + ("  joined" if instr.flags & mir.JOINED else "")

    def _real(self, instr: MachineInstr) -> str:
        desc, values = instr.desc, instr.ops.copy()
        for position in range(len(desc.operands)):
            value = values[position]
            if isinstance(value, Register):
                implied = (
                    implied_class(self.target_info, desc, position)
                    if position in desc.defs
                    else None
                )
                if implied is not None and value.bits != self.target_info.target.word:
                    # The same text may fit an instruction that writes a word.
                    implied = implied if self.context.target.lanes else RegisterClass()
                text = self.name(value, implied)
                if position in desc.tied:
                    old = instr.register(len(desc.operands) + desc.tied.index(position))
                    text += "" if old is value else f"<-{self.name(old)}"
                if text != value.name or value.virtual_class is not None:
                    shown = values[position] = Register(text, value.index, value.bits)
                    shown.virtual_class = value.virtual_class
        return self.printer.instruction(desc, values)

    def _pseudo(self, instr: MachineInstr, block: MachineBlock) -> str:
        desc = instr.desc
        if desc.index == mir.ASM:
            return self._asm(instr)
        implied = implied_class(self.target_info, desc, 0) if desc.defs or desc.index < 0 else None
        if desc.index == mir.COPY and not holds(implied, instr.ops[1]):
            implied = RegisterClass()
        if self.marks and desc.index in (mir.COPY, mir.PHI):
            # The reader takes the class from the source.
            for source in instr.uses():
                physical = source.virtual_class is None and source is not mir.NOTHING
                home = self.context.instr_info.class_of(source) if physical else None
                if (home or source.virtual_class or implied) is not implied:
                    implied = RegisterClass()
        parts = [self.value(v, None if i else implied) for i, v in enumerate(instr.ops)]
        if desc.index == mir.PHI:
            # In the order of the blocks, which is all that the text keeps.
            for _, way in sorted((pred.index, way) for way, pred in enumerate(block.preds)):
                source, label = instr.extra_uses[way], block.preds[way].label
                parts.append(f"[{self.name(source)}, {label.symbol}]")
        if desc.index == mir.CONST and instr.immediate(1).operator is not None:
            parts.append("high")
        return f"{desc.name} {', '.join(parts)}"

    def _asm(self, instr: MachineInstr) -> str:
        assert instr.asm is not None and instr.asm_values is not None
        parts = [quote(instr.asm.text)]
        for number, operand in enumerate(instr.asm.operands):
            value = instr.asm_values[number]
            if value is mir.NOTHING:
                value = mir.asm_register(instr, number)
            text = self.value(value, self.target_info.word_class() if operand.result >= 0 else None)
            if operand.result >= 0 and operand.input >= 0:
                text += f"<-{self.name(instr.extra_uses[mir.asm_use(instr, number)])}"
            role = "early" if operand.early else "out" if operand.result >= 0 else "in"
            parts.append(f"{'mem' if operand.constraint == 'm' else role} {text}")
        registers = self.context.target.registers
        parts += [f"clobber {registers[unit].name}" for unit in instr.clobbers or []]
        return f"ASM {', '.join(parts)}"


def _returns(block: MachineBlock) -> bool:
    return bool(block.instrs and block.instrs[-1].flags & mir.RETURN)


def format_verbatim(text: str) -> str:
    """Lines of assembly that the reader is to pass on, whatever they hold."""
    return "".join([f"\t.verbatim {quote(line)}\n" for line in text.split("\n")[:-1]])


def format_machine_function(
    function: MachineFunction,
    context: Context,
    printer: Printer,
    prefix: str = ".L",
    placed: dict[int, MachineInstr] | None = None,
    marks: bool = True,
) -> str:
    """`placed` receives each instruction, by its line counted from 0. Without `marks`, even a
    marked function is printed as a person would write it."""
    marks = marks and function.marked
    writer, blocks = _Writer(function, context, printer, marks), function.blocks
    wanted = name_blocks(function, prefix)
    name = printer.symbol(function.name)
    lines = [f"\t.{'weak' if function.linkage == 'weak' else 'globl'} {name}"]
    lines = [f"{name}:"] if function.linkage in ("local", "") else [*lines, f"{name}:"]
    lines += [f"\t{line}" for line in function_marks(function, context)] if marks else []
    for number, slot in enumerate(function.slots):
        kind = ir.SLOT_KINDS[slot.kind]
        lines.append(f"\t.slot {number}, {kind}, {slot.size}, {slot.align}, {slot.offset}")
    lines += ["\t.dynamic_stack"] if function.dynamic_stack and not function.has_frame() else []
    lines += ["\t.naked"] if function.naked and not function.has_frame() else []
    if marks:
        for block in blocks:
            lines += [f"{block.label.symbol}:", f"\t{block_mark(function, block)}"]
            lines += [f"\t{writer.instruction(instr, block)}" for instr in block.instrs]
            if not block.succs and block is not function.open_end and not _returns(block):
                lines.append("\t.unreachable")
        return "\n".join(lines) + "\n"
    plain = not (function.virtuals or function.slots or function.has_frame())
    lines += ["\t.unframed"] if plain else []
    jumps: dict[int, MachineInstr] = {}
    for block in blocks:
        last = block.instrs[-1] if block.instrs else None
        explicit = block.table is not None or (
            last is not None and context.instr_info.is_jump(last)
        )
        if block.succs and not explicit and block.succs[-1].index != block.index + 1:
            jumps[block.index] = context.instr_info.jump(block.succs[-1])
            wanted[block.succs[-1].index] = True
        if block.instrs and block.instrs[0].desc.index == mir.PHI:
            for pred in block.preds:
                wanted[pred.index] = True
    for block in blocks:
        if wanted[block.index]:
            lines.append(f"{block.label.symbol}:")
        if placed is not None:
            placed.update(enumerate(block.instrs, len(lines)))
        lines += [f"\t{writer.instruction(instr, block)}" for instr in block.instrs]
        if block.index in jumps:
            lines.append(f"\t{writer.instruction(jumps[block.index], block)}")
        elif not block.succs and block is not function.open_end and not _returns(block):
            lines.append("\t.unreachable")
    return "\n".join(lines) + "\n"
