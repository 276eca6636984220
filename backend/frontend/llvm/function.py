"""Parse one function's body into IR.

A first look at the labels gives the flow graph. Blocks are then parsed in reverse postorder, so
that every value but a phi's operand is known when it is used; unreachable blocks are not parsed.
Leaves the function analysed by `backend.ir.cfg`, with no unused pure node.
"""

from __future__ import annotations

from typing import Final

from backend import ir
from backend.frontend.llvm import atomics, calls, instructions, kernels, variadic
from backend.frontend.llvm.freeze import freeze
from backend.frontend.llvm.layout import INTEGER, POINTER, VOID, Type
from backend.frontend.llvm.module import Body, Header, Module
from backend.frontend.llvm.slots import Lifetimes
from backend.frontend.llvm.syntax import Parser
from backend.frontend.llvm.tokens import END, quoted
from backend.frontend.llvm.values import BINARY, CASTS, Local, ValueParser
from backend.ir import Block, Function, Node, cfg
from backend.ir.limits import MOST_OPERATIONS, TOO_MANY_OPERATIONS
from isa.expr.ops import CONST
from isa.source import InputError, suggest

_TERMINATORS: Final = frozenset(["br", "ret", "switch", "indirectbr", "unreachable"])
_EXCEPTIONS: Final = frozenset(
    "invoke resume landingpad catchswitch catchpad catchret cleanuppad cleanupret".split()
)
_OTHER_OPCODES: Final = (
    "getelementptr load store icmp phi call select alloca fcmp fneg frem freeze extractvalue "
    "insertvalue extractelement insertelement shufflevector va_arg atomicrmw cmpxchg fence"
).split()


def read_function(module: Module, body: Body) -> Function:
    first_line = Parser(module, body.header)
    header = first_line.header()
    function = Function(body.name, body.where, header.signature)
    function.linkage, function.section, function.align = body.linkage, header.section, header.align
    attributes = header.attributes
    function.optimize_size = "optsize" in attributes or "minsize" in attributes
    function.naked = "naked" in attributes
    function.given = _given(module, attributes)
    parser = _BodyParser(module, body, function, header)
    if header.convention:
        kernels.declare(function, header)
    if module.shared:
        parser.offsets = kernels.place_shared(module, body, function)
    parser.parse(first_line)
    return function


def _given(module: Module, attributes: dict[str, str]) -> list[str]:
    found = [
        f"{name[1:-1]}={attributes[name]}" for name in attributes if name in module.own_attributes
    ]
    denormals = attributes.get('"denormal-fp-math-f32"') or attributes.get('"denormal-fp-math"', "")
    if set(denormals.split(",")) == {"preserve-sign"}:
        found.append(ir.FLUSHED)
    if attributes.get('"no-signed-zeros-fp-math"') == "true":
        found.append(ir.UNSIGNED_ZEROS)
    return found


class _Span:
    """A block, and the tokens that it has yet to be filled from."""

    def __init__(self, name: str, start: int) -> None:
        self.block = Block(name[1:].strip('"'))
        self.start = start
        self.end = start
        self.targets: list[int] = []  # where it names other blocks


class _Phi:
    def __init__(self, block: Block, whole: Type, parts: list[Node], start: int) -> None:
        self.block = block
        self.type = whole
        self.parts = parts
        self.start = start  # of its list of incoming values


