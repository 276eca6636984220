"""Macros that tell which atomics are lock-free on the target; clang's own tell of its triple."""

from __future__ import annotations

from typing import Final

from isa.model import Target

_SIZES: Final = (1, 2, 4, 8, 16)
_TYPES: Final = {
    "BOOL": "1", "CHAR": "1", "CHAR8_T": "1", "CHAR16_T": "2", "CHAR32_T": "4",
    "WCHAR_T": "__SIZEOF_WCHAR_T__", "SHORT": "__SIZEOF_SHORT__", "INT": "__SIZEOF_INT__",
    "LONG": "__SIZEOF_LONG__", "LLONG": "__SIZEOF_LONG_LONG__", "POINTER": "__SIZEOF_POINTER__",
}  # fmt: skip
_ALIGNED: Final = "!((__UINTPTR_TYPE__)(p) & ((n) - 1))"
# The built-ins take a plain 0 for a pointer too. 5 is the class of pointers.
_POINTEE: Final = "*__builtin_choose_expr(__builtin_classify_type(p) == 5, (p), (char *)0)"


def lock_free_flags(target: Target) -> list[str]:
    """A size is lock-free if the target can compare and exchange it, or the word round it."""
    exchanged = target.compare_exchanges
    free = [size for size in _SIZES if {8 * size, max(8 * size, target.word)} & exchanged.keys()]
    sized = f"(((n) & {sum(free)}) != 0 && ((n) & ((n) - 1)) == 0)"
    macros = {
        f"__{compiler}_ATOMIC_{name}_LOCK_FREE": f"(1 + (({size} & {sum(free)}) != 0))"
        for compiler in ("GCC", "CLANG")
        for name, size in _TYPES.items()
    }
    macros |= {f"__GCC_HAVE_SYNC_COMPARE_AND_SWAP_{n}": "1" * (n in free) for n in _SIZES}
    always = f"__alignof__({_POINTEE}) >= (n) || (__builtin_constant_p(p) && {_ALIGNED})"
    return [
        *[f"-U{name}" for name in macros],
        *[f"-D{name}={value}" for name, value in macros.items() if value],
        f"-D__c11_atomic_is_lock_free(n)={sized}",
        f"-D__atomic_is_lock_free(n,p)=({_ALIGNED} && {sized})",
        f"-D__atomic_always_lock_free(n,p)=({sized} && ({always}))",
    ]
