"""Read machine IR. See `mir_writer` for its spellings, all of which are optional.

A label in `.text` that does not start with `.L` opens a function. One that names no stage and has
nothing virtual in it is taken as finished: its author wrote its prologue. What is not a function is
kept as text.
"""

from __future__ import annotations

import re
from itertools import accumulate

from backend import ir, mir
from backend.ir import SLOT_KINDS
from backend.mir import JumpTable, MachineBlock, MachineFunction, MachineInstr
from backend.mir.verify import problems
from backend.target.context import Context
from backend.target.lemmas import holds
from backend.target.masks import divergence
from backend.text.mir_marks import FUNCTION_MARKS, BlockMark, read_function_mark
from backend.text.mir_notes import Reading, Statement, lacks_operand, split_at_commas
from backend.text.mir_writer import implied_class
from isa.asm.operands import Placeholder
from isa.asm.syntax import Parser
from isa.asm.tokens import Lexer, Sentence, is_string, is_word, join, symbol_name
from isa.expr.ops import SELECT
from isa.model import JUMP, Immediate, Instruction, Register, RegisterClass, Value
from isa.model.effects import specialise
from isa.model.legality import is_legal, refusal
from isa.source import Diagnostic, InputError, Location, error, suggest

_PSEUDOS = {desc.name: desc for desc in mir.PSEUDOS.values()}
_SHAPES = {  # r: register, i: number or address, s: place in a slot, n: number
    mir.COPY: "rr",
    mir.UNDEF: "r",
    mir.CONST: "ri",
    mir.ADDRESS: "rs",
    mir.PART: "rrn",
    mir.SPILL: "rs",
    mir.RELOAD: "rs",
    mir.WORD: "i",
    mir.DIVERGE: "ri",
}
_SLOT = re.compile(r"%stack\.(\d{1,9})([-+]\d{1,20})?")
_SECTIONS = (".text", ".data", ".bss", ".rodata", ".section")
_IGNORED = (".size", ".type", ".p2align", ".align", ".balign")
_LINKAGES = {".globl": "global", ".global": "global", ".weak": "weak"}
_MOST_ERRORS = 100
_PRINTED_LABEL = re.compile(r"\.L(?:BB\d+_)?\d+")
_PRINTED_REGISTER = re.compile(r"%[1-9]\d{0,5}")


class Verbatim(str):
    """A line of assembly that was given in quotes."""


def _sized(desc: Instruction, operands: int) -> Instruction:
    return mir.gather_of(max(operands - 1, 2)) if desc.index == mir.GATHER else desc


def _parts(register: Register) -> list[Register]:
    """Its own, or those of a register of its class."""
    registers = register.virtual_class
    return (register if registers is None else registers.registers[0]).parts


