"""Parse one statement into the instructions that it may mean.

Syntax decides only where the operands are. Whether a register is of the right class or a number in
range is legality's question, so a statement may have several readings, in order of preference:
instructions in the description's order, then aliases. An alias is expanded as text and read again.
The assembler also reads the dialect's pseudo-instructions, which come after all of those.
"""

from __future__ import annotations

import re
from typing import Final

from isa.asm.formula import NUMBER, Formula, FormulaError, apply
from isa.asm.literals import Literals
from isa.asm.operands import MACHINE, PSEUDOS, STRICT, OperandReader, Placeholder, Span, Written
from isa.asm.templates import (
    ANYTHING,
    LIST,
    NAME,
    REGISTER,
    Entry,
    Node,
    Templates,
    pseudos_of,
    templates_of,
)
from isa.asm.tokens import Sentence, is_word, join, symbol_name, tokenise
from isa.expr import Expr, var
from isa.model import (
    Alias,
    Immediate,
    Instruction,
    Operand,
    Register,
    Target,
    Value,
    effects,
    legality,
)
from isa.source import InputError, Location, error, suggest

__all__ = ["Parser", "Placeholder", "Reading", "Step"]

Step = tuple[Instruction, list[Value]]
Reading = list[Step]

MAX_TOKENS: Final = 1000
MAX_ALIAS_DEPTH: Final = 16
MAX_ALIAS_LINES: Final = 2000
CONDITION: Final = "if "  # opens a `${...}` that rules its choice out unless it holds
POOLED: Final = re.compile(r"pool\((\w+)\)")
_SYMBOL_RANK: Final = 1 << 31  # a word is a symbol only if no template spells it out


class _Match:
    def __init__(self, entry: Entry, values: list[Value], loose: bool) -> None:
        self.entry = entry
        self.values = values  # by position among the entry's operands
        self.loose = loose
        self.rank = entry.rank
        if entry.instr is None:
            self.rank += MAX_TOKENS * _SYMBOL_RANK
        for value in values:
            if isinstance(value, Immediate) and value.symbol:
                self.rank += _SYMBOL_RANK


def _rank(match: _Match) -> int:
    return match.rank


class _Search:
    """One walk of the trie."""

    def __init__(self, operands: OperandReader, tokens: list[str], lower: list[str]) -> None:
        self.operands = operands
        self.tokens = tokens
        self.lower = lower
        self.optional = operands.optional()
        self.explaining = False
        self.path: list[Value] = []
        self.matches: list[_Match] = []
        self.reached = -1
        self.stuck: list[Node] = []  # where the walk stood at token `reached`

    def walk(self, node: Node, position: int) -> None:
        if position >= self.reached:
            if position > self.reached:
                self.reached = position
                self.stuck = []
            self.stuck.append(node)
        if position == len(self.tokens):
            for entry in node.entries:
                self._accept(entry)
        else:
            token = self.lower[position]
            child = node.words.get(token)
            if child is not None:
                self.walk(child, position + 1)
            if token == "-" and "+" in node.words:  # `[base - 4]` for `[base + offset]`
                self._operands(node.words["+"], position)
        if self.optional and self.optional in node.words:
            self._operands(node.words[self.optional], position)
        self._operands(node, position)

    def _operands(self, node: Node, position: int) -> None:
        token = self.lower[position] if position < len(self.lower) else ""
        for slot in node.slots:
            if slot.prefix and not token.startswith(slot.prefix):
                continue
            if slot.variadic and self.explaining and position == 0:
                continue  # it comes near to any statement, and so explains none
            for value, end in self.operands.read(slot, self.tokens, self.lower, position):
                self.path.append(value)
                self.walk(slot.node, end)
                self.path.pop()

    def _accept(self, entry: Entry) -> None:
        places: list[Value | None] = [None] * len(entry.names)
        loose = False
        for number in range(len(self.path)):
            value = self.path[number]
            earlier = places[entry.order[number]]
            if earlier is not None and not same_value(earlier, value):
                name = entry.names[entry.order[number]]
                self.operands.complaint = f"'{entry.describe()}' needs the same {name} each time"
                self.operands.complaint_at = 0
                self.operands.fickle = True
                return
            places[entry.order[number]] = value
            loose = loose or (isinstance(value, Placeholder) and value.loose)
        values: list[Value] = []
        for position in range(len(places)):
            place = places[position]
            if place is None:
                assert entry.instr is not None
                place = _unwritten(entry.instr.operands[position])
            values.append(place)
        if entry.predicate >= 0 and entry.instr is not None:
            entry.instr = effects.predicated(self.operands.target, entry.instr)[entry.predicate]
            entry.predicate = -1
        self.matches.append(_Match(entry, values, loose))


