"""Choose how each operand of inline assembly is passed: as a constant, in memory or in registers.

A value of two words that no register holds takes two fixed registers in a row. Jumps to C's labels
become a result, which code after the user's own sets.
"""

from __future__ import annotations

import re
from typing import Final

from backend import ir
from backend.ir import AsmOperand, InlineAsm, Node
from backend.opt.lower.builder import ANY
from backend.opt.lower.values import Values
from backend.target.context import Context
from backend.text.inline_asm import as_template, rewrite_operands, spell, stand_in
from isa.asm.printer import Printer
from isa.expr import evaluate, ops, var
from isa.model import Immediate, Operand, Register, RegisterClass
from isa.source import InputError, error, suggest

# LLVM marks a code of two letters with `^`, and of three with `@3`.
_CODE: Final = re.compile(r"\{[^}]*\}|\^..|@3...|[^&*%?!#]")
# GCC's common letters, where the target does not give one a meaning of its own.
_REGISTER: Final = frozenset("rpX")
_MACHINE_CONSTANTS: Final = frozenset("IJKLMNOP")


def lower_inline_assembly(v: Values, node: Node, context: Context) -> None:
    asm = node.asm
    assert asm is not None
    if context.target.host is not None and (asm.text.strip() or asm.labels):
        raise error(asm.where, "inline assembly must be empty where cells serve as registers")
    inputs: list[list[Node]] = []
    for arg in node.args:
        inputs.append(v.words(arg, ANY if arg.op == ir.UNDEF else v.usual_form(arg.width)))
    results = _Statement(v, context, asm).lower(node.args, inputs)
    for user in node.users:
        v.define(user, results[user.index][: v.count_words(user.width)])


def emit_sequence(
    v: Values, context: Context, asm: InlineAsm, sources: list[Node], inputs: list[list[Node]]
) -> list[list[Node]]:
    """Inline assembly of the compiler's own, given the words of each input. Gives each result's."""
    return _Statement(v, context, asm).lower(sources, inputs)


def _constant(source: Node) -> Immediate | None:
    if source.op == ir.GLOBAL:
        return Immediate(source.value, source.name)
    if source.op != ops.CONST:
        return None
    return Immediate(ops.signed(source.value, source.width) if source.width > 1 else source.value)


def _takes(operand: Operand, constant: Immediate) -> bool:
    width = operand.width
    for kind in operand.kinds:
        if constant.symbol:
            if kind.symbolic:
                return True
        elif -(1 << width - 1) <= constant.value < 1 << width:
            number = constant.value & ops.mask(width)
            if kind.means is not None:
                number = evaluate(kind.means, {var(0, width): number})
            if kind.fits(ops.signed(number, width), width):
                return True
    return False