class _BodyParser(ValueParser):
    def __init__(self, module: Module, body: Body, function: Function, header: Header) -> None:
        super().__init__(module, body.code, function)
        self.signature = header
        self.spans: dict[str, _Span] = {}
        self.phis: list[_Phi] = []
        self.lifetimes = Lifetimes()
        self.frozen: list[Node] = []
        self.last_dominated = 0

    def parse(self, first_line: Parser) -> None:
        function, build = self.function, self.build
        names = self._parameter_names(first_line)
        numbers = [int(name[1:10]) for name in names if name[1:].isdecimal()]
        self._find_blocks(f"%{max(numbers) + 1 if numbers else 0}")
        dominators = cfg.analyse(function).dominators
        self._enter(function.blocks[0], dominators.enter, dominators.leave)
        build.line = function.where.line
        for index, whole in enumerate(self.signature.types):
            if function.kernel is not None:
                parts = kernels.argument(build, function.kernel, index, whole)
            else:
                parts = [self._argument(width) for width in self.layout.passed_widths(whole)]
                parts = build.received(whole, parts)
            self.locals[names[index]] = Local(whole, parts, 0, self.last_dominated)
        reached = {span.block.index: span for span in self.spans.values()}
        for block in function.blocks:
            self._enter(block, dominators.enter, dominators.leave)
            self._fill(reached[block.index])
        for phi in self.phis:
            self._connect(phi, dominators.enter)
        self._finish()

    def _parameter_names(self, first_line: Parser) -> list[str]:
        names: dict[str, int] = {}
        unnamed = 0
        for at in self.signature.names:
            name = first_line.tokens[at] if at >= 0 else f"%{unnamed}"
            if name in names:
                raise first_line.fault(max(at, 0), f"{quoted(name)} is defined twice")
            if name[1:].isdecimal():
                unnamed = int(name[1:10]) + 1
            names[name] = at
        return list(names)

    def _argument(self, width: int) -> Node:
        node = self.function.new(ir.ARG, width, [], self.build.block, self.build.line)
        node.index = len(self.function.args)
        self.function.args.append(node)
        return node

    def _enter(self, block: Block, enter: list[int], leave: list[int]) -> None:
        self.build.block = block
        self.entered = enter[block.index]
        self.last_dominated = leave[block.index]

    def _find_blocks(self, entry_name: str) -> None:
        tokens = self.tokens
        count = self.line_ends[-1]
        span = _Span(entry_name, 0)
        if not tokens[0].endswith(":"):
            self.spans[entry_name] = span
        for at in range(count):
            token = tokens[at]
            if token == "label":
                span.targets.append(at + 1)
            elif token.endswith(":") and tokens[at - 1] != "(" and tokens[at - 1] != ",":
                name = "%" + token[:-1]
                if name in self.spans:
                    raise self.fault(at, f"the label {quoted(token[:-1])} is defined twice")
                span.end = at
                span = self.spans[name] = _Span(name, at + 1)
        span.end = count
        blocks = self.function.blocks = [span.block for span in self.spans.values()]
        for span in self.spans.values():
            for at in span.targets:
                succ = self._block_named(at)
                if succ is blocks[0]:
                    raise self.fault(at, "the entry block cannot be branched to")
                if not succ.preds or succ.preds[-1] is not span.block:
                    cfg.link(span.block, succ)

    def _block_named(self, at: int) -> Block:
        name = self.tokens[at]
        span = self.spans.get(name)
        if span is None:
            hint = suggest(name, list(self.spans)[:2000])
            raise self.fault(at, f"expected a block of this function, found {quoted(name)}{hint}")
        return span.block

    def _fill(self, span: _Span) -> None:
        tokens, line_ends, build = self.tokens, self.line_ends, self.build
        self.at = span.start
        row = self.row_of(span.start)
        only_phis = True
        while True:
            start = self.at
            if start >= span.end:
                message = "the block ends without a terminator such as 'br' or 'ret'"
                raise self.fault(max(span.end - 1, 0), message)
            while line_ends[row] <= start:
                row += 1
            build.line = self.excerpt.line + row
            name = ""
            if tokens[start + 1] == "=":
                name = tokens[start]
                self.at += 2
            word = self.take("an instruction")
            if word == "phi":
                if not only_phis:
                    raise self.fault(start, "a phi must come before its block's other instructions")
                parts = self._phi()
            elif not name and word in _TERMINATORS:
                self._terminator(word)
                break
            elif word == "callbr":
                self._assembly_jump(name, start)
                break
            else:
                only_phis = False
                parts = self._instruction(word)
            while tokens[self.at] == ",":
                self._attachment()
            self.scalars += len(parts)
            if max(self.function.node_count, self.scalars) > MOST_OPERATIONS:
                raise self.fault(start, TOO_MANY_OPERATIONS)
            if name:
                self._define(name, parts, start)
        if self.at != span.end:
            raise self.expected("a label after the block's terminator")

    def _attachment(self) -> str:
        self.at += 1
        if self.peek()[0] != "!":
            raise self.expected("metadata after this ','")
        return self.attachment()

    def _define(self, name: str, parts: list[Node], at: int) -> None:
        if name[0] != "%":
            raise self.fault(at, f"expected a name that starts with '%', found {quoted(name)}")
        if name in self.locals or name in self.spans:
            raise self.fault(at, f"{quoted(name)} is defined twice")
        if self.type.kind == VOID:
            raise self.fault(at, f"this instruction gives no value for {quoted(name)}")
        self.locals[name] = Local(self.type, parts, self.entered, self.last_dominated)

    def _instruction(self, word: str) -> list[Node]:
        op = BINARY.get(word, -1)
        if op >= 0:
            return self.binary(op, self.flags(), False)
        if word == "getelementptr":
            return self.element_pointer(self.flags())
        if word == "load":
            return atomics.load(self) if self.accept("atomic") else instructions.load(self)
        if word == "store":
            return atomics.store(self) if self.accept("atomic") else instructions.store(self)
        if word == "icmp":
            return instructions.integer_compare(self)
        if word in CASTS:
            return self.cast(word, self.flags())
        if word == "select":
            return instructions.select(self)
        if word == "call":
            return calls.call(self, "", self.lifetimes)
        if word in ("tail", "musttail", "notail"):
            self.expect("call")
            return calls.call(self, word, self.lifetimes)
        if word == "alloca":
            return instructions.allocate(self)
        if word == "fcmp":
            return instructions.float_compare(self)
        if word == "fneg":
            return instructions.float_negate(self)
        if word == "frem":
            return instructions.float_remainder(self)
        if word == "freeze":
            parts = self.typed()
            self.frozen += parts
            return [self.build.const(0, p.width) if p.op == ir.UNDEF else p for p in parts]
        if word == "extractvalue":
            return instructions.extract_value(self)
        if word == "insertvalue":
            return instructions.insert_value(self)
        if word == "extractelement":
            return instructions.extract_element(self)
        if word == "insertelement":
            return instructions.insert_element(self)
        if word == "shufflevector":
            return instructions.shuffle(self)
        if word == "va_arg":
            return variadic.next_argument(self)
        if word == "atomicrmw":
            return atomics.update(self)
        if word == "cmpxchg":
            return atomics.compare_exchange(self)
        if word == "fence":
            return atomics.fence(self)
        raise self._refusal(word, self.at - 1)

    def _refusal(self, word: str, at: int) -> InputError:
        if word in _EXCEPTIONS:
            return self.unsupported(at, "exceptions")
        if word in _TERMINATORS:
            return self.fault(at, f"'{word}' gives no value")
        hint = suggest(word, [*BINARY, *CASTS, *_TERMINATORS, *_OTHER_OPCODES])
        return self.fault(at, f"expected an instruction, found {quoted(word)}{hint}")

    def _phi(self) -> list[Node]:
        block = self.build.block
        if not block.preds:
            raise self.fault(self.at - 1, "the entry block cannot have a phi")
        self.flags()
        whole = self.value_type()
        parts = [self.build.fresh(ir.PHI, leaf.width, []) for leaf in whole.leaves()]
        block.phis.extend(parts)
        self.phis.append(_Phi(block, whole, parts, self.at))
        while True:
            if self.peek() != "[":
                raise self.expected("'['")
            self.skip()
            if self.tokens[self.at + 1] != "[" or not self.accept(","):
                break
        self.type = whole
        return parts

    def _connect(self, phi: _Phi, enter: list[int]) -> None:
        tokens, build = self.tokens, self.build
        incoming: dict[int, list[Node]] = {}
        spelled: dict[int, str] = {}
        self.at = phi.start
        while True:
            start = self.at
            self.skip()
            end = self.at
            pred = self._block_named(end - 2)
            if pred.index in spelled:
                if spelled[pred.index] != tokens[start + 1]:
                    raise self.fault(start, "the phi already has another value for this block")
            elif pred.index >= 0:
                build.block, build.line = pred, pred.effects[-1].order
                self.entered = enter[pred.index]
                self.at = start + 1
                incoming[pred.index] = self.operand(phi.type)
                spelled[pred.index] = tokens[start + 1]
                self.expect(",")
                if self.at != end - 2:
                    raise self.expected("one block")
                self.at = end
            if tokens[end + 1] != "[" or not self.accept(","):
                break
        for pred in phi.block.preds:
            values = incoming.pop(pred.index, None)
            if values is None:
                message = f"the phi has no value for the predecessor {quoted('%' + pred.name)}"
                raise self.fault(phi.start, message)
            for index in range(len(values)):
                ir.add_operand(phi.parts[index], values[index])
        for index in incoming:
            name = quoted("%" + self.function.blocks[index].name)
            raise self.fault(phi.start, f"{name} is not a predecessor of this phi's block")

    def _label(self) -> Block:
        self.expect("label")
        self.at += 1
        return self._block_named(self.at - 1)

    def _terminator(self, word: str) -> None:
        build = self.build
        block = build.block
        start = self.at
        targets: list[Block] = []
        if word == "br":
            condition: list[Node] = []
            if self.peek() != "label":
                condition = self.typed_as(self.layout.boolean)
                self.expect(",")
                targets.append(self._label())
                self.expect(",")
            targets.append(self._label())
            if len(block.succs) == 2:
                build.effect(ir.BRANCH, 0, list(condition))
            else:
                build.effect(ir.JUMP, 0, [])
        elif word == "ret":
            result = self.signature.result
            assert result is not None
            self.expect_type(result)
            values = [] if result.kind == VOID else build.passed(result, self.operand(result))
            build.effect(ir.RETURN, 0, list(values))
        elif word == "switch":
            self._switch(targets)
        elif word == "indirectbr":
            self._computed_jump(targets)
        else:
            build.effect(ir.UNREACHABLE, 0, [])
        while self.peek() == ",":
            profile = self.tokens[self.at + 1] == "!prof"
            node = self._attachment()
            if profile:
                _weigh(block, targets, self.module.branch_weights.get(node, []))
        if len(block.succs) > len(targets) or (targets and block.succs[0] is not targets[0]):
            at = self.at if self.peek() != END else start
            raise self.fault(at, "a block has one terminator, and only that can name a label")

    def _assembly_jump(self, name: str, start: int) -> None:
        parts = calls.call(self, "callbr", self.lifetimes)
        effects = self.build.block.effects
        assembly = effects[-1].asm if effects else None
        if assembly is None:
            raise self.fault(start, "'callbr' takes only inline assembly")
        way = parts.pop() if assembly.labels else self.build.const(0, 1)
        if name:
            self._define(name, parts, start)
        self.expect("to")
        self._label()
        self.expect("[")
        cases: dict[int, Block] = {}
        while not self.accept("]"):
            if cases:
                self.expect(",")
            cases[len(cases) + 1] = self._label()
        if len(cases) != len(assembly.labels):
            raise self.fault(start, "the constraints do not match the labels in number")
        while self.peek() == ",":
            self._attachment()
        self._dispatch(way, cases, 0)

    def _switch(self, targets: list[Block]) -> None:
        whole = self.type_of(INTEGER)
        if whole.kind != INTEGER:
            raise self.fault(self.at - 1, "a switch needs an integer")
        value = self.operand(whole)[0]
        self.expect(",")
        default = self._label()
        targets.append(default)
        self.expect("[")
        cases: dict[int, Block] = {}
        while not self.accept("]"):
            case = self.typed_as(whole)[0]
            if case.op != CONST or case.value in cases:
                raise self.fault(self.at - 1, "the cases of a switch must be distinct constants")
            self.expect(",")
            cases[case.value] = self._label()
            targets.append(cases[case.value])
        self._dispatch(value, cases, 0)

    def _computed_jump(self, targets: list[Block]) -> None:
        value = self.scalar_of(POINTER)
        self.expect(",")
        self.expect("[")
        cases: dict[int, Block] = {}
        while not self.accept("]"):
            if targets:
                self.expect(",")
            targets.append(self._label())
            number = self.module.block_numbers.get((self.signature.token, self.tokens[self.at - 1]))
            if number is not None:
                cases[number] = targets[-1]
        self._dispatch(value, cases, ir.EXACT)

    def _dispatch(self, value: Node, cases: dict[int, Block], flags: int) -> None:
        succs = self.build.block.succs
        if len(succs) < 2:
            self.build.effect(ir.JUMP if succs else ir.UNREACHABLE, 0, [])
            return
        positions = {succ.index: position for position, succ in enumerate(succs)}
        node = self.build.effect(ir.SWITCH, 0, [value])
        node.flags = flags
        node.cases = [
            (case, positions[succ.index])
            for case, succ in cases.items()
            if flags & ir.EXACT or succ is not succs[0]
        ]

    def _finish(self) -> None:
        function, made = self.function, self.build.made
        self.lifetimes.share_slots(function, made)
        freeze(function, self.frozen)
        cut = False
        if "trap" in self.excerpt.text:
            for block in function.blocks:
                cut = _end_at_trap(block) or cut
        if cut:
            cfg.analyse(function)
        for node in reversed(made):
            if not node.users:
                ir.discard(node)
        for block in function.blocks:
            block.phis = [phi for phi in block.phis if phi.op != ir.DEAD]
            block.effects = [node for node in block.effects if node.op != ir.DEAD]


def _weigh(block: Block, targets: list[Block], weights: list[int]) -> None:
    if len(weights) == len(targets) and len(block.succs) > 1:
        totals = {succ.index: 0 for succ in block.succs}
        for position, target in enumerate(targets):
            totals[target.index] += weights[position]
        block.weights = list(totals.values())


def _end_at_trap(block: Block) -> bool:
    """Drop what follows a trap, and tell whether that took edges away."""
    for position, node in enumerate(block.effects):
        if node.op == ir.TRAP:
            succs, block.succs, block.weights = block.succs, [], None
            for succ in succs:
                cfg.forget_edge(block, succ)
            for later in block.effects[position + 1 :]:
                if later.op != ir.DEAD:
                    ir.remove(later)
            return bool(succs)
    return False
