"""Find where a program's own version of a library function could be made to call itself.

Clang turns loops and calls into calls of other library functions, and lowering turns a block
operation into one. Neither may happen in the code that such a function runs.
"""

from __future__ import annotations

import re
from typing import Final

from backend.frontend.llvm.module import Module

_BLOCK_ROUTINES: Final = ["memcpy", "memmove", "memset"]
# The functions of which LLVM makes up calls.
_MADE_UP: Final = re.compile(
    r"mem(cpy|move|set|cmp|chr|rchr|ccpy|pcpy)|bcmp|(str|wcs)n?len|str(r?chr|n?cmp|dup|cat)|"
    r"st[rp]n?cpy|[cm]alloc|f?puts|putchar|fputc|fwrite|"
    r"(a?(sin|cos|tan)h?|atan2|exp(2|10|m1)?|log(2|10|1p|b)?|pow|sqrt|cbrt|ldexp|frexp|modf|fabs|"
    r"fm(in|ax|od|a)|floor|ceil|trunc|l*round|roundeven|l*rint|nearbyint|copysign)[fl]?"
)
# What it makes them from, beside each other.
_MADE_FROM: Final = re.compile(r"v?(f|sn?)?printf|realloc|str(str|pbrk|cspn|ncat|ndup|lcpy)")
_MADE_FROM_LOOPS: Final = ["strlen", "wcslen"]
_INTRINSIC: Final = re.compile(
    r"@llvm\.([a-z0-9]+)\.(?:f(32|128)\b)?| frem\b(?:[a-z ]* (float|fp128))?"
)
_SUFFIXES: Final = {"": "", "32": "f", "128": "l", "float": "f", "fp128": "l"}
_RENAMED: Final = {"": "fmod", "minnum": "fmin", "maxnum": "fmax"}


def _callees(modules: list[Module], name: str, intrinsics: bool) -> set[str]:
    """The names that can be reached from one, which is among them only if it reaches itself."""
    bodies = [{body.name: body for body in module.bodies} for module in modules]
    aliases = [{alias.name: alias.symbol for alias in module.aliases} for module in modules]
    reached: set[str] = set()
    pending = [name]
    while pending:
        caller = pending.pop()
        found = [table[caller] for table in aliases if caller in table]
        for body in [table[caller] for table in bodies if caller in table]:
            found += body.references()
            for call in _INTRINSIC.finditer(body.code.text if intrinsics else ""):
                stem: str = call[1] or ""
                found.append(_RENAMED.get(stem, stem) + _SUFFIXES[call[2] or call[3] or ""])
        pending += [callee for callee in set(found) if callee not in reached]
        reached.update(found)
    return reached


def _defined(modules: list[Module]) -> list[str]:
    names = [body.name for module in modules for body in module.bodies]
    return names + [alias.name for module in modules for alias in module.aliases]


def calls_itself(modules: list[Module]) -> bool:
    """Whether some such function does. If clang made it so, `-fno-builtin` is the cure."""
    names = [name for name in _defined(modules) if _MADE_UP.fullmatch(name)]
    return any(name in _callees(modules, name, True) for name in names)


def hidden_risks(module: Module) -> list[str]:
    """Its functions whose made-up call of themselves would not be seen, as clang goes on to turn
    it into a loop. A block operation stays in sight."""
    names = [name for name in _defined([module]) if _MADE_UP.fullmatch(name)]
    return [name for name in names if name not in _BLOCK_ROUTINES]


def invites_call(module: Module, name: str) -> bool:
    """Whether a function, as compiled with `-fno-builtin`, has what calls are made up from."""
    callees = _callees([module], name, True)
    related = [one for one in callees if _MADE_UP.fullmatch(one) or _MADE_FROM.fullmatch(one)]
    return bool(related) or name in _MADE_FROM_LOOPS


def block_routines(module: Module) -> set[str]:
    """The module's own `memcpy`, `memmove` and `memset`, and the functions that they call."""
    found: set[str] = set()
    for name in _defined([module]):
        if name in _BLOCK_ROUTINES:
            found |= {name} | _callees([module], name, False)
    return found
