"""Prove which instructions jump, call and return, and learn from them where return addresses go.

A jump's goal is `pc = x` and nothing more. A call's also leaves its return address somewhere, in
any form. A return is whatever, run after such a call, is proved to go to the instruction after it
and to leave the stack pointer as it was. So a link register, a stack that grows either way and a
hardware stack are all found alike.
"""

from __future__ import annotations

from typing import Final

from backend import solver
from backend.derive.forms import Form, plain_forms, special_forms, variable
from backend.derive.lemmas import StackStep, named, offset_of, overwrites_kept, place_of
from backend.derive.sums import is_aligned
from backend.target.lemmas import holds
from backend.target.target_info import TargetInfo, Transfer
from isa.expr import Expr, binary, const, extract, leaves, ops, resize, substitute, var, walk
from isa.model import JUMP, SET, STORE, Instruction, Register, Statement
from isa.model.effects import with_statements
from isa.model.spaces import code_area

_LEAST_CALL_REACH: Final = (
    30_000  # cells; the linker cannot lengthen a call, and the library is large
)
_ALIGNMENTS: Final = (1, 2, 4, 8, 16)  # that a jump through a register may ask of its destination
_TRIALS: Final = 8  # samples turn down nearly every wrong guess, without the solver
_ADDRESS: Final = 900  # the number of the VAR that stands for a return address


class _Linkage:
    """Where a call leaves its return address, or a return finds it."""

    def __init__(self, transfer: Transfer, value: Expr) -> None:
        self.transfer = transfer
        self.value = value  # what is left, of VAR `_ADDRESS`; or where to go, of what is found
        self.register: Register | None = None  # or else it is at `stack + at`
        self.at = 0
        self.step = 0  # what is added to the stack pointer
        self.align = 1