def same_value(a: Value, b: Value) -> bool:
    if isinstance(a, Immediate) and isinstance(b, Immediate):
        alike = a.value == b.value and a.symbol == b.symbol and a.slot == b.slot
        return alike and a.operator is b.operator
    if isinstance(a, Placeholder) and isinstance(b, Placeholder):
        return a.text == b.text
    if isinstance(a, Span) and isinstance(b, Span):
        return join(a.tokens).lower() == join(b.tokens).lower()
    return a is b


def _unwritten(operand: Operand) -> Value:
    """The value of an operand that its instruction's syntax leaves out."""
    kind = operand.kinds[0]
    if kind.registers is not None:
        return kind.registers.registers[0]
    if kind.table:
        return Written(next(iter(kind.table)))
    return Written(0 if kind.fits(0, operand.width) else kind.low)


def is_open(reading: Reading) -> bool:
    """Whether some operand is a placeholder."""
    for step in reading:
        for value in step[1]:
            if isinstance(value, Placeholder):
                return True
    return False


def branches(reading: Reading) -> bool:
    """Whether its legality still depends on where it is placed."""
    for instr, values in reading:
        for position in range(len(values)):
            if isinstance(values[position], Immediate):
                for kind in instr.operands[position].kinds:
                    if kind.relative:
                        return True
    return False


def is_unsure(reading: Reading) -> bool:
    """Whether it has a value of which only the linker can tell if it fits."""
    for step in reading:
        for value in step[1]:
            if isinstance(value, Immediate) and value.operator is not None:
                if not value.operator.name:
                    return True
    return False


