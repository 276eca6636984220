"""Parse one statement into the instructions that it may mean.

Syntax decides only where the operands are. Whether a register is of the right class or a number in
range is legality's question, so a statement may have several readings, in order of preference:
instructions in the description's order, then aliases. An alias is expanded as text and read again.
"""

from __future__ import annotations

from typing import Final

from isa import effects, legality
from isa.expr import Expr, var
from isa.formula import NUMBER, Formula, FormulaError, apply
from isa.model import Alias, Immediate, Instruction, Operand, Register, Target, Value
from isa.operands import OperandReader, Placeholder, Span, Written
from isa.source import InputError, Location, error, suggest
from isa.templates import ANYTHING, LIST, NAME, REGISTER, Entry, Node, templates_of
from isa.tokens import Sentence, is_word, join, symbol_name, tokenise

__all__ = ["Parser", "Placeholder", "Reading", "Step"]

Step = tuple[Instruction, list[Value]]
Reading = list[Step]

MAX_TOKENS: Final = 1000
MAX_ALIAS_DEPTH: Final = 16
MAX_ALIAS_LINES: Final = 2000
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
        self._operands(node, position)

    def _operands(self, node: Node, position: int) -> None:
        token = self.lower[position] if position < len(self.lower) else ""
        for slot in node.slots:
            if slot.prefix and not token.startswith(slot.prefix):
                continue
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


