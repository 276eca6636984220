"""Write a test's CHECK lines from its commands' output, and leave every other byte as it was."""

from __future__ import annotations

import os
import re

from backend.golden import blocks
from backend.golden.blocks import Block
from backend.golden.case import Case, Run
from backend.golden.filecheck import read_checks
from isa.source import error

_COMMENT_START = re.compile(r"[ \t]*(?:;+|//+|#+|@|/\*+|\*+)?[ \t]*$")
_IN_COMMENT = re.compile(r"""\s*|(?:[^"]|"(?:[^"\\]|\\.)*+")*?(?:[;#@*]|//)\s*""")
_FINDING = re.compile(r"(?:error|warning): .*")
_LINE_NUMBER = re.compile(r"(?<=line )\d+|(?<=\w:)\d+(?=:\d)")
_C_TOKEN = re.compile(
    r"""//.*|/\*[\s\S]*?\*/|^[ \t]*\#(?:\\\n|.)*|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
    r"|\w+(?=\s*[(=\[;,])|[{};]",
    re.MULTILINE,
)
_DEFINE = re.compile(r'\s*(?:define\b[^@]*)?@("[^"]*"|[-\w.$]+)')
_ASSEMBLY_LABEL = re.compile(r'\s*(?!\.L)("(?:[^"\\]|\\.)*"|[A-Za-z_.$][\w.$]*):(?!\d)')
_NO_CODE = re.compile(r"\s*(?:$|[;#@]|//|\.(?:globl|global|weak|type|p2align|text|data|section)\b)")


def rewrite(case: Case, data: bytes, outputs: list[tuple[Run, str]], prefixes: list[str]) -> bytes:
    """The file `data` with new lines for some prefixes, from the outputs of their runs."""
    mark = b"\xef\xbb\xbf" if data.startswith(b"\xef\xbb\xbf") else b""
    parts = re.split(r"(\r\n|\r|\n)", data[len(mark) :].decode())
    newline = parts[1] if len(parts) > 1 else "\n"
    lines, ends = parts[0::2], [*parts[1::2], ""]
    for check in reversed(read_checks(lines, case.path, case.prefixes)):
        if check.prefix in prefixes:
            number = check.where.line - 1
            head = lines[number][: check.where.column - 1]
            if _IN_COMMENT.fullmatch(head) is None:
                raise error(check.where, "this check starts no comment, so it cannot be rewritten")
            lines[number] = _without(lines[number], check.where.column - 1)
            if not lines[number].strip():
                del lines[number], ends[number]
    added = _new_lines(case, lines, outputs, prefixes)
    text = []
    for number, (line, end) in enumerate(zip(lines, ends, strict=True)):
        text.append(line)
        text += [f"{end or newline}{case.marker} {check}" for check in added.get(number, [])]
        text.append(end)
    result = "".join(text)
    if not data.endswith((b"\n", b"\r")):
        result = result.removesuffix(ends[-1])
    return mark + result.encode()


def _without(line: str, column: int) -> str:
    """A line without the check at a column. The ends of a block comment stay."""
    head, closed = line[:column], line.rstrip().endswith("*/")
    if head.rstrip().endswith("/*") != closed:
        return head.rstrip() + "/" if closed and head.strip() == "*" else head + "*/" * closed
    return _COMMENT_START.sub("", head, count=1)


def _new_lines(
    case: Case, lines: list[str], outputs: list[tuple[Run, str]], prefixes: list[str]
) -> dict[int, list[str]]:
    """The checks to put after each line. They must stay in the order of the output."""
    places = _places(case.path, lines)
    last = max(number for number, line in enumerate(lines) if line.strip())
    found = [_blocks(run, output) for run, output in outputs]
    users = {it: [n for n, (run, _) in enumerate(outputs) if it in run.prefixes] for it in prefixes}
    added: dict[int, list[str]] = {}
    unused = dict.fromkeys(prefixes)
    place = min(places.values(), default=last) if places else last
    for key in _merged([list(each) for each in found]):
        place = max(place, places.get(key[0].strip('"'), place))
        waiting = {number for number, each in enumerate(found) if key in each}
        for prefix in sorted(prefixes, key=lambda prefix: -len(users[prefix])):
            sharing = users[prefix]
            if waiting.issuperset(sharing):
                texts = [_checks(found[it][key], outputs[it][0], prefix) for it in sharing]
                if all(text == texts[0] for text in texts):
                    added.setdefault(place, []).extend(texts[0])
                    waiting.difference_update(sharing)
                    unused.pop(prefix, None)
        if waiting:
            what = f"for '{key[0]}' " if key[0] else ""
            message = f"its output {what}differs from another run's: give it its own --check-prefix"
            raise error(outputs[max(waiting)][0].where, message)
    for (run, _), each in zip(outputs, found, strict=True):
        if not each:
            raise error(run.where, "the command printed nothing to record")
    added.setdefault(max(place, last), []).extend(f"{prefix}: {{{{.*}}}}" for prefix in unused)
    return added


def _blocks(run: Run, output: str) -> dict[tuple[str, int], Block]:
    """By name, and by how many of that name came before."""
    parts = blocks.split(output, run.command == "asm")
    if run.negated:
        findings = [found[0] for line in output.split("\n") if (found := _FINDING.search(line))]
        parts = [Block("", findings or [it for it in output.split("\n") if it.strip()])]
    keyed: dict[tuple[str, int], Block] = {}
    counts: dict[str, int] = {}
    for block in parts:
        if block.name or block.lines:
            counts[block.name] = counts.get(block.name, -1) + 1
            keyed[block.name, counts[block.name]] = block
    return keyed


def _checks(block: Block, run: Run, prefix: str) -> list[str]:
    if not run.negated:
        return blocks.check_lines(block, prefix)
    # The new lines themselves move the places that a diagnostic names.
    return [f"{prefix}: {_LINE_NUMBER.sub('{{[0-9]+}}', blocks.escape(it))}" for it in block.lines]


def _merged(sequences: list[list[tuple[str, int]]]) -> list[tuple[str, int]]:
    """All keys, in an order that keeps each sequence's where they do not conflict."""
    merged = list(sequences[0])
    for sequence in sequences[1:]:
        position = 0
        for key in sequence:
            if key not in merged:
                merged.insert(position, key)
            position = merged.index(key) + 1
    return merged


def _places(path: str, lines: list[str]) -> dict[str, int]:
    """The line that each function's or object's checks go under."""
    suffix = os.path.splitext(path)[1].lower()
    places: dict[str, int] = {}
    if suffix == ".c":
        return _c_places("\n".join(lines))
    name = ""
    for number, line in enumerate(lines):
        if suffix == ".ll":
            found = _DEFINE.match(line)
            if found is not None:
                places[found[1].strip('"')] = number
        elif suffix in (".s", ".mir") and not _NO_CODE.match(line):
            found = _ASSEMBLY_LABEL.match(line)
            name = name if found is None else found[1].strip('"')
            places[name] = number
    return places


def _c_places(text: str) -> dict[str, int]:
    """Each name of the outermost level, with the line on which its last definition ends."""
    places: dict[str, int] = {}
    names: list[str] = []
    depth = line = done = 0
    for found in _C_TOKEN.finditer(text):
        token = found[0]
        line, done = line + text.count("\n", done, found.start()), found.start()
        depth += (token == "{") - (token == "}")
        if depth == 0 and token in ("}", ";"):
            for name in names:
                places[name] = line if token == "}" else places.get(name, line)
            names = []
        elif depth == 0 and token.isidentifier():
            names.append(token)
    return places