class Parser:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.templates = templates_of(target)
        self.operands = OperandReader(target, self.templates.registers)
        self.formulas = self.operands.formulas
        self.literals = Literals()
        self.exhaustive = False  # whether a reading that the linker may refuse leaves room for more
        self.avoided: list[str] = []  # families of instructions that count as illegal
        self._computed: dict[tuple[str, str], Expr] = {}
        self._active: list[Alias] = []  # those being expanded ...
        self._within: list[list[str]] = []  # ... and the statements that matched them
        self._lines = 0
        self._unmet = ""  # the first condition that ruled a choice out
        self._cyclic = False  # whether a statement has come to stand for itself
        self._inner: tuple[str, str] | None = None  # an alias's line that failed, or the reason

    def candidates(self, text: str, where: Location, placeholders: bool = False) -> list[Reading]:
        """Every reading of a statement, legal or not. Raises InputError if there is none."""
        sentence = Sentence(tokenise(text), where, -1)
        readings = self._parse(sentence, MACHINE, placeholders)
        if not readings:
            raise self._failure(sentence, self.templates)
        return readings

    def readings(self, sentence: Sentence, level: int = STRICT) -> list[Reading]:
        """Those up to the first that is legal wherever it is placed. Raises if there is none."""
        readings = self.attempt(sentence, level)
        if readings:
            return readings
        pseudo = level >= PSEUDOS and sentence.tokens[0].lower() in pseudos_of(self.target).words
        raise self._failure(sentence, pseudos_of(self.target) if pseudo else self.templates)

    def attempt(self, sentence: Sentence, level: int) -> list[Reading]:
        """The same, without the work of saying why there is none."""
        return self._parse(sentence, level, False)

    def exact(self, text: str) -> list[Step]:
        """The instructions, never aliases, that text with placeholders matches."""
        self.operands.placeholders, self.operands.level = True, MACHINE
        matches = self._search(tokenise(text), self.templates).matches
        return [(it.entry.instr, it.values) for it in matches if it.entry.instr is not None]

    def is_legal(self, reading: Reading) -> bool:
        for instr, values in reading:
            if not legality.is_legal(self.target, instr, values):
                return False
            if self.avoided and instr.family in self.avoided:
                return False
        return True

    def has_colon(self, tokens: list[str]) -> bool:
        """Whether `word:` starts an instruction here, as in `r1:0 = ...`, and is no label."""
        if len(tokens) < 3:
            return False
        lower = [token.lower() for token in tokens[:3]]
        found = self.templates.registers.find(lower, 0)
        if found and found[-1][1] > 1:
            return True
        return self.opens(lower)

    def opens(self, lower: list[str]) -> bool:
        """Whether some template starts with these very tokens."""
        self.templates.admit(lower[:1])
        node: Node | None = self.templates.root
        for token in lower:
            node = None if node is None else node.words.get(token)
        return node is not None

    def _parse(self, sentence: Sentence, level: int, placeholders: bool) -> list[Reading]:
        if len(sentence.tokens) > MAX_TOKENS:
            raise sentence.error(0, f"an instruction has more than {MAX_TOKENS} tokens, the limit")
        self.operands.placeholders, self.operands.level = placeholders, level
        self._active = []
        self._within = []
        self._lines = 0
        self._inner, self._unmet, self._cyclic = None, "", False
        return self._statement(sentence.tokens, level == MACHINE, False, "")

    def _failure(self, sentence: Sentence, templates: Templates) -> InputError:
        """Why the statement that was last parsed has no reading."""
        if self._inner is not None and self._inner[1]:
            return sentence.error(0, self._inner[1])
        templates.admit_all()
        self.templates.admit_all()
        if self._inner is not None:
            text = self._inner[0].strip()
            reason = self._mismatch(self._search(tokenise(text), self.templates))[1]
            return sentence.error(0, f"this stands for '{text}': {reason}")
        search = self._search(sentence.tokens, templates, True)
        if search.matches:
            alias = search.matches[0].entry.describe()
            message = f"no instruction is written like this; the nearest form is '{alias}'"
            if self._cyclic:
                message = f"the alias '{alias}' leads back to itself"
            return sentence.error(0, self._unmet or message)
        position, message = self._mismatch(search)
        return sentence.error(position, message)

    def _search(self, tokens: list[str], templates: Templates, explaining: bool = False) -> _Search:
        lower = [token.lower() for token in tokens]
        templates.admit(lower)
        self.operands.complaint = ""
        search = _Search(self.operands, tokens, lower)
        search.explaining = explaining
        search.walk(templates.root, 0)
        direct = False
        for match in search.matches:
            direct = direct or match.entry.instr is not None
        if not direct and templates.admit_predicated(lower):
            return self._search(tokens, templates, explaining)
        if len(search.matches) > 1:
            search.matches = [it for it in search.matches if not it.loose] or search.matches
            search.matches.sort(key=_rank)
        return search

    def _statement(
        self, tokens: list[str], every: bool, computed: bool, line: str
    ) -> list[Reading]:
        """`line` is its text, if an alias stands for it."""
        readings: list[Reading] = []
        search = self._search(tokens, self.templates)
        if not search.matches and line and self._inner is None:
            self._inner = (line, "")
        if line and tokens in self._within:
            self._cyclic = True
        self._add_readings(search, every, computed, readings)
        if self.operands.level >= PSEUDOS and not (readings and self._settles(readings[-1])):
            search = self._search(tokens, pseudos_of(self.target))
            self._add_readings(search, every, computed, readings)
        return readings

    def _add_readings(
        self, search: _Search, every: bool, computed: bool, readings: list[Reading]
    ) -> None:
        """An alias may lead to itself only through a computed operand, which can make progress."""
        for match in search.matches:
            instr, alias = match.entry.instr, match.entry.alias
            if not every and readings and self._settles(readings[-1]):
                break
            if instr is not None:
                readings.append([(instr, match.values)])
            elif alias is not None and (computed or alias not in self._active):
                if search.tokens in self._within:
                    break
                self._active.append(alias)
                self._within.append(search.tokens)
                level = self.operands.level
                if alias.pseudo is not None and level != MACHINE:
                    alias, self.operands.level = alias.pseudo, max(level, PSEUDOS)
                self._expand(alias, match, readings)
                self.operands.level = level
                self._active.pop()
                self._within.pop()

    def _settles(self, reading: Reading) -> bool:
        if is_open(reading) or branches(reading) or (self.exhaustive and is_unsure(reading)):
            return False
        return self.is_legal(reading)

    def _expand(self, alias: Alias, match: _Match, readings: list[Reading]) -> None:
        """Add a reading for each choice, up to the first that is sure to be legal."""
        if len(self._active) > MAX_ALIAS_DEPTH or self._lines > MAX_ALIAS_LINES:
            raise error(alias.where, f"the alias '{alias.template}' expands without end")
        spans: dict[str, list[str]] = {}
        for name, value in zip(match.entry.names, match.values, strict=True):
            assert isinstance(value, Span)
            spans[name] = value.tokens
        best: Reading | None = None
        for number in range(len(alias.choices)):
            for reading in self._choice(alias, number, spans):
                if not self._settles(reading):
                    readings.append(reading)
                elif best is None or len(reading) < len(best):
                    best = reading
            if best is not None and (len(best) <= 1 or not alias.shortest):
                break
        if best is not None:
            readings.append(best)

    def _choice(self, alias: Alias, number: int, spans: dict[str, list[str]]) -> list[Reading]:
        lines = [line for line in alias.choices[number].split("\n") if line.strip()]
        last = number + 1 == len(alias.choices)
        if len(lines) == 1:
            return self._line(alias, lines[0], spans, last)
        sequence: Reading = []
        for line in lines:
            found = self._line(alias, line, spans, last)
            if not found:
                return []
            legal = [it for it in found if is_open(it) or self.is_legal(it)]
            sequence.extend((legal or found)[0])
            if not legal:
                break
        return [sequence]

    def _line(
        self, alias: Alias, line: str, spans: dict[str, list[str]], last: bool
    ) -> list[Reading]:
        self._lines += 1
        text = ""
        done = 0
        bound: list[str] = []
        computed = False
        try:
            for found in NAME.finditer(line):
                text += line[done : found.start()]
                done = found.end()
                name = found[2] or found[1]
                if not name:
                    text += "$"
                elif name in spans:
                    formula = self._formula(spans[name]) if len(spans[name]) > 1 else None
                    text += join(spans[name]) if formula is None else f"({join(spans[name])})"
                elif name.startswith(CONDITION):
                    formula = self._compute(alias, name[len(CONDITION) :], spans, True)
                    if formula.kind != NUMBER or not formula.value:
                        self._unmet = (
                            self._unmet or f"'{alias.template}' needs that {name[len(CONDITION) :]}"
                        )
                        return []
                else:
                    pooled = POOLED.fullmatch(name)
                    if pooled is not None and pooled[1] in spans:
                        formula = self.literals.offer(self._operand(spans[pooled[1]]))
                    else:
                        formula = self._compute(alias, name, spans, False)
                    computed = computed or formula.kind == NUMBER
                    if formula.kind == NUMBER:
                        text += str(formula.value)
                    elif (last or pooled is not None) and not self.operands.placeholders:
                        bound.append(f"\0{self._lines}.{len(bound)}")
                        self.formulas.bindings[bound[-1]] = formula
                        text += f'"{bound[-1]}"'
                    else:
                        raise FormulaError(f"'{alias.template}' needs a number here")
            text += line[done:]
            tokens = tokenise(text)
            return self._statement(tokens, False, computed, text) if tokens else [[]]
        except FormulaError as failure:
            self._inner = self._inner or ("", str(failure))
            return []
        finally:
            for name in bound:
                del self.formulas.bindings[name]

    def _register(self, tokens: list[str]) -> int:
        if len(tokens) == 1 and tokens[0] in self.formulas.bindings:
            return -1
        found = self.operands.registers_at([token.lower() for token in tokens], 0)
        return found[-1][0] if found and found[-1][1] == len(tokens) else -1

    def _operand(self, tokens: list[str]) -> Formula:
        formula = self._formula(tokens)
        if formula is None or (self.operands.placeholders and tokens[0][0] == "$"):
            raise FormulaError(f"expected a number, not '{join(tokens)}'")
        return formula

    def _formula(self, tokens: list[str]) -> Formula | None:
        formula = self.formulas.read(tokens, 0, len(tokens), False)
        return formula if self.formulas.end == len(tokens) else None

    def _compute(
        self, alias: Alias, text: str, spans: dict[str, list[str]], condition: bool
    ) -> Formula:
        """In a condition, a register stands for its place among the target's, as in `requires`."""
        word = self.target.address_bits
        self.operands.fickle = True
        expr = self._computed.get((alias.template, text))
        if expr is None:
            expr = compile_operand(alias, text, list(spans), word)
            self._computed[alias.template, text] = expr
        args = [Formula() for _ in spans]
        pending = [expr]
        while pending:
            part = pending.pop()
            pending.extend(part.args)
            if part.name in spans:
                tokens = spans[part.name]
                index = self._register(tokens) if condition else -1
                args[part.value] = self._operand(tokens) if index < 0 else Formula(NUMBER, index)
        return apply(expr, args)

    def _mismatch(self, search: _Search) -> tuple[int, str]:
        """Where and why the template that came nearest did not match."""
        if self.operands.complaint:
            return self.operands.complaint_at, self.operands.complaint
        position, tokens = search.reached, search.tokens
        if not tokens:
            return 0, "expected an instruction"
        token = tokens[position] if position < len(tokens) else ""
        if position == 0:
            known = [*self.templates.words, *self._register_names(search.stuck)]
            return 0, f"unknown instruction '{tokens[0][:60]}'{suggest(tokens[0], known)}"
        expected: dict[str, None] = {}
        words: list[str] = self._register_names(search.stuck)
        nearest: Entry | None = None
        for node in search.stuck:
            for slot in node.slots:
                for form in slot.forms:
                    expected[_expectation(form.sort, form.before.strip())] = None
                    words.extend(form.spellings.numbers if form.spellings else [])
            for word in sorted(node.words):
                expected[f"'{word}'"] = None
                words.append(word)
            if node.entries:
                expected["the end of the instruction"] = None
            if nearest is None or (node.sample is not None and node.sample.rank < nearest.rank):
                nearest = node.sample
        wanted = list(expected)
        listed = ", ".join(wanted[:5]) + ", ..." if len(wanted) > 6 else " or ".join(wanted)
        message = f"expected {listed}" + (f", not '{token[:60]}'" if token else " at the end")
        if nearest is not None:
            message += f"; the nearest form is '{nearest.describe()}'"
        if token.lower() in self.target.dialect.reserved:
            if not words:
                message += f'; a symbol of that name is written "{token}"'
            return position, message
        operators = [it.before for it in self.target.operators if it.before[:1] == token]
        if token and operators:
            return position, message + suggest("".join(tokens[position : position + 3]), operators)
        if not is_word(token) and position and is_word(tokens[position - 1]):
            return position, message + self._misspelt(tokens[position - 1])
        return position, message + (suggest(token, words) if symbol_name(token or " ") else "")

    def _register_names(self, nodes: list[Node]) -> list[str]:
        sorts = [form.sort for node in nodes for slot in node.slots for form in slot.forms]
        return list(self.target.register_names) if REGISTER in sorts or LIST in sorts else []

    def _misspelt(self, word: str) -> str:
        """A hint for a word that was read as a symbol, and may be a slip for something else."""
        known = [*self.templates.words, *self.target.register_names]
        return "" if word.lower() in known or word[0].isdigit() else suggest(word, known)

    def refusal(self, sentence: Sentence, readings: list[Reading]) -> InputError:
        """Of readings that are all illegal, explain the one that has the fewest wrong operands."""
        best: tuple[int, Step] | None = None
        for reading in readings:
            for instr, values in reading:
                if not legality.is_legal(self.target, instr, values):
                    faults = 0
                    for operand, value in zip(instr.operands, values, strict=True):
                        if legality.kind_of(operand, value) is None:
                            faults += 3 if isinstance(value, Register) else 2
                    if best is None or faults < best[0]:
                        best = (faults, (instr, values))
                    break
        assert best is not None
        instr, values = best[1]
        message = legality.refusal(self.target, instr, values)
        message += f"; the nearest form is '{self.templates.entry(instr).describe()}'"
        for operand, value in zip(instr.operands, values, strict=True):
            if isinstance(value, Immediate) and value.symbol in sentence.tokens:
                if value.operator is None and legality.kind_of(operand, value) is None:
                    known = [name for kind in operand.kinds for name in kind.spellings]
                    hint = suggest(value.symbol, known or self.target.register_names)
                    return sentence.error(sentence.tokens.index(value.symbol), message + hint)
        return sentence.error(0, message)


def _expectation(sort: int, before: str) -> str:
    noun = (
        "a register" if sort == REGISTER else "a list of registers" if sort == LIST else "a value"
    )
    if sort == ANYTHING:
        return "an operand"
    return f"'{before}' and {noun}" if before else noun


def compile_operand(alias: Alias, text: str, names: list[str], word: int) -> Expr:
    """What stands in `${...}`, with VAR i for the alias's operand i."""
    from isa.expr import language

    scope = language.Scope(word)
    scope.names["width"] = language.number(word)
    for number, name in enumerate(names):
        scope.names[name] = language.fixed(var(number, word, name))
    try:
        return scope.value(language.parse_expression(text), word)
    except language.LanguageError as failure:
        raise error(alias.where, f"in '${{{text}}}': {failure.message}") from None