class Parser:
    def __init__(self, target: Target) -> None:
        self.target = target
        self.templates = templates_of(target)
        self.operands = OperandReader(target, self.templates.registers)
        self.formulas = self.operands.formulas
        self._computed: dict[tuple[str, str], Expr] = {}
        self._active: list[Alias] = []  # those being expanded ...
        self._within: list[list[str]] = []  # ... and the statements that matched them
        self._lines = 0
        self._inner: tuple[str, str] | None = None  # an alias's line that failed, or the reason

    def candidates(self, text: str, where: Location, placeholders: bool = False) -> list[Reading]:
        """Every reading of a statement, legal or not. Raises InputError if there is none."""
        sentence = Sentence(tokenise(text), where, -1)
        return self._parse(sentence, placeholders, True)

    def readings(self, sentence: Sentence) -> list[Reading]:
        """Those up to the first that is legal wherever it is placed."""
        return self._parse(sentence, False, False)

    def exact(self, text: str) -> list[Step]:
        """The instructions, never aliases, that text with placeholders matches."""
        self.operands.placeholders = True
        matches = self._search(tokenise(text)).matches
        return [(it.entry.instr, it.values) for it in matches if it.entry.instr is not None]

    def is_legal(self, reading: Reading) -> bool:
        for instr, values in reading:
            if not legality.is_legal(self.target, instr, values):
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
        self.templates.admit(lower[:1])
        node: Node | None = self.templates.root
        for token in lower:
            node = None if node is None else node.words.get(token)
        return node is not None

    def _parse(self, sentence: Sentence, placeholders: bool, every: bool) -> list[Reading]:
        if len(sentence.tokens) > MAX_TOKENS:
            raise sentence.error(0, f"an instruction has more than {MAX_TOKENS} tokens, the limit")
        self.operands.placeholders = placeholders
        self._active = []
        self._within = []
        self._lines = 0
        self._inner = None
        search = self._search(sentence.tokens)
        readings = self._readings(search, every)
        if readings:
            return readings
        raise self._failure(sentence, search)

    def _failure(self, sentence: Sentence, search: _Search) -> InputError:
        if search.matches and self._inner is None:
            alias = search.matches[0].entry.describe()
            return sentence.error(0, f"the alias '{alias}' leads back to itself")
        if self._inner is not None and self._inner[1]:
            return sentence.error(0, self._inner[1])
        self.templates.admit_all()
        if self._inner is not None:
            text = self._inner[0].strip()
            reason = self._mismatch(self._search(tokenise(text)))[1]
            return sentence.error(0, f"this stands for '{text}': {reason}")
        position, message = self._mismatch(self._search(sentence.tokens))
        return sentence.error(position, message)

    def _search(self, tokens: list[str]) -> _Search:
        lower = [token.lower() for token in tokens]
        self.templates.admit(lower)
        self.operands.complaint = ""
        search = _Search(self.operands, tokens, lower)
        search.walk(self.templates.root, 0)
        direct = False
        for match in search.matches:
            direct = direct or match.entry.instr is not None
        if not direct and self.templates.admit_predicated(lower):
            return self._search(tokens)
        if len(search.matches) > 1:
            search.matches = [it for it in search.matches if not it.loose] or search.matches
            search.matches.sort(key=_rank)
        return search

    def _readings(self, search: _Search, every: bool, computed: bool = False) -> list[Reading]:
        """An alias may lead to itself only through a computed operand, which can make progress."""
        readings: list[Reading] = []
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
                self._expand(alias, match, readings)
                self._active.pop()
                self._within.pop()
        return readings

    def _settles(self, reading: Reading) -> bool:
        return not is_open(reading) and not branches(reading) and self.is_legal(reading)

    def _expand(self, alias: Alias, match: _Match, readings: list[Reading]) -> None:
        """Add a reading for each choice, up to the first that is sure to be legal."""
        if len(self._active) > MAX_ALIAS_DEPTH or self._lines > MAX_ALIAS_LINES:
            raise error(alias.where, f"the alias '{alias.template}' expands without end")
        spans: dict[str, list[str]] = {}
        for name, value in zip(match.entry.names, match.values, strict=True):
            assert isinstance(value, Span)
            spans[name] = value.tokens
        for number in range(len(alias.choices)):
            lines = [line for line in alias.choices[number].split("\n") if line.strip()]
            sequence: Reading = []
            found: list[Reading] = [sequence]
            for line in lines:
                found = self._line(alias, line, spans, number + 1 == len(alias.choices))
                if not found or len(lines) == 1:
                    break
                legal = [it for it in found if is_open(it) or self.is_legal(it)]
                sequence.extend((legal or found)[0])
                found = [sequence]
                if not legal:
                    break
            for reading in found:
                readings.append(reading)
                if self._settles(reading):
                    return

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
                else:
                    formula = self._compute(alias, name, spans)
                    computed = computed or formula.kind == NUMBER
                    if formula.kind == NUMBER:
                        text += str(formula.value)
                    elif last and not self.operands.placeholders:
                        bound.append(f"\0{self._lines}.{len(bound)}")
                        self.formulas.bindings[bound[-1]] = formula
                        text += f'"{bound[-1]}"'
                    else:
                        raise FormulaError(f"'{alias.template}' needs a number here")
            text += line[done:]
            search = self._search(tokenise(text))
            if not search.matches and self._inner is None:
                self._inner = (text, "")
            return self._readings(search, False, computed)
        except FormulaError as failure:
            self._inner = self._inner or ("", str(failure))
            return []
        finally:
            for name in bound:
                del self.formulas.bindings[name]

    def _formula(self, tokens: list[str]) -> Formula | None:
        formula = self.formulas.read(tokens, 0, len(tokens), False)
        return formula if self.formulas.end == len(tokens) else None

    def _compute(self, alias: Alias, text: str, spans: dict[str, list[str]]) -> Formula:
        word = self.target.word
        expr = self._computed.get((alias.template, text))
        if expr is None:
            expr = self._computed[alias.template, text] = _compile(alias, text, list(spans), word)
        args = [Formula() for _ in spans]
        pending = [expr]
        while pending:
            part = pending.pop()
            pending.extend(part.args)
            if part.name in spans:
                tokens = spans[part.name]
                formula = self._formula(tokens)
                if formula is None or (self.operands.placeholders and tokens[0][0] == "$"):
                    raise FormulaError(f"expected a number, not '{join(tokens)}'")
                args[part.value] = formula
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
        if token.lower() in self.target.register_names:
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


def _compile(alias: Alias, text: str, names: list[str], word: int) -> Expr:
    from isa import language

    scope = language.Scope(word)
    for number, name in enumerate(names):
        scope.names[name] = language.fixed(var(number, word, name))
    try:
        return scope.value(language.parse_expression(text), word)
    except language.LanguageError as failure:
        raise error(alias.where, f"in '${{{text}}}': {failure.message}") from None
