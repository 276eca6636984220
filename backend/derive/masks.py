"""Find the instructions that work on lane masks.

Such an instruction treats every bit alike, so its truth table says all that it does.
"""

from __future__ import annotations

from backend import ir, mir
from backend.derive.forms import Form, plain_forms, variable
from backend.derive.lemmas import named
from backend.mir.liveness import units_of
from backend.target.masks import ALL, MaskInfo, X, Y
from backend.target.pattern import REGISTER, Leaf, Pattern, Step, cost_of
from backend.target.target_info import TargetInfo
from isa.expr import Expr, invert, ops, resize, select
from isa.model import JUMP, SET, Instruction, Kind, Operand, RegisterClass, Statement
from isa.model.effects import analyse


def derive_masks(target_info: TargetInfo) -> list[Instruction]:
    """Gives DIVERGE as an instruction, from which patterns can be made as from any branch."""
    target = target_info.target
    registers = _mask_class(target_info)
    if target.lanes is None or target.lanes.mask is None or registers is None:
        return []
    info = target_info.masks = MaskInfo(target.lanes.mask, registers)
    reader = _MaskReader(target_info, info, target.lanes.count)
    for desc in sorted(target.instructions, key=cost_of):
        plain = not (desc.per_lane or desc.side_effects or desc.loads or desc.stores or desc.tied)
        if desc.selectable and plain and not desc.requirements:
            reader.read(plain_forms(desc)[0])
    if info.mask.index in registers.codes:
        info.read = info.write = None
    return [_diverge(target_info, registers)]


def _mask_class(target_info: TargetInfo) -> RegisterClass | None:
    """That of the operands to which comparisons write a bit for each lane."""
    for desc in target_info.target.instructions:
        for position in desc.defs:
            operand = desc.operands[position]
            if desc.selectable and variable(operand) in desc.lane_masks:
                return operand.classes[0]
    return None


def _diverge(target_info: TargetInfo, registers: RegisterClass) -> Instruction:
    address = target_info.target.code.address
    mask, label = Operand("mask", 0, registers.bits), Operand("to", 1, address)
    mask.kinds, mask.classes, label.kinds, label.immediate = [Kind()], [registers], [Kind()], True
    mask.kinds[0].registers, label.kinds[0].relative = registers, True
    desc = Instruction(mir.PSEUDOS[mir.DIVERGE].name)
    desc.operands, desc.described, desc.lane_masks = [mask, label], True, [variable(mask)]
    desc.size = max(one.size for one in target_info.target.instructions) * 3  # it takes several
    to = select(resize(variable(mask), 1), variable(label), Expr(ops.NEXT, address, []))
    desc.statements = [Statement(JUMP, None, [to])]
    analyse(target_info.target, desc)
    desc.reads, desc.per_lane = [], True
    return desc


def file_diverging(target_info: TargetInfo) -> None:
    """Keep the patterns that were made for DIVERGE apart, and have them give the real one."""
    desc, info = mir.PSEUDOS[mir.DIVERGE], target_info.masks
    target_info.unselected.pop(desc.name, None)
    if info is None:
        return
    _note_used(target_info, info)
    for pattern in target_info.patterns[ir.BRANCH]:
        if pattern.steps[0].desc.name == desc.name:
            target_info.diverging.append(pattern)
            for variant in (pattern.variants or {}).values():
                variant.steps[0].desc = desc
                if not variant.inverted:
                    info.held = _held(info.registers, variant.leaves[0].test)


def _note_used(target_info: TargetInfo, info: MaskInfo) -> None:
    steps = [*info.logic.values(), *info.saving.values(), info.read, info.write, info.skip]
    steps += [one.step for one in target_info.lemmas.sums if one.data.holds(info.mask)][:1]
    for name in [step.desc.name for step in steps if step is not None]:
        target_info.unselected[name] = ""
        if name in target_info.inverses:
            target_info.unselected[target_info.inverses[name][0].name] = ""