class _Control:
    def __init__(self, target_info: TargetInfo) -> None:
        self.target_info = target_info
        self.target, self.abi = target_info.target, target_info.abi
        self.stack = named(self.abi.stack)
        self.calls: list[_Linkage] = []
        self.returns: list[_Linkage] = []
        self.through_operands: list[tuple[Form, Expr]] = []  # jumps that a link might be given to

    def read(self, desc: Instruction) -> None:
        if desc.side_effects or desc.tied or any(o.kinds[0].register_list for o in desc.operands):
            return
        for plain in plain_forms(desc):
            for form in [plain, *special_forms(self.target_info, plain)]:
                twice = special_forms(self.target_info, form) if form.special() else []
                for one in [form, *twice]:
                    for bound in self._with_results(one):
                        self.read_form(bound)

    def _with_results(self, form: Form) -> list[Form]:
        """With a result that is an operand given to the link register, or thrown away."""
        desc, abi = form.desc, self.abi
        if len(desc.defs) != 1:
            return [] if desc.defs else [form]
        classes = desc.operands[desc.defs[0]].classes
        taken = abi.arguments + abi.results + abi.preserved + abi.reserved
        links = [abi.link] if abi.link else [r for r in classes[0].registers if r not in taken][-1:]
        return [
            form.bound(desc.defs[0], register)
            for register in [*links, *self.target_info.hard_wired.values()]
            if any(holds(registers, register) for registers in classes)
        ]

    def read_form(self, form: Form) -> None:
        word, address = self.target.code.address, var(_ADDRESS, self.target.code.address)
        here = binary(ops.SUB, address, const(self.target.code_cells(form.desc.size), word))
        names = {Expr(ops.NEXT, word, []): address, Expr(ops.PC, word, []): here}
        to, step, saves = address, 0, list[Statement]()
        written: list[Register] = []
        for statement in form.statements:
            args = [substitute(arg, names) for arg in statement.args]
            if statement.kind == JUMP:
                to = args[0]
            elif statement.dest == self.stack and (by := offset_of(args[0], self.stack)):
                step = by
            elif statement.guard is None and leaves(args[-1]) == [address]:
                saves.append(Statement(statement.kind, statement.dest, args))
            elif statement.kind == SET and statement.dest is not None and not args[0].loads:
                written.append(self.target.registers[statement.dest.value])
            else:
                return
        abi, saves = self.abi, self._as_one_store(saves)
        if overwrites_kept(self.target_info, written) or {abi.stack, *abi.preserved} & {*written}:
            return
        if len(saves) == 1 and set(abi.arguments).isdisjoint(written):
            self._note_call(form, to, saves[0], step)
        elif not saves:
            if set(abi.results).isdisjoint(written):
                self._note_return(form, to, step)
            if not written and not step:
                self._note_jump(form, to)

    def _lowest(self, addresses: list[Expr], sizes: list[int]) -> list[int] | None:
        """The order, from the lowest, of accesses to neighbouring bytes of the stack."""
        places = [offset_of(address, self.stack) for address in addresses]
        known = sorted((at, number) for number, at in enumerate(places) if at is not None)
        if len(known) != len(places) or len(known) < 2 or any(size != 8 for size in sizes):
            return None
        adjoin = known[-1][0] - known[0][0] + 1 == len({at for at, _ in known}) == len(known)
        return [number for _, number in known] if adjoin else None

    def _as_one_store(self, saves: list[Statement]) -> list[Statement]:
        """A return address may be pushed a byte at a time, in either order."""
        order = self._lowest([s.args[0] for s in saves], [s.args[-1].width for s in saves])
        if order is None or any(s.kind != STORE for s in saves) or self.target.big_endian:
            return saves
        address, value = saves[order[0]].args
        for number in order[1:]:
            value = Expr(ops.CONCAT, value.width + 8, [saves[number].args[1], value])
        return [Statement(STORE, None, [address, value])]

    def _with_one_load(self, to: Expr) -> Expr:
        loads = [part for part in dict.fromkeys(walk(to)) if part.op == ops.LOAD]
        order = self._lowest([load.args[0] for load in loads], [load.width for load in loads])
        if order is None or self.target.big_endian:
            return to
        whole = Expr(ops.LOAD, 8 * len(order), loads[order[0]].args)
        return substitute(to, {loads[n]: extract(whole, 8 * at, 8) for at, n in enumerate(order)})

    def _transfer(self, form: Form, to: Expr) -> tuple[Transfer, int] | None:
        """If it goes to its one operand or register: how, and the alignment which that needs."""
        names, free = leaves(to), form.inputs() + form.immediates
        if len(names) != 1 or to.loads or free != [n.value for n in names if n.op == ops.VAR]:
            return None
        name = names[0]
        if name.width != to.width and self.target.code is self.target.mem:
            return None
        address = resize(name, to.width)
        proved = (n for n in _ALIGNMENTS if _are_equal(to, address, is_aligned(name, n)))
        align = next(proved, 0)
        transfer = Transfer(form.step(dict.fromkeys(free, 0)))
        transfer.through = place_of(self.target_info, form, name)
        if not align and transfer.through is not None and self.target.code is not self.target.mem:
            transfer.shift = self.target.code_align.bit_length() - 1  # it may count instructions
            scaled = binary(ops.SHL, address, const(transfer.shift, to.width))
            align = int(_are_equal(to, scaled, const(1, 1)))
        if transfer.through is None:
            kinds = form.desc.operands[name.value].kinds
            reaches = [
                k.high if k.relative else 1 << to.width for k in kinds if k.relative or k.symbolic
            ]
            transfer.reach = max(reaches, default=0)
            if transfer.reach <= 0 or align > self.target.code_align:
                return None
        return (transfer, align) if align else None

    def _note_jump(self, form: Form, to: Expr) -> None:
        found, target_info = self._transfer(form, to), self.target_info
        if found is None or found[1] > self.target.code_align:
            return
        transfer, known = found[0], target_info.indirect_jump
        if transfer.through is None:
            target_info.jumps.append(transfer)
        elif transfer.through.named is None or transfer.through.named is not self.abi.link:
            if known is None or (_is_named(known) and not _is_named(transfer)):
                target_info.indirect_jump = transfer

    def _note_call(self, form: Form, to: Expr, save: Statement, step: int) -> None:
        found = self._transfer(form, to)
        pointer = self.target.data_model.pointer_bits
        if found is None or save.args[-1].width not in (self.target.code.address, pointer):
            return
        call = _Linkage(found[0], save.args[-1])
        call.step, call.align = step, found[1]
        if save.kind == STORE:
            at = offset_of(save.args[0], self.stack)
            if at is None or abs(step) != self.target.cells(pointer):
                return
            call.at = at
        elif step or save.dest is None:
            return
        else:
            call.register = self.target.registers[save.dest.value]
        self.calls.append(call)

    def _note_return(self, form: Form, to: Expr, step: int) -> None:
        to = self._with_one_load(to)
        loads = [part for part in walk(to) if part.op == ops.LOAD]
        sources = loads or leaves(to)
        if len(sources) != 1 or form.immediates or sources[0] == var(_ADDRESS, to.width):
            return
        source = sources[0]
        if form.inputs():
            if [source] == [variable(form.desc.operands[p]) for p in form.inputs()] and not step:
                self.through_operands.append((form, to))
            return
        value = substitute(to, {source: var(_ADDRESS, source.width)})
        found = _Linkage(Transfer(form.step({})), value)
        at = offset_of(source.args[0], self.stack) if loads else 0
        if at is not None and len(leaves(value)) == 1:
            found.register = None if loads else self.target.registers[source.value]
            found.at, found.step = at, step
            self.returns.append(found)

    def _returns_for(self, call: _Linkage) -> list[_Linkage]:
        link = call.register
        found = [one for one in self.returns if one.register is link]
        for form, to in self.through_operands if link is not None else []:
            operand = form.desc.operands[form.inputs()[0]]
            if link is not None and any(holds(one, link) for one in operand.classes):
                value = substitute(to, {variable(operand): var(_ADDRESS, operand.width)})
                found.append(_Linkage(Transfer(form.bound(operand.index, link).step({})), value))
                found[-1].register = link
        return [one for one in found if self._comes_back(call, one)]

    def _comes_back(self, call: _Linkage, back: _Linkage) -> bool:
        """The round trip."""
        if back.register is not call.register or call.step + back.step:
            return False
        if call.register is None and call.at != call.step + back.at:
            return False
        address, found = var(_ADDRESS, self.target.code.address), leaves(back.value)[0]
        reached = substitute(back.value, {found: resize(call.value, found.width)})
        return _are_equal(reached, address, is_aligned(address, self.target.code_align))

    def _assumed_call(self) -> _Linkage:
        """What the ABI implies, for a target with no call."""
        call = _Linkage(Transfer(), var(_ADDRESS, self.target.code.address))
        call.register = self.abi.link
        if call.register is None:
            call.at = call.step = -self.target.cells(self.target.data_model.pointer_bits)
        return call

    def choose(self) -> _Linkage:
        """A way of calling that has a return: by the ABI's `link`, or else best by pushing."""
        link, target_info = self.abi.link, self.target_info
        calls = [call for call in self.calls if link is None or call.register is link]
        calls.sort(key=lambda call: call.register is not None)
        paired = (call for call in calls if self._returns_for(call))
        chosen = next(paired, calls[0] if calls else self._assumed_call())
        backs = self._returns_for(chosen)
        target_info.returns = backs[0].transfer if backs else None
        for call in calls:
            if self._comes_back(call, backs[0]) if backs else call is chosen:
                self._file_call(call)
        return chosen

    def _file_call(self, call: _Linkage) -> None:
        target_info, known = self.target_info, self.target_info.indirect_call
        if call.transfer.through is None:
            target_info.calls.append(call.transfer)
        elif known is None or (_is_named(known) and not _is_named(call.transfer)):
            target_info.indirect_call = call.transfer
            target_info.code_align = call.align if call.align > self.target.code_align else 1


