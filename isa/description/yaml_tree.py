"""Read YAML into text, lists and mappings that know where they were written.

Every scalar stays text. The slips to which YAML invites an author (a comment that cuts a template
short, a comma inside braces, a key given twice) are reported with their mend.
"""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import Any, Final

import yaml
from yaml.cyaml import CBaseLoader

from isa.expr.language import LanguageError
from isa.source import Diagnostic, InputError, Location, error

MAX_DEPTH: Final = 32
MAX_ERRORS: Final = 100
MAX_VALUES: Final = 200_000
MAX_CHARACTERS: Final = 16 << 20

_HASH: Final = "' #' starts a YAML comment, which cuts this text short; put the text in quotes"
_BRACES: Final = "inside {}, a value with a comma or brackets needs quotes"
_SYNTAX_SLIPS: Final = (
    (r"^```", "this Markdown fence is not YAML; delete the line"),
    (r"^ *\t", "a tab indents this line; YAML takes only spaces there"),
    (r"^[^#\"']*\S +#+[$\d-]", _HASH),
    (r"(^|:\s+)\{[^#]*?:\s+[^\s\"'\[{][^,\"'{}:]*[\[{]", _BRACES),
    (r"(:|^\s*-|^)\s+[%@`*&!|>][^\s]", "text that starts with this character needs quotes"),
    (r"^\s*[^\s#\"'{]+:\s+[^\s\"'{\[#][^#]*:(\s|$)", "text with ': ' in it needs quotes"),
    (r":\s+(\[[^\]]*\]|\{[^{}]*\})\s*[^\s#,}\]]", "text that starts with a bracket needs quotes"),
)


class Text(str):
    """A scalar, and the place of its first character."""

    where = Location()
    items: tuple[Location, ...] = ()  # if it was a list: where each of its lines starts

    def place(self, line: int = 0, column: int = 0) -> Location:
        """Where a line and column of the text, counted from 0, are in the file."""
        start, line = (self.items[line], 0) if line < len(self.items) else (self.where, line)
        return Location(start.file, start.line + line, start.column + column)


class Items(list["Node"]):
    where = Location()


class Entries(dict[Text, "Node"]):
    where = Location()


Node = Text | Items | Entries


def text_at(value: str, where: Location) -> Text:
    text = Text(value)
    text.where = where
    return text


@contextmanager
def reading(text: Text) -> Iterator[None]:
    """Give the mistakes of an expression their place in the file."""
    try:
        yield
    except LanguageError as failure:
        raise error(text.place(failure.line, failure.column), failure.message) from None
    except RecursionError:
        raise error(text.where, "this expression is nested too deeply") from None


class Findings:
    """Collects errors, so that one mistake does not hide the next."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, int, int, str], Diagnostic] = {}

    def add(self, where: Location, message: str) -> None:
        key = (where.file, where.line, where.column, message)
        self._found.setdefault(key, Diagnostic(where, message))
        if len(self._found) > MAX_ERRORS:
            first = list(self._found.values())[:MAX_ERRORS]
            last = Diagnostic(Location(where.file), f"stopping at the limit of {MAX_ERRORS} errors")
            raise InputError([*first, last])

    @contextmanager
    def collecting(self) -> Iterator[None]:
        try:
            yield
        except InputError as failure:
            for found in failure.diagnostics:
                self.add(found.where, found.message)

    def raise_any(self) -> None:
        if self._found:
            raise InputError([self._found[key] for key in sorted(self._found)])


def read_tree(source: str, file: str) -> Node:
    """The one document in a file's text."""
    reader = _Reader(source.replace("\xa0", " "), file)  # as pasted from a web page
    try:
        return reader.document()
    except yaml.MarkedYAMLError as failure:
        raise reader.explain(failure) from None
    except yaml.reader.ReaderError as failure:
        line = source.encode().count(b"\n", 0, failure.position) + 1
        raise error(Location(file, line, 1), f"not YAML: {failure.reason}") from None


