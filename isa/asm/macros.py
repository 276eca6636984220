"""The stream of statements, with macros, repeats, conditions and included files expanded.

A label comes out as a statement of its own. Expansion uses a stack and no recursion, and all of it
counts against one limit.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from typing import Final

from isa.asm.formula import BITS
from isa.asm.macro_arguments import Arguments, Parameter, bind, read_parameters
from isa.asm.packet_text import cut_at_braces
from isa.asm.tokens import Lexer, Sentence, is_string, is_word, symbol_name, tokenise
from isa.expr import ops
from isa.source import Location, error, read_text

MAX_DEPTH: Final = 64
MAX_EXPANDED: Final = 300_000  # statements
MAX_EXPANDED_TEXT: Final = 16 << 20

_ESCAPE: Final = re.compile(r"\\(\(\)|[@+]|[\w.$]+)")
_LINE_MARKER: Final = re.compile(r'#\s*(?:line\s+)?([0-9]{1,9})\s+("(?:[^"\\]|\\.)*+")')
_REPEATS: Final = (".rept", ".rep", ".irp", ".irpc")
_MACRO_ENDS: Final = (".endm", ".endmacro")
_SIGNS: Final = {  # of the values for which each holds
    ".if": "-+", ".ifne": "-+", ".ifeq": "0", ".ifgt": "+", ".ifge": "0+", ".iflt": "-",
    ".ifle": "-0",
}  # fmt: skip
_TESTS: Final = frozenset(
    [
        *_SIGNS,
        ".ifdef",
        ".ifndef",
        ".ifnotdef",
        ".ifb",
        ".ifnb",
        ".ifc",
        ".ifnc",
        ".ifeqs",
        ".ifnes",
    ]
)
_OWN: Final = (
    ".macro", ".purgem", ".exitm", ".else", ".elseif", ".endif", ".endr", ".include", ".end",
)  # fmt: skip
DIRECTIVES: Final = frozenset([*_REPEATS, *_MACRO_ENDS, *_TESTS, *_OWN])


class _Macro:
    def __init__(self, parameters: list[Parameter], body: list[str]) -> None:
        self.parameters = parameters
        self.body = body
        self.calls = 0


class Stream:
    def __init__(
        self,
        text: str,
        file_name: str,
        comment: str,
        files: Files,
        has_colon: Callable[[list[str]], bool],
        constant: Callable[[Sentence], int],
        is_defined: Callable[[str], bool],
    ) -> None:
        self._lines = text.split("\n")
        self._done = 0
        self._own_name = file_name
        self._file_name = file_name  # and the next line's number less `_done`, by line markers
        self._skew = 1
        self._files = files
        self.lexer = Lexer(comment)
        self._has_colon = has_colon
        self._constant = constant  # of the expression that follows a directive
        self._is_defined = is_defined
        self._pending: list[Sentence] = []  # next last
        self._macros: dict[str, _Macro] = {}
        self._conditions: list[Sentence] = []
        self._expansions: list[tuple[int, int]] = []  # how long those two lists were before each
        self._expanded = 0
        self._expanded_text = 0
        self._calls = 0
        self.packets = False  # whether a brace is a statement
        # Finds the name and the end of a label that has no colon.
        self.label_end: Callable[[list[str]], tuple[int, int]] | None = None

    def next(self) -> Sentence | None:
        """The next statement. After an InputError, it can be asked again."""
        while True:
            sentence = self._raw()
            if sentence is None:
                self._check_closed()
                return None
            word = sentence.tokens[0].lower()
            if (word not in DIRECTIVES and word not in self._macros) or is_label(sentence):
                return sentence
            if word in DIRECTIVES:
                self._directive(word, sentence)
            else:
                self._call(self._macros[word], sentence)

    def block(self, opening: Sentence, closing: str) -> list[Sentence]:
        """The statements up to a directive."""
        body: list[Sentence] = []
        while True:
            sentence = self.next()
            if sentence is None:
                raise opening.error(0, f"this has no {closing}")
            if sentence.tokens[0].lower() == closing:
                return body
            body.append(sentence)

    def skip_text(self, opening: Sentence, closing: str) -> None:
        """Pass over lines that are not assembly, up to one that starts with a directive."""
        while self._pending:
            if self._pending.pop().tokens[0].lower() == closing:
                return
        while self._done < len(self._lines):
            self._done += 1
            if tokenise(self._lines[self._done - 1].lower())[:1] == [closing]:
                return
        raise opening.error(0, f"this has no {closing}")

    def _check_closed(self) -> None:
        comment = self.lexer.open_comment
        if comment is not None:
            self.lexer.open_comment = None
            raise error(comment, "this comment is never closed")
        if self._conditions:
            raise self._conditions.pop().error(0, "this has no .endif")

    def _raw(self) -> Sentence | None:
        while self._expansions and self._expansions[-1][0] >= len(self._pending):
            self._expansions.pop()
        while not self._pending:
            if self._done == len(self._lines):
                return None
            text = self._lines[self._done]
            line = Location(self._file_name, self._done + self._skew, 0, text)
            self._done += 1
            if text[:1] == "#" and self.lexer.open_comment is None:
                self._follow_marker(text)
            self._pending = self._split(line, 0)
            self._pending.reverse()
        return self._pending.pop()

    def _follow_marker(self, text: str) -> None:
        """The C preprocessor says where the next line came from; no name means this file."""
        marker = _LINE_MARKER.match(text)
        if marker is not None:
            name = symbol_name(marker[2])
            self._file_name = name or self._own_name
            self._skew = int(marker[1]) - self._done if name else 1

    def _split(self, line: Location, depth: int) -> list[Sentence]:
        found: list[Sentence] = []
        sentences = self.lexer.sentences(line)
        for sentence in cut_at_braces(sentences) if self.packets else sentences:
            sentence.depth = depth
            tokens = sentence.tokens
            start = 0
            while start + 2 < len(tokens) and tokens[start + 1] == ":":
                if not _may_label(tokens[start]) or self._has_colon(tokens[start : start + 3]):
                    break
                found.append(Sentence(tokens[start : start + 2], line, sentence.first + start))
                start += 2
            if self.label_end is not None and tokens[start].lower() not in self._macros:
                name, end = self.label_end(tokens[start:])
                if end:
                    name += start
                    found.append(Sentence([tokens[name], ":"], line, sentence.first + name))
                    start += end
            if start < len(tokens):
                found.append(sentence.rest(start) if start else sentence)
        return found

    def _stop(self) -> None:
        self._done = len(self._lines)
        self._pending = []
        self._conditions = []

    def _allow(self, origin: Sentence, statements: int, characters: int) -> None:
        self._expanded += statements
        self._expanded_text += characters
        if origin.depth >= MAX_DEPTH:
            message = f"macros, repeats and includes nest deeper than the limit of {MAX_DEPTH}"
        elif self._expanded > MAX_EXPANDED:
            message = f"this expands past the limit of {MAX_EXPANDED} statements"
        elif self._expanded_text > MAX_EXPANDED_TEXT:
            message = f"this expands past the limit of {MAX_EXPANDED_TEXT >> 20} MiB of text"
        else:
            return
        self._stop()
        raise origin.error(0, message)

    def _push(self, lines: list[Location], origin: Sentence) -> None:
        self._allow(origin, len(lines) + 1, 0)
        sentences = [it for line in lines for it in self._split(line, origin.depth + 1)]
        self._pending.extend(sentences[::-1])

    def _directive(self, word: str, sentence: Sentence) -> None:
        if word in _TESTS:
            self._conditions.append(sentence)
            if not self._test(word, sentence):
                self._skip_arm(True)
        elif word in (".else", ".elseif", ".endif"):
            if not self._conditions:
                raise sentence.error(0, f"{word} without .if")
            if word == ".endif":
                self._conditions.pop()
            else:
                self._skip_arm(False)
        elif word == ".macro":
            self._define(sentence)
        elif word == ".exitm":
            self._exit(sentence)
        elif word == ".purgem":
            self._macros.pop(sentence.tokens[-1].lower(), None)
        elif word in _REPEATS:
            self._repeat(word, sentence)
        elif word == ".include":
            self._include(sentence)
        elif word == ".end":
            self._stop()
        else:
            raise sentence.error(
                0, f"{word} without {'.macro' if word in _MACRO_ENDS else '.rept'}"
            )

    def _exit(self, sentence: Sentence) -> None:
        if not self._expansions:
            raise sentence.error(0, ".exitm outside a macro")
        pending, conditions = self._expansions.pop()
        del self._pending[pending:]
        del self._conditions[conditions:]

    def _test(self, word: str, sentence: Sentence) -> bool:
        tokens = sentence.tokens
        if word in _SIGNS:
            value = self._constant(sentence)
            value = ops.signed(value & ops.mask(BITS), BITS)
            return ("-" if value < 0 else "+" if value else "0") in _SIGNS[word]
        if word in (".ifb", ".ifnb"):
            return (len(tokens) == 1) == (word == ".ifb")
        if word in (".ifc", ".ifnc"):
            if "," not in tokens:
                raise sentence.error(len(tokens), "expected two texts, with a comma between them")
            second = sentence.rest(tokens.index(",") + 1).text()
            both = sentence.rest(1).text()
            first = both[: len(both) - len(second)].rstrip()[:-1].rstrip()
            return (first == second) == (word == ".ifc")
        if word in (".ifeqs", ".ifnes"):
            if (
                len(tokens) != 4
                or tokens[2] != ","
                or not (is_string(tokens[1]) and is_string(tokens[3]))
            ):
                raise sentence.error(1, "expected two strings, with a comma between them")
            return (tokens[1] == tokens[3]) == (word == ".ifeqs")
        if len(tokens) != 2:
            raise sentence.error(1, "expected one symbol")
        return self._is_defined(symbol_name(tokens[1])) == (word == ".ifdef")

    def _skip_arm(self, wanted: bool) -> None:
        """Go on after the `.endif`, or if an arm is still wanted, at the first that holds."""
        depth = 0
        while True:
            sentence = self._raw()
            if sentence is None:
                return
            word = sentence.tokens[0].lower()
            if word == ".endif" and depth == 0:
                self._conditions.pop()
                return
            if wanted and depth == 0:
                if word == ".else" or (word == ".elseif" and self._constant(sentence)):
                    return
            depth += int(word in _TESTS) - int(word == ".endif")

    def _body(
        self, opening: Sentence, openers: tuple[str, ...], closers: tuple[str, ...]
    ) -> list[Sentence]:
        body: list[Sentence] = []
        depth = 0
        while True:
            sentence = self._raw()
            if sentence is None:
                raise opening.error(0, f"this has no {closers[0]}")
            word = sentence.tokens[0].lower()
            depth += int(word in openers) - int(word in closers)
            if depth < 0:
                return body
            body.append(sentence)

    def _define(self, sentence: Sentence) -> None:
        body = [it.text() for it in self._body(sentence, (".macro",), _MACRO_ENDS)]
        if len(sentence.tokens) < 2 or not is_word(sentence.tokens[1]):
            raise sentence.error(1, "expected the macro's name")
        self._macros[sentence.tokens[1].lower()] = _Macro(read_parameters(sentence), body)

    def _call(self, macro: _Macro, sentence: Sentence) -> None:
        values = bind(macro.parameters, sentence)
        values["@"], values["+"] = str(self._calls), str(macro.calls)
        self._calls += 1
        macro.calls += 1
        self._expansions.append((len(self._pending), len(self._conditions)))
        self._push(self._substituted(macro.body, values, sentence), sentence)

    def _substituted(
        self, body: list[str], values: dict[str, str], origin: Sentence
    ) -> list[Location]:
        """Lines that show their own text, and the place of the statement that made them."""
        values["()"] = ""
        lines: list[Location] = []
        for text in body:
            parts: list[str] = _ESCAPE.split(text)
            for number in range(1, len(parts), 2):
                parts[number] = values.get(parts[number], "\\" + parts[number])
            self._allow(origin, 0, sum([len(part) for part in parts]))
            lines.append(Location(origin.line.file, origin.line.line, 0, "".join(parts)))
        return lines

    def _repeat(self, word: str, sentence: Sentence) -> None:
        body = self._body(sentence, _REPEATS, (".endr",))
        self._expansions.append((len(self._pending), len(self._conditions)))
        if word == ".irp" or word == ".irpc":
            name, items = _items(sentence, word == ".irpc")
            self._allow(sentence, len(body) * len(items), 0)
            self._repeat_text(body, [{name: it, "@": str(self._calls)} for it in items], sentence)
            return
        count = self._constant(sentence)
        if count < 0:
            raise sentence.error(1, f"the count is negative: {count}")
        self._allow(sentence, len(body) * count, sum([len(it.tokens) for it in body]) * count)
        if any(["\\" in it.tokens for it in body]):
            self._repeat_text(body, [{} for _ in range(count)], sentence)
            return
        for _ in range(count if body else 0):
            for original in body[::-1]:
                copy = original.rest(0)
                copy.depth = sentence.depth + 1
                self._pending.append(copy)

    def _repeat_text(
        self, body: list[Sentence], rounds: list[dict[str, str]], origin: Sentence
    ) -> None:
        texts = [it.text() for it in body]
        lines: list[Location] = []
        for number in range(len(rounds)):
            rounds[number]["+"] = str(number)
            lines.extend(self._substituted(texts, rounds[number], origin))
        self._push(lines, origin)

    def _include(self, sentence: Sentence) -> None:
        path = self._files.find(sentence)
        if len(sentence.tokens) > 2:
            raise sentence.error(2, "expected the end of the directive")
        text = read_text(path, MAX_EXPANDED_TEXT)
        self._allow(sentence, text.count("\n"), len(text))
        lines = text.split("\n")
        self._push([Location(path, i + 1, 0, lines[i]) for i in range(len(lines))], sentence)


class Files:
    """Finds the files that directives name, and keeps a list of them."""

    def __init__(self, folders: list[str], found: list[str]) -> None:
        self._folders = folders
        self._found = found

    def find(self, sentence: Sentence) -> str:
        """Beside the file that holds the directive, in the working folder, or on the path."""
        if len(sentence.tokens) < 2 or not is_string(sentence.tokens[1]):
            raise sentence.error(1, "expected a file name in quotes")
        name = symbol_name(sentence.tokens[1])
        for folder in [os.path.dirname(sentence.line.file), "", *self._folders]:
            path = os.path.join(folder, name)
            if os.path.isfile(path):
                if path not in self._found:
                    self._found.append(path)
                return path
        raise sentence.error(1, f"there is no file {name!r} beside this one or on the include path")


def _may_label(token: str) -> bool:
    return token.isdigit() or symbol_name(token) != ""


def is_label(sentence: Sentence) -> bool:
    tokens = sentence.tokens
    return len(tokens) == 2 and tokens[1] == ":" and _may_label(tokens[0])


def _items(sentence: Sentence, characters: bool) -> tuple[str, list[str]]:
    """The name that `.irp` or `.irpc` gives, and what it stands for in turn."""
    args = Arguments(sentence, 1)
    name = args.name("a name, and then its values")
    if args.done():
        raise sentence.error(1, f"expected ',' and the values of '{name[:60]}'")
    args.take(",")
    if characters and args.done():
        raise sentence.error(1, "expected one run of characters")
    items: list[str | None] = []
    while not args.done():
        items.append(args.value())
    while items and items[-1] is None:
        items.pop()
    if characters and len(items) > 1:
        raise sentence.error(3, "expected one run of characters")
    texts = [item or "" for item in items]
    return name, list("".join(texts)) if characters else texts