class _FunctionReader:
    def __init__(self, name: str, where: Location, context: Context, parser: Parser) -> None:
        self.context = context
        self.target = context.target
        self.target_info = context.target_info
        self.parser = parser
        self.function = MachineFunction(name, where, len(self.target.registers))
        self.function.marked, self.function.linkage = False, ""
        self.marks: dict[MachineBlock, BlockMark] = {}
        self.lines: list[Statement | MachineBlock | None] = []  # None: it goes no further
        self.labels: dict[str, MachineBlock] = {}
        self.virtuals: dict[str, Register] = {}
        self.classes: dict[str, RegisterClass] = {}
        self.unframed = False
        self.phis: list[tuple[MachineBlock, MachineInstr, list[MachineBlock], Location]] = []
        self.diagnostics: list[Diagnostic] = []

    def label(self, name: str, where: Location) -> None:
        if name in self.labels:
            raise error(where, f"label '{name}' is defined twice")
        self.labels[name] = MachineBlock(name)
        self.lines.append(self.labels[name])

    def directive(self, sentence: Sentence) -> None:
        word, parts = (
            sentence.tokens[0].lower(),
            ["".join(p) for p in split_at_commas(sentence.tokens[1:])],
        )
        if word in (*FUNCTION_MARKS, ".block") and word != ".stage" and not self.function.marked:
            raise sentence.error(0, f"'{word}' needs a `.stage` above it")
        if word in FUNCTION_MARKS:
            read_function_mark(self.function, sentence, parts, self.target)
        elif word == ".block":
            block = self.lines[-1] if self.lines else None
            if not isinstance(block, MachineBlock) or block in self.marks:
                raise sentence.error(0, "'.block' comes once, straight after a `.L` label")
            self.marks[block] = BlockMark(sentence)
        elif word == ".slot":
            numbers = [int(p) for p in parts[2:] if re.fullmatch(r"-?\d{1,9}", p)]
            named = parts[:1] == [str(len(self.function.slots))] and len(parts) == 2 + len(numbers)
            if (
                not named
                or len(numbers) not in (2, 3)
                or parts[1] not in SLOT_KINDS
                or min(numbers[0], numbers[1] - 1) < 0
            ):
                usage = f".slot {len(self.function.slots)}, {'|'.join(SLOT_KINDS)}, SIZE, ALIGN"
                raise sentence.error(0, f"expected `{usage}`")
            self.function.slots.append(ir.Slot(SLOT_KINDS.index(parts[1]), *numbers))
        elif word == ".unreachable":
            self.lines.append(None)
        elif word in (".unframed", ".dynamic_stack", ".naked"):
            self.unframed = True
            self.function.naked |= word == ".naked"
            self.function.dynamic_stack |= word == ".dynamic_stack"
        elif word not in _IGNORED:
            raise sentence.error(0, f"'{word}' cannot stand inside a function of machine IR")

    def finish(self) -> MachineFunction:
        statements = [line for line in self.lines if isinstance(line, Statement)]
        for step in (self._parse, self._infer):
            for statement in statements:
                try:
                    step(statement)
                except InputError as failure:
                    self.diagnostics += failure.diagnostics
            self._check()
        self._number_registers()
        self._build_blocks()
        self._check()
        function = self.function
        if not function.marked:
            function.stage = self._apparent_stage()
        for block in self.marks:
            if _PRINTED_LABEL.fullmatch(block.name):
                block.name = ""
        self.diagnostics += problems(function, self.context.target)
        self._check()
        return function

    def _number_registers(self) -> None:
        """In a marked function `%N` has index N, since the allocator breaks ties by index."""
        function = self.function
        names = filter(_PRINTED_REGISTER.fullmatch, self.classes if function.marked else [])
        last = max([int(name[1:]) for name in names], default=0)
        for index in range(function.physical_count, last + 1):
            name = f"%{index}"
            if name in self.classes:
                self.virtuals[name] = function.virtual(self.classes[name], name)
            else:
                function.virtual(self.target_info.word_class())

    def _apparent_stage(self) -> str:
        """The stage of a function that does not name one."""
        function = self.function
        instrs = [instr for block in function.blocks for instr in block.instrs]
        if function.virtuals or self.phis or any(map(divergence, function.blocks)):
            defined = [r.index for i in instrs for r in i.defs() if r.virtual_class is not None]
            return mir.SSA if len(defined) == len(set(defined)) else mir.VIRTUAL
        pseudos = any(mir.ASM < instr.desc.index < 0 for instr in instrs)
        return mir.ALLOCATED if function.slots or pseudos or self.unframed else mir.LAID_OUT

    def _check(self) -> None:
        if self.diagnostics:
            raise InputError(self.diagnostics)

    def _parse(self, statement: Statement) -> None:
        for found in re.finditer(r"%([\w.$]+):([A-Za-z_]\w*)", join(statement.tokens)):
            classes = {registers.name: registers for registers in self.target.classes}
            if found[2] not in classes:
                hint = suggest(found[2], classes)
                raise error(statement.where, f"there is no register class '{found[2]}'{hint}")
            self.classes["%" + found[1]] = classes[found[2]]
        self._take_notes(statement)

    def _take_notes(self, statement: Statement) -> None:
        """Cut the notes off, and find the ways to read the rest if it is a real instruction."""
        tokens, ends = statement.tokens, statement.ends()
        macro = self.target_info.macros.get(tokens[0])
        if macro is not None or tokens[0] in _PSEUDOS:
            takes_any = macro is None or bool(macro.desc.operands)
            whole = [end for end in ends if not lacks_operand(tokens[:end], takes_any)]
            statement.cut(min(whole, default=len(tokens)))
            return
        failures: dict[int, InputError] = {}
        for end in ends:
            try:
                readings = self.parser.candidates(join(tokens[:end]), statement.where, True)
            except InputError as failure:
                failures[end] = failure
                continue
            statement.cut(end)
            statement.readings = [reading for reading in readings if all(map(_is_sorted, reading))]
            if not statement.readings:
                raise error(statement.where, "a virtual register stands where no register can")
            return
        raise failures[min(ends)]

    def _infer(self, statement: Statement) -> None:
        """A register with no written class has the one that its first definition implies."""
        parts = ["".join(part) for part in split_at_commas(statement.tokens[1:])]
        macro = self.target_info.macros.get(statement.tokens[0])
        desc = _PSEUDOS.get(statement.tokens[0]) if macro is None else macro.desc
        if desc is not None and desc.index == mir.ASM:
            for found in re.finditer(r"(?:out|early) ?(%[\w.$]+)", join(statement.tokens[2:])):
                self.classes.setdefault(found[1], self.target_info.word_class())
        elif desc is not None and desc.defs and parts:
            desc = _sized(desc, len(parts))
            source = parts[1].strip("[]").partition(":")[0] if len(parts) > 1 else ""
            known = self.classes.get(source) if desc.index in (mir.COPY, mir.PHI) else None
            physical = self.target.register_names.get(source.lower())
            if desc.index == mir.COPY and physical is not None:
                known = self.context.instr_info.class_of(physical)
            self.classes.setdefault(
                parts[0].partition(":")[0], known or implied_class(self.target_info, desc, 0)
            )
        for desc, values in min(statement.readings, key=self._odd_results, default=[]):
            for position in desc.defs:
                value = values[position]
                if isinstance(value, Placeholder):
                    name = value.text.partition("<-")[0].partition(":")[0]
                    self.classes.setdefault(name, implied_class(self.target_info, desc, position))

    def _odd_results(self, reading: Reading) -> int:
        widths = [desc.operands[position].width for desc, _ in reading for position in desc.defs]
        return 0 if self.target.lanes else sum(bits != self.target.word for bits in widths)

    def _register(self, text: str, where: Location) -> Register:
        name = text.partition(":")[0] if text.startswith("%") else text
        physical = self.target.register_names.get(name.lower())
        physical = physical or self.target.register_names.get(name.lower().removeprefix("%"))
        if physical is not None:
            return physical
        if name not in self.virtuals:
            if not name.startswith("%"):
                hint = suggest(name, self.target.register_names)
                raise error(where, f"'{name}' is not a register{hint}")
            if name not in self.classes:
                usual = self.target_info.word_class().name
                mend = f"; define it, or give its class, as in {name}:{usual}"
                raise error(where, f"{name} is never defined{suggest(name, self.classes) or mend}")
            self.virtuals[name] = self.function.virtual(self.classes[name], name)
        return self.virtuals[name]

    def _immediate(self, tokens: list[str], where: Location) -> Immediate:
        text = "".join(tokens)
        slot = _SLOT.fullmatch(text)
        if slot is not None:
            return mir.slot_offset(int(slot[1]), int(slot[2] or 0))
        named = (
            bool(tokens)
            and not tokens[0][0].isdigit()
            and (is_word(tokens[0]) or is_string(tokens[0]))
        )
        try:
            if named:
                return Immediate(int("".join(tokens[1:]) or "0", 0), symbol_name(tokens[0]))
            return Immediate(int(text, 0))
        except ValueError:
            raise error(where, f"expected a number or a symbol, not '{text}'") from None

    def _block(self, name: str, where: Location) -> MachineBlock:
        if name not in self.labels:
            hint = suggest(name, self.labels)
            raise error(where, f"'{self.function.name}' has no label '{name}'{hint}")
        return self.labels[name]

    def _pseudo(self, statement: Statement, block: MachineBlock) -> MachineInstr:
        parts, where = split_at_commas(statement.tokens[1:]), statement.where
        desc = _sized(_PSEUDOS[statement.tokens[0]], len(parts))
        instr = MachineInstr(desc, [], where.line)
        if desc.index == mir.ASM:
            return self._asm(instr, parts, where)
        if desc.index == mir.PHI:
            texts = ["".join(part).removeprefix("[").removesuffix("]") for part in parts]
            if len(texts) % 2 == 0:
                raise error(where, "expected `PHI %to, [%value, .Llabel], ...`")
            instr.ops = [self._register(texts[0], where)]
            instr.extra_uses = [
                mir.NOTHING if t == "undef" else self._register(t, where) for t in texts[1::2]
            ]
            self.phis.append(
                (block, instr, [self._block(text, where) for text in texts[2::2]], where)
            )
            return instr
        high = desc.index == mir.CONST and parts[2:] == [["high"]]
        shape = "r" * (1 + len(desc.uses)) if desc.index == mir.GATHER else _SHAPES[desc.index]
        if len(parts) - high != len(shape):
            raise error(where, f"{desc.name} takes {len(shape)} operands")
        for sort, part in zip(shape, parts, strict=False):
            value = (
                self._register("".join(part), where)
                if sort == "r"
                else self._immediate(part, where)
            )
            if isinstance(value, Immediate):
                value.operator = self.target_info.low_part if high else None
                if (value.slot >= 0) != (sort == "s") or (
                    sort == "n"
                    and (value.symbol or not 0 <= value.value < len(_parts(instr.register(1))))
                ):
                    raise error(where, f"{desc.name} cannot take '{''.join(part)}' there")
            instr.ops.append(self._plain(desc, 0, value) if isinstance(value, Immediate) else value)
        masks = self.target_info.masks
        if desc.index == mir.DIVERGE:
            if masks is None or not holds(masks.registers, instr.ops[0]):
                raise error(where, "DIVERGE needs a register that holds a lane mask")
            self._block("".join(parts[1]), where)
        bits = [value.bits for value in instr.ops if isinstance(value, Register)]
        wanted = [bits[0]] * 2 if desc.index == mir.COPY else bits
        if desc.index == mir.GATHER:
            wanted = [bits[0], *[part.bits for part in _parts(instr.register(0))]]
        elif desc.index == mir.PART:
            wanted = [_parts(instr.register(1))[0].bits, bits[1]]
        if bits != wanted:
            raise error(where, f"the registers of this {desc.name} have the wrong widths")
        return instr

    def _asm(self, instr: MachineInstr, parts: list[list[str]], where: Location) -> MachineInstr:
        if not parts or len(parts[0]) != 1 or not is_string(parts[0][0]):
            raise error(where, 'expected `ASM "text", out %x, in %y, ...`')
        asm = instr.asm = ir.InlineAsm(symbol_name(parts[0][0]), where)
        instr.asm_values, instr.extra_uses, instr.extra_defs, instr.clobbers = [], [], [], []
        for role, *tokens in filter(None, parts[1:]):
            written, _, read = "".join(tokens).partition("<-")
            operand, value = ir.AsmOperand("m" if role == "mem" else "r"), Value()
            if role == "clobber":
                instr.clobbers += self._register(written, where).units
                continue
            if role in ("out", "early"):
                operand.result, operand.early = len(instr.extra_defs), role == "early"
                instr.extra_defs.append(self._register(written, where))
                instr.flags |= mir.EARLY if operand.early else 0
            elif role not in ("in", "mem"):
                raise error(
                    where, f"an operand of ASM is in, out, early, mem or clobber, not '{role}'"
                )
            elif written.startswith("%") or written.lower() in self.target.register_names:
                read = written
            else:
                operand.input, operand.constraint, value = 0, "i", self._immediate(tokens, where)
            if read:
                operand.input = len(instr.extra_uses)
                instr.extra_uses.append(self._register(read, where))
            asm.operands.append(operand)
            instr.asm_values.append(value if isinstance(value, Immediate) else mir.NOTHING)
        return instr

    def _macro(self, statement: Statement) -> MachineInstr:
        desc, where = self.target_info.macros[statement.tokens[0]].desc, statement.where
        parts = split_at_commas(statement.tokens[1:])
        if len(parts) != len(desc.operands):
            raise error(where, f"{desc.name} takes {len(desc.operands)} operands")
        values: list[Value] = [
            self._register("".join(part), where)
            if operand.classes
            else self._immediate(part, where)
            for operand, part in zip(desc.operands, parts, strict=True)
        ]
        return self._real(desc, values, where)

    def _as_transfer(self, instr: MachineInstr) -> MachineInstr:
        """A move to the program counter is read as the jump or return that the compiler makes."""
        for transfer in (self.target_info.returns, self.target_info.indirect_jump):
            if transfer is not None and transfer.step.desc.name == instr.desc.name:
                jump = MachineInstr(transfer.step.desc, instr.ops, instr.line)
                if not instr.desc.jumps and self.context.instr_info.is_transfer(jump, transfer):
                    return jump
        return instr

    def _real(self, desc: Instruction, values: list[Value], where: Location) -> MachineInstr:
        operands, olds = values[: len(desc.operands)], dict[int, Register]()
        for position, value in enumerate(operands):
            if isinstance(value, Placeholder):
                new, _, old = value.text.partition("<-")
                if old and position not in desc.tied:
                    raise error(where, f"'{desc.name}' does not both read and write '{value.text}'")
                operands[position] = (
                    self._immediate([new], where)
                    if _SLOT.fullmatch(new)
                    else self._register(new, where)
                )
                olds.update({position: self._register(old, where)} if old else {})
            elif isinstance(value, Immediate):
                operands[position] = self._plain(desc, position, value)
                if desc.operands[position].kinds[0].register_list is not None:
                    desc = specialise(self.target, desc, position, value.value)
        return MachineInstr(
            desc, operands + [olds.get(p, operands[p]) for p in desc.tied], where.line
        )

    def _plain(self, desc: Instruction, position: int, value: Immediate) -> Value:
        if value.symbol in self.labels and not value.value:
            block = self.labels[value.symbol]
            return block.label if value.operator is None else mir.relabel(value, block)
        return value

    def _instructions(self, statement: Statement, block: MachineBlock) -> list[MachineInstr]:
        where = statement.where
        if statement.tokens[0] in _PSEUDOS:
            instrs = [self._pseudo(statement, block)]
        elif statement.tokens[0] in self.target_info.macros:
            instrs = [self._macro(statement)]
        else:
            options = (
                [self._real(d, values, where) for d, values in r] for r in statement.readings
            )
            tried: list[MachineInstr] = []
            for instrs in options:
                illegal = [i for i in instrs if not is_legal(self.target, i.desc, i.ops)]
                if not illegal:
                    break
                tried += illegal
            else:
                raise error(where, refusal(self.target, tried[0].desc, tried[0].ops))
        instrs[-1] = self._as_transfer(instrs[-1])
        last, abi = instrs[-1], self.target_info.abi
        last.flags |= statement.flags
        if last.desc.jumps and last.destination() is None and "table" not in statement.notes:
            self._classify(last, where)
            last.extra_uses = abi.arguments if last.flags & mir.CALL else abi.results
            if not last.flags & mir.RETURN:
                last.extra_defs, last.clobbers = abi.results, self.target_info.abi.call_clobbers
        if last.flags & (mir.CALL | mir.RETURN):
            listed = {
                note: [self._register("".join(part), where) for part in parts]
                for note, parts in statement.notes.items()
            }
            last.extra_uses = listed.get("uses", last.extra_uses)
            last.extra_defs = listed.get("defs", last.extra_defs)
            if any(register.virtual_class for group in listed.values() for register in group):
                raise error(where, "uses, defs and clobbers list physical registers")
            if "clobbers" in listed:
                last.clobbers = [unit for one in listed["clobbers"] for unit in one.units]
        return instrs

    def _classify(self, instr: MachineInstr, where: Location) -> None:
        """A jump out of the function is a call, a return, or a tail call."""
        target_info, instr_info = self.target_info, self.context.instr_info
        named = [v.symbol for v in instr.ops if isinstance(v, Immediate) and v.symbol]
        if named and named[0].startswith(".L"):
            self._block(named[0], where)
        to = next(s.args[0] for s in instr.desc.statements if s.kind == JUMP)
        plain = MachineInstr(instr.desc.base or instr.desc, instr.ops)
        calls = any(
            instr_info.is_transfer(plain, c)
            for c in [*target_info.calls, target_info.indirect_call]
        )
        if to.op == SELECT and (calls or instr.desc.guard is None):
            raise error(where, "a conditional branch must go to a `.L` label of its own function")
        if calls:
            instr.flags |= mir.CALL
        elif instr_info.is_transfer(plain, target_info.returns) or instr.desc.loads:
            instr.flags |= mir.RETURN
        else:
            instr.flags |= mir.CALL | mir.RETURN

    def _build_blocks(self) -> None:
        function = self.function
        block: MachineBlock | None = MachineBlock()  # None after one that cannot run on
        function.blocks = [block] if block else []
        ended = False  # by a branch, so that only a jump may still be added
        whole: MachineBlock | None = None  # a block with a mark, until the next label
        for line in self.lines:
            if line is None:
                block = None
                continue
            try:
                if whole is not None and isinstance(line, Statement):
                    for instr in self._instructions(line, whole):
                        whole.instrs.append(instr)
                        self._note_table(whole, instr, line)
                        block = None if instr.is_terminator() else block
                    continue
                if whole is not None:
                    function.open_end, block = self._open_end(whole, block), None
                if isinstance(line, MachineBlock):
                    unused = (
                        block is not None
                        and block is function.blocks[0]
                        and not block.instrs
                        and not block.name
                    )
                    function.blocks, block = ([], None) if unused else (function.blocks, block)
                    block, ended = self._follow(block, line), False
                    whole = line if line in self.marks else None
                    for name in self.marks[line].notes.get("to", []) if whole else []:
                        _link(line, self._block(name, self.marks[line].sentence.where()))
                    continue
                if block is None or (ended and line.tokens[0] in _PSEUDOS):
                    block, ended = self._follow(block, MachineBlock()), False
                for instr in self._instructions(line, block):
                    jump = self.context.instr_info.is_jump(instr)
                    if block is None or (ended and not jump and not instr.flags & mir.JOINED):
                        block = self._follow(block, MachineBlock())
                    block.instrs.append(instr)
                    ended = instr.is_terminator()
                    block = self._leave(block, instr, line, jump)
            except InputError as failure:
                self.diagnostics += failure.diagnostics
        if whole is not None:
            function.open_end = self._open_end(whole, block)
        elif block is not None:
            function.open_end = self._follow(block, MachineBlock()) if ended else block
        for marked, mark in self.marks.items():
            mark.estimate(marked)
            preds = [self.labels.get(name) for name in mark.notes.get("from", [])]
            if len(preds) == len(marked.preds) and set(preds) == set(marked.preds):
                marked.preds = [pred for pred in preds if pred is not None]
        for home, phi, sources, where in self.phis:
            if sorted(map(id, sources)) != sorted(map(id, home.preds)):
                self.diagnostics.append(
                    Diagnostic(where, "a PHI needs one value for each block that leads to its own")
                )
            else:
                phi.extra_uses = [phi.extra_uses[sources.index(pred)] for pred in home.preds]

    def _open_end(self, whole: MachineBlock, running: MachineBlock | None) -> MachineBlock | None:
        """A marked block that goes nowhere, and does not stop either, counts as a return."""
        return whole if running is not None and not whole.succs else self.function.open_end

    def _follow(self, block: MachineBlock | None, new: MachineBlock) -> MachineBlock:
        if block is not None:
            _link(block, new)
        self.function.blocks.append(new)
        return new

    def _leave(
        self, block: MachineBlock, instr: MachineInstr, line: Statement, jump: bool
    ) -> MachineBlock | None:
        """Add an instruction's edges. The block is returned if control may run on."""
        to = instr.destination()
        if to is not None:
            _link(block, to)
        if self._note_table(block, instr, line) and block.table is not None:
            for entry in block.table.entries:
                _link(block, entry)
        returns = instr.flags & mir.RETURN and instr.is_terminator()
        return None if jump or block.table is not None or returns else block

    def _note_table(self, block: MachineBlock, instr: MachineInstr, line: Statement) -> bool:
        table = line.notes.get("table")
        if table is None or not instr.desc.jumps:
            return False
        if len(table) < 2 or not table[0]:
            raise error(line.where, "expected `table(NAME, .Llabel, ...)`")
        entries = [self._block("".join(part), line.where) for part in table[1:]]
        block.table = JumpTable(symbol_name(table[0][0]), entries)
        return True