def _held(registers: RegisterClass, test: int) -> Pattern:
    pattern, leaf, step = Pattern(), Leaf(REGISTER, registers.bits), Step(mir.PSEUDOS[mir.COPY])
    leaf.slots, leaf.registers = [1], registers
    step.add(0)
    step.add(1)
    pattern.leaves, pattern.steps, pattern.slot_count = [leaf], [step], 2
    pattern.registers, pattern.test, pattern.variants = registers, test, {test: pattern}
    return pattern


class _MaskReader:
    def __init__(self, target_info: TargetInfo, info: MaskInfo, count: int) -> None:
        self.target_info = target_info
        self.info = info
        self.count = count
        self.mask = named(info.mask)

    def _table(self, expr: Expr, names: dict[Expr, int]) -> int:
        """Of the bits that stand for lanes, or -1 if it is no bitwise function of the names."""
        if expr in names or expr.width < self.count:
            return names.get(expr, -1)
        if expr.op == ops.CONST:
            return {0: 0, ops.mask(self.count): ALL}.get(expr.value & ops.mask(self.count), -1)
        tables = [self._table(arg, names) for arg in expr.args]
        if expr.op == ops.ZEXT or expr.op == ops.TRUNC:
            return tables[0]
        if not ops.is_bitwise(expr.op) or -1 in tables:
            return -1
        return ops.apply(expr.op, ALL.bit_length(), tables, ALL.bit_length())

    def _holds_masks(self, desc: Instruction, position: int) -> bool:
        within = self.info.registers.within
        return any(within >> one.index & 1 for one in desc.operands[position].classes)

    def read(self, form: Form) -> None:
        desc, inputs, flags = form.desc, form.inputs(), self.target_info.special
        if not all(self._holds_masks(desc, position) for position in inputs + desc.defs):
            return
        if any(one is not self.info.mask and units_of(one) & ~flags for one in desc.writes):
            return
        if desc.jumps:
            self._read_branch(form)
        elif not form.immediates and len(desc.defs) <= 1:
            self._read_logic(form, inputs)

    def _read_logic(self, form: Form, inputs: list[int]) -> None:
        desc, info = form.desc, self.info
        values = {s.dest: s.args[0] for s in form.statements if s.kind == SET}
        result = values[variable(desc.operands[desc.defs[0]])] if desc.defs else None
        mask, slots = values.get(self.mask), dict.fromkeys(desc.defs, 0)
        names = [variable(desc.operands[position]) for position in inputs]
        if len(inputs) == 2 and result is not None and mask is None:
            for x, y in ((0, 1), (1, 0)):
                table = self._table(result, {names[x]: X, names[y]: Y})
                if table >= 0:
                    info.logic.setdefault(table, form.step(slots | {inputs[x]: 1, inputs[y]: 2}))
        gives_mask = result is not None and self._table(result, {self.mask: X}) == X
        if gives_mask and not inputs and mask is None:
            info.read = info.read or form.step(slots)
        elif len(inputs) == 1 and mask is not None:
            table = self._table(mask, {self.mask: X, names[0]: Y})
            if gives_mask and table >= 0:
                info.saving.setdefault(table, form.step(slots | {inputs[0]: 2}))
            elif result is None and table == Y:
                info.write = info.write or form.step({inputs[0]: 1})

    def _read_branch(self, form: Form) -> None:
        desc, info, inputs = form.desc, self.info, form.inputs()
        to = form.statements[0].args[0]
        if len(form.statements) > 1 or to.op != ops.SELECT or len(form.immediates) != 1:
            return
        test, label, otherwise = to.args
        if label.op == ops.NEXT:
            test, label, otherwise = invert(test), otherwise, label
        if otherwise.op != ops.NEXT or label not in form.constants() or len(inputs) > 1:
            return
        tested = variable(desc.operands[inputs[0]]) if inputs else self.mask
        if test.op == ops.EQ and test.args[0] == tested and test.args[1].op == ops.CONST:
            if not test.args[1].value and (info.skip is None or (info.skip_reads and not inputs)):
                info.skip = form.step({label.value: 0} | dict.fromkeys(inputs, 1))
                info.skip_reads = bool(inputs)
