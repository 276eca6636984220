"""Find the check directives of a file, and report what was meant as one but would not be run."""

from __future__ import annotations

import re
from dataclasses import dataclass

from isa.source import Diagnostic, InputError, Location, error, suggest

KINDS = ("NEXT", "SAME", "NOT", "DAG", "LABEL", "EMPTY", "END")
COMMENT_MARKER = r"(?:[;#@*]|//)"

_KIND = rf"(?:{'|'.join(KINDS)}|COUNT)"
_LITERAL = r"\{[ \t]*LITERAL[ \t]*(?:,[ \t]*LITERAL[ \t]*)*+\}"
_SUFFIXED = re.compile(rf"(.+?)((?:-{_KIND}(?:-\d+)?)++)", re.IGNORECASE)
_FIRST_WORD = re.compile(rf"(?:^|({COMMENT_MARKER}))\s*+([A-Za-z][\w-]*+)(\{{[^{{}}]*\}})?(\s*:)?")
_LONGEST_PREFIX = 100  # a longer word is taken for no directive
_SHORTEST_GUESS = 5  # letters of a prefix, for a word that is one slip from it to be reported
_FEWEST_PROSE_WORDS = 5  # after a directive's name with no colon, for the line to be a remark


@dataclass
class Check:
    where: Location
    prefix: str
    kind: str  # one of KINDS, or "" for a plain one
    text: str
    count: int = 1
    literal: bool = False

    @property
    def name(self) -> str:
        return f"{self.prefix}-{self.kind}" if self.kind else self.prefix


def read_checks(lines: list[str], file_name: str, prefixes: list[str]) -> list[Check]:
    """The directives of some prefixes, in order. `COM:` and `RUN:` hide the rest of a line."""
    names = "|".join(map(re.escape, sorted(prefixes, key=len, reverse=True))) or "(?!)"
    suffix = rf"(?:[-_]{_KIND}(?:-[0-9]*)?)*"
    directive = re.compile(
        rf"(?<![\w-])(?:(?:COM|RUN):|({names})({suffix})({_LITERAL})?:(.*))", re.ASCII
    )
    checks = []
    for number, line in enumerate(lines, 1):
        found = directive.search(line)
        if found is None or found[1] is None:
            continue
        where, kind = Location(file_name, number, found.start() + 1, line), found[2][1:]
        check = Check(where, found[1], kind, found[4], literal=bool(found[3]))
        counted = re.fullmatch(r"COUNT-0*([1-9][0-9]{0,8})", kind)
        if found[2].startswith("_") or not (counted or kind in ("", *KINDS)):
            raise error(where, _unknown(found[1], found[2]))
        if counted:
            check.kind, check.count = "", int(counted[1])
        checks.append(check)
    return checks


def _unknown(prefix: str, suffix: str) -> str:
    head, kind = f"'{prefix}{suffix}' is no directive", suffix.lstrip("-_").upper()
    if kind.startswith("COUNT"):
        return f"{head}; write '{prefix}-COUNT-n', where n is 1 or more"
    if len(re.findall(_KIND, kind)) > 1:
        return f"{head}: suffixes cannot be combined"
    return head + suggest(kind, KINDS).replace("mean '", f"mean '{prefix}-")


def one_slip_apart(word: str, known: str) -> bool:
    """Whether a word is a known one with a letter dropped, doubled, changed or swapped."""
    return word != known and any(
        word
        in (
            known[:n] + known[n + 1 :],
            known[: n + 1] + known[n:],
            known[:n] + word[n : n + 1] + known[n + 1 :],
            known[:n] + known[n : n + 2][::-1] + known[n + 2 :],
        )
        for n in range(len(known))
    )


def in_string(line: str, column: int) -> bool:
    """Whether a column is between double quotes that open before any comment does."""
    for found in re.finditer(r"""'\\?.'|"(?:[^"\\]|\\.)*+"|//|/\*|^\s*[;#@*]\s""", line):
        if found.end() > column or found[0][0] not in "\"'":
            return found[0][0] == '"' and found.start() < column
    return False


def refuse_strays(
    lines: list[str], file_name: str, prefixes: list[str], checks: list[Check]
) -> None:
    """FileCheck passes over these in silence. Only a comment's first word is suspected."""
    run = {check.where.line for check in checks}
    diagnostics = []
    for number, line in enumerate(lines, 1):
        for found in () if number in run else _FIRST_WORD.finditer(line):
            word, colon = found[2], found[4] or ""
            if word in ("COM", "RUN", "EXEC") and colon:
                break
            # With no comment before it, a word is code unless it has a hyphen, which no label has.
            if len(word) > _LONGEST_PREFIX or not (found[1] or "-" in word):
                continue
            message = _stray(found, prefixes, number - 1 in run)
            if message and not in_string(line, found.start(2)):
                where = Location(file_name, number, found.start(2) + 1, line)
                diagnostics.append(Diagnostic(where, f"{message}; if it is a remark, add 'COM:'"))
                break
    if diagnostics:
        raise InputError(diagnostics)


def _stray(found: re.Match[str], prefixes: list[str], follows_check: bool) -> str:
    """Why a word that starts a comment is not run, if it looks like a directive."""
    word, modifier, colon = found[2], found[3], found[4]
    suffixed = _SUFFIXED.fullmatch(word)
    stem = word if suffixed is None else suffixed[1]
    known = {prefix.upper(): prefix for prefix in ["CHECK", *prefixes]}
    if not colon:
        if stem not in prefixes or not (word == "CHECK" or (suffixed and suffixed[2].isupper())):
            return ""
        words = len(found.string[found.end() :].split())
        meant = follows_check or (suffixed is not None and words < _FEWEST_PROSE_WORDS)
        return f"'{word}' needs a ':' after it" if meant else ""
    if stem in prefixes and modifier and not re.fullmatch(_LITERAL, modifier):
        return f"'{modifier}' is no modifier: there is only {{LITERAL}}"
    if stem in prefixes and colon != ":":
        return f"no blank may come between '{word}' and its ':'"
    if stem not in known.values() and stem.upper() in known:
        meant = suffixed is not None or (follows_check and stem.upper() == "CHECK")
        return f"the prefix is spelt '{known[stem.upper()]}'" if meant else ""
    for prefix in sorted(prefixes, key=len, reverse=True):
        rest = word.removeprefix(prefix)
        hyphened = rest[:1] == "-" and (rest == rest.upper() or suggest(rest[1:], KINDS))
        if rest != word and (hyphened or re.fullmatch(rf"[-_]?{_KIND}[-\d]*", rest, re.IGNORECASE)):
            return f"no RUN line has this prefix, and {_unknown(prefix, rest)}"
    slips = [it for it in prefixes if len(it) >= _SHORTEST_GUESS and one_slip_apart(stem, it)]
    if slips or re.fullmatch(r"CHECK\d*", stem) or (suffixed and suffixed[2].isupper()):
        return f"no RUN line gives {stem} lines to FileCheck{suggest(stem, slips)}"
    return "XFAIL is not supported: put 'not' before the command" if word == "XFAIL" else ""