class _Statement:
    def __init__(self, v: Values, context: Context, source: InlineAsm) -> None:
        self.v = v
        self.context = context
        self.target = context.target
        self.source = source
        self.asm = InlineAsm(source.text, source.where)
        self.args: list[Node] = []
        self.widths: list[int] = []  # of the results
        self.taken: set[int] = set()  # the units of the registers that it names

    def refuse(self, message: str) -> InputError:
        return error(self.source.where, message)

    def lower(self, sources: list[Node], inputs: list[list[Node]]) -> list[list[Node]]:
        v, originals = self.v, self.source.operands
        for name in self.source.clobbers:
            if name != "cc":
                self.taken.update(self._named(name).units)
            self.asm.clobbers.append(name if name == "cc" else self._named(name).name.lower())
        chosen = self._choose(sources)
        for operand in chosen:
            self.taken.update(operand.fixed.units if operand.fixed is not None else [])
        shown: list[int | Register] = []  # by operand: its new number, or its two registers
        outputs: list[list[int]] = []
        wide: dict[int, int] = {}  # the bits of each constant that is wider than a word
        for original, operand in zip(originals, chosen, strict=True):
            words = [] if original.input < 0 else inputs[original.input]
            count = max(len(words), v.count_words(original.width))
            first, results = len(self.asm.operands), len(self.widths)
            if operand.constant is not None:
                if sources[original.input].width > v.word:
                    wide[len(shown)] = sources[original.input].width
                self.asm.operands.append(operand)
                shown.append(first)
            elif count == 1 or self._holds_pair(operand, count):
                self._add(operand, original, words, count)
                shown.append(first)
            else:
                shown.append(self._split(operand, original, words, count))
            if original.result >= 0:
                outputs.append(list(range(results, len(self.widths))))
        self._rewrite_text(shown, wide)
        node = v.effect(ir.ASM, 0, self.args)
        node.asm = self.asm
        values: list[list[Node]] = []
        for index, width in enumerate(self.widths):
            result = v.function.new(ir.RESULT, width, [node], v.block, v.order)
            result.index = index
            values.append(v.split(result))
        return [[word for index in indices for word in values[index]] for indices in outputs]

    def _named(self, name: str) -> Register:
        names = self.target.register_names
        register = names.get(name.lower()) or names.get(name.lower().lstrip("%#"))
        if register is None:
            hint = suggest(name, names)
            raise self.refuse(f"target '{self.target.name}' has no register '{name}'{hint}")
        if self.source.is_variable and register not in self.v.abi.reserved:
            raise self.refuse(
                f"a global variable cannot live in '{name}', which the compiler uses; "
                "list it under `abi: reserved`"
            )
        return register

    def _choose(self, sources: list[Node]) -> list[AsmOperand]:
        """Each operand under the first alternative that suits them all."""
        originals = self.source.operands
        ways = [operand.constraint.split("|") for operand in originals]
        unmet = ""
        for alternative in range(max([len(listed) for listed in ways], default=1)):
            chosen: list[AsmOperand] = []
            for original, listed in zip(originals, ways, strict=True):
                letters = listed[min(alternative, len(listed) - 1)]
                plain = original.result < 0 and not original.indirect
                constant = _constant(sources[original.input]) if plain else None
                operand = self._meet(letters, original.indirect, constant)
                if operand is None:
                    unmet = unmet or self._why(letters, original.indirect, constant)
                    break
                chosen.append(operand)
            else:
                return chosen
        raise self.refuse(unmet)

    def _meet(self, letters: str, indirect: bool, constant: Immediate | None) -> AsmOperand | None:
        codes: list[str] = [code.lstrip("^@3") or code for code in _CODE.findall(letters)]
        own, operand = self.target.constraints, AsmOperand("r")
        if indirect:
            for code in codes:
                if code not in own and code != "r" and not code.startswith("{"):
                    return AsmOperand("m")
            return None
        if constant is not None:
            for code in codes:
                if self._accepts(code, constant):
                    operand.constraint, operand.constant = "i", constant
                    return operand
        for code in codes:
            if code.startswith("{"):
                operand.fixed = self._named(code[1:-1])
                return operand
            if code in own and own[code].classes:
                operand.registers = own[code].classes[0]
                return operand
            if code in _REGISTER and code not in own:
                return operand
        # With no range declared and no register on offer, the instruction decides.
        if constant is not None and not _MACHINE_CONSTANTS.difference(own).isdisjoint(codes):
            operand.constraint, operand.constant = "i", constant
            return operand
        return None

    def _accepts(self, code: str, constant: Immediate) -> bool:
        declared = self.target.constraints.get(code)
        if declared is not None:
            return _takes(declared, constant)
        return code in ("i", "X") or code == ("s" if constant.symbol else "n")

    def _why(self, letters: str, indirect: bool, constant: Immediate | None) -> str:
        own = self.target.constraints
        if indirect:
            return f"an operand in memory cannot have the constraint '{letters}'"
        if any(code in own or code in "ins" or code in _MACHINE_CONSTANTS for code in letters):
            if constant is None:
                return f"the constraint '{letters}' needs a constant"
            return f"the constraint '{letters}' does not take {constant.symbol or constant.value}"
        mend = "use r, i or m, or declare it under `inline_asm: constraints`"
        return f"target '{self.target.name}' has no constraint '{letters}'; {mend}"

    def _holds_pair(self, operand: AsmOperand, count: int) -> bool:
        v, registers = self.v, operand.registers
        if operand.fixed is not None:
            return count * v.word == operand.fixed.bits == v.pair
        usual = registers is None or registers.bits == v.pair or registers is self._word_class()
        return usual and count * v.word == v.pair

    def _word_class(self) -> RegisterClass:
        return self.context.target_info.word_class()

    def _add(
        self, operand: AsmOperand, original: AsmOperand, words: list[Node], count: int
    ) -> None:
        v = self.v
        if operand.registers is self._word_class():
            operand.registers = None
        held = operand.fixed.bits if operand.fixed else 0
        held = operand.registers.bits if operand.registers else held
        if held and held != count * v.word:
            raise self.refuse(f"a register of {held} bits cannot hold this operand")
        if words:
            operand.input = len(self.args)
            self.args.append(v.join(v.padded(words, ANY, count)))
        if original.result >= 0:
            operand.result, operand.width = len(self.widths), count * v.word
            operand.early = original.early
            self.widths.append(operand.width)
        self.asm.operands.append(operand)

    def _split(
        self, operand: AsmOperand, original: AsmOperand, words: list[Node], count: int
    ) -> Register:
        """Pass two words in registers that follow each other, in the order of memory."""
        v = self.v
        if count > 2:
            raise self.refuse("an operand of inline assembly cannot be wider than two registers")
        row = self._two_in_a_row(operand)
        pair = Register(row[0].name, row[0].index, 2 * v.word)
        pair.parts = row[::-1] if v.big_endian else row
        words = v.padded(words, ANY, count) if words else words
        for index, register in enumerate(pair.parts):
            half = AsmOperand("r")
            half.fixed = register
            self.taken.update(register.units)
            self._add(half, original, words[index : index + 1], 1)
        return pair

    def _two_in_a_row(self, operand: AsmOperand) -> list[Register]:
        abi, registers = self.v.abi, operand.registers or self._word_class()
        listed = registers.registers
        rows = [listed[start : start + 2] for start in range(len(listed) - 1)]
        if operand.fixed is not None:
            rows = [row for row in rows if row[0] is operand.fixed]
        else:
            banned = [*abi.reserved, self.context.target_info.frame or abi.stack]
            busy = self.taken.union([unit for register in banned for unit in register.units])
            rows = [row for row in rows if busy.isdisjoint(row[0].units + row[1].units)]
            rows.sort(
                key=lambda row: (
                    registers.codes[row[0].index] % 2,
                    sum(one in abi.preserved or one is abi.link for one in row),
                )
            )
        if not rows:
            raise self.refuse("no two registers in a row are left for this operand of two words")
        return rows[0]

    def _rewrite_text(self, shown: list[int | Register], wide: dict[int, int]) -> None:
        """Fill in the operands whose text depends on what machine IR does not keep."""
        asm, context = self.asm, self.context

        def rewrite(number: int, letter: str) -> str:
            new = shown[number]
            value = new if isinstance(new, Register) else asm.operands[new].constant
            if value is not None and (value is new or (letter and number in wide)):
                printer = Printer(self.target)
                text = spell(asm, value, False, letter, context, printer, wide.get(number, 0))
                return text.replace("$", "$$")
            return f"${{{new}:{letter}}}" if letter else f"${{{new}}}"

        if wide or shown != list(range(len(shown))):
            asm.text = rewrite_operands(asm.text, rewrite)
        if self.source.labels:
            asm.text += "\n" + self._landings(self.source.labels)

    def _landings(self, labels: list[str]) -> str:
        """Code that tells, in the last operand, which label was jumped to."""
        instr_info, printer = self.context.instr_info, Printer(self.target)
        way, end = stand_in(len(self.asm.operands) - 1, self._word_class()), labels[0] + "_end"
        text = ""
        for number in range(len(labels) + 1):
            instrs = instr_info.constant(way, Immediate(number))
            if number < len(labels):
                instrs.append(instr_info.jump_to(Immediate(0, end)))
            if any(instr_info.macro(instr.desc) for instr in instrs):
                raise self.v.refuse(
                    "'asm goto' needs a jump to a label, and small constants with no pool"
                )
            text += as_template(instrs, printer) + f"{[*labels, end][number]}:\n"
        return text