def _link(pred: MachineBlock, succ: MachineBlock) -> None:
    if succ not in pred.succs:
        pred.succs.append(succ)
        succ.preds.append(pred)


def _is_sorted(step: tuple[Instruction, list[Value]]) -> bool:
    """Whether each virtual register and slot is in a place for such a thing."""
    for operand, value in zip(step[0].operands, step[1], strict=False):
        if isinstance(value, Placeholder):
            if not (operand.immediate if _SLOT.fullmatch(value.text) else operand.classes):
                return False
    return True


class _FileReader:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.parser = Parser(context.target)
        self.items: list[MachineFunction | str] = []
        self.labels: set[str] = set()  # of the blocks of the functions so far
        self.linkages: dict[str, str] = {}
        self.declarations: dict[int, str] = {}  # by position in `items`: the name it declares
        self.current: _FunctionReader | None = None
        self.in_text = True
        self.packet = 0  # inside braces: 1 before the first instruction, then 2
        self.diagnostics: list[Diagnostic] = []

    def close(self) -> None:
        reader, self.current = self.current, None
        if reader is not None:
            reader.function.reuses_labels = not self.labels.isdisjoint(reader.labels)
            self.labels.update(reader.labels)
            try:
                self.items.append(reader.finish())
            except InputError as failure:
                self.diagnostics += failure.diagnostics

    def sentence(self, sentence: Sentence) -> None:
        tokens = sentence.tokens
        while self.in_text and tokens[1:2] == [":"] and not self.parser.has_colon(tokens):
            self._label(symbol_name(tokens[0]), sentence.where())
            sentence = sentence.rest(2)
            tokens = sentence.tokens
        if not tokens:
            return
        word = tokens[0].lower()
        if word == ".verbatim":
            if len(tokens) != 2 or not is_string(tokens[1]):
                raise sentence.error(0, 'expected `.verbatim "a line of assembly"`')
            self.close()
            self.items.append(Verbatim(symbol_name(tokens[1]) + "\n"))
            return
        if word in _SECTIONS:
            self.close()
            self.in_text = word == ".text" or "".join(tokens[1:2]).startswith(".text")
        elif word in _LINKAGES and len(tokens) == 2:
            self.linkages[symbol_name(tokens[1])] = _LINKAGES[word]
            self.declarations[len(self.items)] = symbol_name(tokens[1])
        elif self.in_text and self.current is not None and word.startswith("."):
            self.current.directive(sentence)
            return
        elif self.in_text and not word.startswith("."):
            self._instruction(sentence)
            return
        elif self.in_text and word in _IGNORED:
            return
        self.items.append(("" if tokens[1:2] == [":"] else "\t") + sentence.text() + "\n")

    def _label(self, name: str, where: Location) -> None:
        if not name.startswith(".L"):
            self.close()
            self.current = _FunctionReader(name, where, self.context, self.parser)
        elif self.current is None:
            raise error(
                where, f"label '{name}' is in no function; start one with a label such as `f:`"
            )
        else:
            self.current.label(name, where)

    def _instruction(self, sentence: Sentence) -> None:
        if self.current is None:
            raise sentence.error(0, "this is in no function; start one with a label such as `f:`")
        if sentence.tokens[0] == "{":
            sentence, self.packet = sentence.rest(1), 1
        closes = self.packet and sentence.tokens[-1:] == ["}"]
        if closes:
            sentence = Sentence(sentence.tokens[:-1], sentence.line, sentence.first)
        if sentence.tokens:
            self.current.lines.append(Statement(sentence, self.packet == 2))
            self.packet = 2 if self.packet else 0
        self.packet = 0 if closes else self.packet