class _Reader:
    def __init__(self, source: str, file: str) -> None:
        self.file = file
        self.lines = re.split("[\n\x85\u2028\u2029]", source)
        self.events: Iterator[Any] = yaml.parse(source, CBaseLoader)
        self.findings = Findings()
        self.anchors: dict[str, tuple[Node, int, int]] = {}
        self.values = 0  # these two count what an alias stands for at each of its uses
        self.characters = 0

    def line(self, number: int) -> str:
        return self.lines[number] if number < len(self.lines) else ""

    def at(self, mark: Any) -> Location:
        return Location(self.file, mark.line + 1, mark.column + 1)

    def document(self) -> Node:
        next(self.events)
        if isinstance(next(self.events), yaml.StreamEndEvent):
            raise error(Location(self.file, 1, 1), "the file is empty")
        root = self.node(next(self.events), 0)
        next(self.events)
        after = next(self.events)
        if not isinstance(after, yaml.StreamEndEvent):
            self.findings.add(self.at(after.start_mark), "a second YAML document starts here")
        self.findings.raise_any()
        return root

    def explain(self, failure: yaml.MarkedYAMLError) -> InputError:
        marks = [mark for mark in (failure.problem_mark, failure.context_mark) if mark]
        near = [mark.line for mark in marks]
        for number in [*near, max(near[0] - 1, 0)]:
            for pattern, mend in _SYNTAX_SLIPS:
                found = re.search(pattern, self.line(number)[:400])
                if found:
                    return error(Location(self.file, number + 1, found.end()), mend)
        context = f" {failure.context} from line {near[-1] + 1}" if failure.context else ""
        return error(self.at(marks[0]), f"not valid YAML: {failure.problem}{context}")

    def node(self, event: Any, depth: int) -> Node:
        where = self.at(event.start_mark)
        if depth > MAX_DEPTH:
            raise error(where, f"nested deeper than the limit of {MAX_DEPTH}")
        values, characters = self.values, self.characters
        result: Node
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                message = f"no anchor '&{event.anchor}' ends before here; if this is text, quote it"
                raise error(where, message)
            result, more_values, more_characters = self.anchors[str(event.anchor)]
            self.count(more_values, more_characters, where)
            return result
        if event.tag is not None:
            self.findings.add(where, "'!' starts a YAML tag; put the text in quotes")
        if isinstance(event, yaml.ScalarEvent):
            result = self.scalar(event, where)
        elif isinstance(event, yaml.SequenceStartEvent):
            result = Items(self.node(item, depth + 1) for item in self.until(yaml.SequenceEndEvent))
        else:
            result = self.mapping(bool(event.flow_style), depth)
        result.where = where
        self.count(1, len(result) if isinstance(result, Text) else 0, where)
        if event.anchor:
            self.anchors[event.anchor] = result, self.values - values, self.characters - characters
        return result

    def count(self, values: int, characters: int, where: Location) -> None:
        self.values += values
        self.characters += characters
        if self.values > MAX_VALUES or self.characters > MAX_CHARACTERS:
            limit = f"{MAX_VALUES} values or {MAX_CHARACTERS >> 20} MiB"
            raise error(where, f"with its YAML aliases expanded, this passes the limit of {limit}")

    def until(self, end: type) -> Iterator[Any]:
        while not isinstance(event := next(self.events), end):
            yield event

    def scalar(self, event: Any, where: Location) -> Text:
        """Also moves `where` to the first character of the content."""
        value: str = event.value
        if event.style in ("|", ">"):
            where.line += 1 + len(value) - len(value.lstrip("\n"))
            first = self.line(where.line - 1)
            where.column = len(first) - len(first.lstrip()) + 1
            return Text(value.strip("\n"))
        if event.style:
            where.column += 1
            return Text(value)
        end = event.end_mark
        line = self.line(end.line)
        comment = re.match(r"\s+#+(\S*)", line[end.column : end.column + 200])
        if comment and _is_cut_short(value, comment[1], line):
            self.findings.add(Location(self.file, end.line + 1, end.column + 2), _HASH)
        return Text(value)

    def mapping(self, braced: bool, depth: int) -> Entries:
        entries = Entries()
        merged = Entries()
        for event in self.until(yaml.MappingEndEvent):
            key = self.node(event, depth + 1)
            value = self.node(next(self.events), depth + 1)
            end = event.end_mark
            if not isinstance(key, Text):
                self.findings.add(key.where, "a key must be text; put it in quotes")
            elif braced and value == "" and ":" not in self.line(end.line)[end.column :][:1]:
                found = re.match(r"\w+:\S", key) and not re.search(r"[\])]", key)
                self.findings.add(key.where, "put a space after the colon" if found else _BRACES)
            elif key == "<<":
                for other in value if isinstance(value, Items) else [value]:
                    if not isinstance(other, Entries):
                        raise error(key.where, "'<<' merges mappings, and this is none")
                    merged = Entries({**other, **merged})
            elif key in entries:
                first = next(old for old in entries if old == key).where.line
                self.findings.add(key.where, f"duplicate key '{key}'; it is also on line {first}")
            else:
                entries[key] = value
        return Entries({**merged, **entries}) if merged else entries


def _is_cut_short(value: str, comment: str, line: str) -> bool:
    """Whether a comment, of which this is the first word, looks like the rest of some assembly."""
    if "$" in comment or value.endswith((",", "(")) or ("$" in value and value.endswith("=")):
        return True
    return bool(re.match(r"-?\d", comment)) and ("$" in line or "asm:" in line)


def private_name(name: Text) -> Text:
    """What a file's `private` part is called once a later file has taken its name."""
    return text_at(f"{name} in {name.where.file}", name.where)


def as_meant(name: Text, known: Container[str]) -> Text:
    """The key of the part that a name stands for, in the file where it is written."""
    return private_name(name) if private_name(name) in known else name
