"""Compile C for a big-endian machine with a little-endian triple's types.

Clang's front end runs with no LLVM pass, the data layout is changed, and only then is the IR
optimised. The front end itself relies on the byte order in two places:

- It writes the initial values of bit-fields as bytes, lowest first. So a storage unit is made
  little-endian in memory too, by swapping it at each load and store.
- It folds casts between constant vectors of different shapes. Those are refused.
"""

from __future__ import annotations

import re
from collections.abc import Callable

from backend.frontend import bit_fields
from isa.source import InputError, Location, error

MACROS = [
    "-U__BYTE_ORDER__",
    "-D__BYTE_ORDER__=__ORDER_BIG_ENDIAN__",
    "-U__LITTLE_ENDIAN__",
    "-D__BIG_ENDIAN__=1",
    # The front end would fold this too, but it folds no copy between types.
    "-D__builtin_bit_cast(T,...)=(__extension__({"
    "__auto_type __from = (__VA_ARGS__); __typeof__((void)0, *(__typeof__(T) *)0) __to;"
    '_Static_assert(sizeof __from == sizeof __to, "the sizes differ");'
    "__builtin_memcpy(&__to, &__from, sizeof __to); __to;}))",
]
# The names of values tell which loads and stores are those of bit-fields.
UNOPTIMISED = ["-Xclang", "-disable-llvm-passes", "-fno-discard-value-names"]

_LAYOUTS = ["-Xclang", "-emit-llvm-only", "-Xclang", "-fdump-record-layouts"]
_TREE = ["-Xclang", "-ast-dump"]
_TRIPLE = re.compile(r'^target triple = ".*"$', re.M)
_LOAD = re.compile(r"^  (%bf\.load\d*) = (load (?:volatile )?i(\d+),.*)$", re.M)
_STORE = re.compile(r"^  store (volatile )?i(?!8 |1 )(\d+) (.+?), (ptr .*)$", re.M)
_MERGED = re.compile(r"%bf\.(?:set|clear)\d*")
_BIT_CAST = re.compile(r"^([| `]*)-\w+CastExpr .*<BitCast>.*\n.*", re.M)
_LANES = re.compile(r"__vector_size__\((\d+) \*|ext_vector_type\((\d+)\)")
_VARIABLE = re.compile(r"DeclRefExpr \S+ <.*?> '(?!const )[^']*'(?::'(?!const )[^']*')? lvalue ")

FrontEnd = Callable[[str, list[str]], str]  # of preprocessed C, with further options


def turn(text: str, source: str, path: str, front_end: FrontEnd) -> str:
    """The front end's IR for a source, as that of a big-endian machine."""
    if "vector_size" in source or "ext_vector_type" in source:
        _refuse_folded_casts(front_end(source, _TREE), path)
    stores = list(_STORE.finditer(text))
    fields, shown = bit_fields.find(source), stores
    if fields:
        try:
            whole = bit_fields.filling(front_end(bit_fields.numbered(source, fields), _LAYOUTS))
        except ValueError:
            raise _unplaced(path) from None
        if whole:
            probe = front_end(bit_fields.narrowed(source, [fields[n] for n in whole]), [])
            shown = list(_STORE.finditer(probe))
    if [one.group(1, 2) for one in stores] != [one.group(1, 2) for one in shown]:
        raise _unplaced(path)
    swapped = {a.start() for a, b in zip(stores, shown, strict=True) if _MERGED.fullmatch(b[3])}
    text = _swap_units(text, swapped)
    return text.replace('\ntarget datalayout = "e', '\ntarget datalayout = "E', 1)


def _unplaced(path: str) -> InputError:
    cause = "the stores to a bit-field of whole bytes cannot be told from others on this machine"
    return error(Location(path), f"{cause}; declare it as an ordinary member")


def _swap_units(text: str, stores: set[int]) -> str:
    widths: set[int] = set()

    def swap(result: str, value: str, bits: int) -> str:
        even = bits + bits % 16  # the intrinsic takes an even number of bytes
        widths.add(even)
        if even == bits:
            return f"  {result} = call i{bits} @llvm.bswap.i{bits}(i{bits} {value})"
        return (
            f"  {result}.wide = zext i{bits} {value} to i{even}\n"
            f"  {result}.high = call i{even} @llvm.bswap.i{even}(i{even} {result}.wide)\n"
            f"  {result}.low = lshr i{even} {result}.high, 8\n"
            f"  {result} = trunc i{even} {result}.low to i{bits}"
        )

    def store(found: re.Match[str]) -> str:
        if found.start() not in stores:
            return found[0]
        name, bits = f"%bf.stored.{found.start()}", int(found[2])
        return f"{swap(name, found[3], bits)}\n  store {found[1] or ''}i{bits} {name}, {found[4]}"

    def load(found: re.Match[str]) -> str:
        name, bits = f"{found[1]}.stored", int(found[3])
        return f"  {name} = {found[2]}\n{swap(found[1], name, bits)}" if bits > 8 else found[0]

    text = _LOAD.sub(load, _STORE.sub(store, text))
    declarations = [f"\ndeclare i{n} @llvm.bswap.i{n}(i{n})" for n in sorted(widths)]
    return text + "".join(one + "\n" for one in declarations if one not in text)


def _refuse_folded_casts(tree: str, path: str) -> None:
    for cast in re.finditer(f"(?={_BIT_CAST.pattern})", tree, re.M):
        lines = re.compile(rf".*(?:\n[| ]{{{len(cast[1]) + 1}}}.*)*").match(tree, cast.start())
        assert lines is not None
        result, operand = (_LANES.search(line) for line in lines[0].split("\n")[:2])
        lanes = [int(one[1] or one[2]) if one else 1 for one in (result, operand)]
        is_pointer = re.search(r"\*' <BitCast>", lines[0].partition("\n")[0])
        variable = _VARIABLE.search(lines[0]) or " ParmVar " in lines[0]
        if lanes[0] != lanes[1] and not is_pointer and not variable:
            cause = "clang folds a cast that regroups a constant vector in the wrong byte order"
            raise error(Location(path), f"{cause} for this machine; cast a variable instead")


def optimise(text: str, no_machine: str, path: str, run: Callable[[str], str]) -> str:
    """`run` is clang on IR, for the triple `no_machine`. Under a triple that it has a back end
    for, it would put that one's data layout back. That triple's `int` is not ours, so the
    optimiser may make up no calls to the library."""
    triple = _TRIPLE.search(text)
    assert triple is not None
    text = _TRIPLE.sub(f'target triple = "{no_machine}"', text, 1)
    text = run(re.sub(r"^attributes #\d+ = \{", r'\g<0> "no-builtins"', text, flags=re.M))
    if '\ntarget datalayout = "E' not in text:
        raise error(Location(path), "this clang cannot optimise for a 16-bit big-endian machine")
    return _TRIPLE.sub(triple[0], text, 1)