def numbered(items: list[MachineFunction | str]) -> list[tuple[int, MachineFunction | str]]:
    """Each item with the number for its labels. Marked functions count as in their module."""
    marked = any(isinstance(item, MachineFunction) and item.marked for item in items)
    steps = [not marked or isinstance(item, MachineFunction) for item in items]
    return list(zip(accumulate(steps, initial=0), items, strict=False))


def read_machine_ir(text: str, file_name: str, context: Context) -> list[MachineFunction | str]:
    """A file's functions, and the lines between them."""
    reader, lexer = _FileReader(context), Lexer(context.target.comment)
    for number, line in enumerate(text.split("\n"), 1):
        if len(reader.diagnostics) < _MOST_ERRORS and not line.lstrip().startswith(";"):
            try:
                for sentence in lexer.sentences(Location(file_name, number, 1, line)):
                    reader.sentence(sentence)
            except InputError as failure:
                reader.diagnostics += failure.diagnostics
    reader.close()
    if reader.diagnostics:
        raise InputError(sorted(reader.diagnostics, key=lambda one: one.where.line))
    functions = {item.name: item for item in reader.items if isinstance(item, MachineFunction)}
    if not functions:
        raise error(
            Location(file_name), "the file has no function" if text.strip() else "the file is empty"
        )
    for name, function in functions.items():
        function.linkage = reader.linkages.get(name, function.linkage)
    return [
        item
        for position, item in enumerate(reader.items)
        if not isinstance(item, str) or reader.declarations.get(position) not in functions
    ]