def _is_named(transfer: Transfer) -> bool:
    return transfer.through is not None and transfer.through.named is not None


def _are_equal(a: Expr, b: Expr, assuming: Expr) -> bool:
    if solver.try_values(a, b, assuming, _TRIALS).status == solver.REFUTED:
        return False
    return solver.prove_equal(a, b, assuming).status == solver.PROVED


def _writing_pc(target_info: TargetInfo, desc: Instruction) -> Form | None:
    """An instruction as the jump that it is when its result is the program counter."""
    if len(desc.defs) != 1 or desc.tied or desc.jumps:
        return None
    operand = desc.operands[desc.defs[0]]
    counters = [r for one in operand.classes for r in one.registers if r.pc_offset is not None]
    if not counters:
        return None
    statements = [
        Statement(JUMP, None, s.args) if s.dest == variable(operand) else s for s in desc.statements
    ]
    form = plain_forms(with_statements(target_info.target, desc, statements))[0]
    form.fixed[operand.index] = counters[0]
    return form


def derive_control(target_info: TargetInfo, steps: list[StackStep]) -> None:
    """Also fills in what the ABI leaves unsaid: the link register, and how the stack grows."""
    control, target = _Control(target_info), target_info.target
    usable = [d for d in sorted(target.instructions, key=lambda d: d.size) if d.selectable]
    for desc in usable:
        if desc.jumps:
            control.read(desc)
    if target_info.indirect_jump is None:
        for view in filter(None, (_writing_pc(target_info, desc) for desc in usable)):
            for form in [view, *special_forms(target_info, view)]:
                control.read_form(form)
    call = control.choose()
    target_info.return_address = substitute(
        call.value, {var(_ADDRESS, target.code.address): var(0, target.code.address)}
    )
    _complete_abi(target_info, call, steps)
    target_info.jumps.sort(key=lambda jump: (jump.step.desc.size, -jump.reach))
    target_info.calls.sort(key=lambda call: (-call.reach, call.step.desc.size))
    if target_info.indirect_call is not None:
        far = min(_LEAST_CALL_REACH, code_area(target).size)
        for one in target_info.calls:
            target_info.unselected[one.step.desc.name] = "it does not reach far enough for a call"
        target_info.calls = [one for one in target_info.calls if one.reach >= far]


def _complete_abi(target_info: TargetInfo, call: _Linkage, steps: list[StackStep]) -> None:
    abi, at, step = target_info.abi, call.at, call.step
    if call.register is None:
        abi.pushed_by_call = abs(step) if target_info.calls or target_info.indirect_call else 0
    else:
        abi.link = call.register
        abi.call_clobbers = sorted({*abi.call_clobbers, *abi.link.units})
        pops = {(one.at - one.step, -one.step) for one in steps if not one.stores}
        pushes = [(one.at, one.step) for one in steps if one.stores and one.dedicated]
        at, step = next((push for push in pushes if push in pops), (0, 0))
    abi.grows_up = step > 0
    abi.bias = at if abi.grows_up else at - step
