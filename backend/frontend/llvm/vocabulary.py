"""The words that LLVM 19 to 22 may put on a symbol, a value or a module, and what becomes of each.

A word is honoured, or is listed here under the reason why ignoring it is safe, or is refused.
One that is not known is refused too. A string attribute's name keeps its quotes. A `*` stands for
any letters, such as those with which LLVM names one of its machines.
"""

from __future__ import annotations

from typing import Final

from backend.frontend.llvm.tokens import quoted


class Words:
    def __init__(self, groups: list[str], separator: str = " ") -> None:
        listed = [word for group in groups for word in group.split(separator)]
        self._exact = frozenset(listed)
        self._patterns = [word.split("*") for word in listed if "*" in word]

    def lists(self, word: str) -> bool:
        """Whether a word is there in full."""
        return word in self._exact

    def has(self, word: str) -> bool:
        return word in self._exact or any(_matches(word, parts) for parts in self._patterns)


def _matches(word: str, parts: list[str]) -> bool:
    inside = all(part in word for part in parts[1:-1])
    return inside and word.startswith(parts[0]) and word.endswith(parts[-1])


LINKAGES: Final = {
    "external": "global",
    "extern_weak": "global",
    "available_externally": "global",
    "appending": "local",
    "private": "local",
    "internal": "local",
    "weak": "weak",
    "weak_odr": "weak",
    "linkonce": "weak",
    "linkonce_odr": "weak",
    "common": "common",
}
SYMBOL_HINTS: Final = frozenset(
    # Programs are linked statically, so nothing is imported, exported or preempted.
    "dso_local dso_preemptable default hidden protected dllimport dllexport "
    # Symbols are never merged, and no load is answered from an initialiser.
    "unnamed_addr local_unnamed_addr externally_initialized".split()
)
# Of several definitions the linker keeps one weak one, and refuses two strong ones.
COMDAT_KINDS: Final = frozenset(["any", "nodeduplicate"])
# Promises of what is kept anyway, and notes for other tools.
IGNORED_VARIABLES: Final = frozenset(
    ["@llvm.used", "@llvm.compiler.used", "@llvm.global.annotations"]
)
# No sanitiser is run.
VARIABLE_HINTS: Final = frozenset(
    ["no_sanitize_address", "no_sanitize_hwaddress", "sanitize_address_dyninit"]
)
# They allow a less exact result, and the exact one is given.
FAST_MATH: Final = frozenset("fast nnan ninf nsz arcp contract afn reassoc".split())

# These all get the target's one ABI.
CONVENTIONS: Final = Words(
    [
        "ccc *_aapcscc",  # names of C's convention
        "fastcc coldcc",  # the compiler may choose
    ]
)
# The others are known only so as to be refused by name.
_OTHER_CONVENTIONS: Final = Words(
    [
        "cc *cc cc* *_kernel *_device *_func *_gfx* *_cs_chain* *_vls_cc *_ocl_bicc",
        "*_vs *_gs *_ps *_cs *_hs *_es *_ls *_pcs *_preservemost_from_*",
    ]
)

# Of a parameter or result. `signext`, `zeroext`, `inreg`, `byval` and `align` are honoured.
VALUE_HINTS: Final = frozenset(
    # Promises about the value, or about what is done with it.
    "noundef nonnull noalias nocapture captures nofree readonly readnone writeonly writable "
    "returned immarg dereferenceable dereferenceable_or_null range nofpclass initializes "
    "allocalign allocptr dead_on_unwind dead_on_return noext "
    # Pointers that are passed as any other is.
    "sret byref elementtype".split()
)
# Each asks for a register or a place on the stack that no `abi` describes.
REFUSED_ON_VALUES: Final = frozenset(
    "nest swiftself swiftasync swifterror inalloca preallocated alignstack".split()
)

_FUNCTION_ATTRIBUTES: Final = Words(
    [
        # Honoured.
        'optsize minsize naked returns_twice "dontcall-error"',
        # Promises about what the function does.
        "nounwind noreturn willreturn mustprogress norecurse nofree nosync nocallback speculatable",
        "memory readnone readonly writeonly argmemonly inaccessiblememonly nodivergencesource",
        "inaccessiblemem_or_argmemonly nocreateundeforpoison allocsize allockind vscale_range",
        '"alloc-family" "alloc-variant-zeroed" "llvm.assume" "modular-format"',
        '"uniform-work-group-size" "*-work-group-size" "*-no-*"',
        # Advice to an optimiser, which the result does not depend on.
        "alwaysinline inlinehint noinline hot cold optnone optdebug optforfuzzing builtin",
        'nobuiltin "no-builtins" "no-builtin-*" "no-jump-tables" "vector-function-abi-variant"',
        '"use-sample-profile" "profile-sample-accurate" "sample-profile-suffix-elision-policy"',
        # They forbid what is never done: to outline, to use memory beyond the stack pointer, to
        # take address 0 for invalid, to move a call to where other lanes would run it.
        'nooutline "nooutline" noredzone null_pointer_is_valid convergent noimplicitfloat',
        # The same calls are made in the same order; only a debugger could tell.
        'nomerge noduplicate uwtable "frame-pointer" "no-frame-pointer-elim*" "disable-tail-calls"',
        '"no-inline-line-tables"',
        # Floats have one rounding mode and no flags, and are exact where these allow less.
        'strictfp denormal_fpenv "*-fp-math" "denormal-fp-math-f32" "no-trapping-math"',
        '"less-precise-fpmad" "reciprocal-estimates"',
        # They describe the machine that lent C its types. The target file describes this one.
        '"target-cpu" "target-features" "target-abi" "tune-cpu" "use-soft-float"',
        '"min-legal-vector-width" "prefer-vector-width" "*-waves-per-eu" "*-agpr-alloc"',
        '"*-memory-bound" "*-wave-limiter"',
        # Instrumentation that is already in the IR, or that is asked to stay out.
        "sanitize_address sanitize_hwaddress sanitize_memory sanitize_thread sanitize_type",
        "sanitize_numerical_stability sanitize_realtime sanitize_realtime_blocking",
        "sanitize_alloc_token disable_sanitizer_instrumentation nosanitize_bounds",
        'nosanitize_coverage noprofile skipprofile nocf_check "no-stack-arg-probe"',
        # Settings of features that are refused where they are asked for.
        '"stack-protector-buffer-size" "stack-probe-size" "tls-load-hoist" "indirect-tls-seg-refs"',
        # For dynamic linking, and for warnings.
        'nonlazybind "dontcall-warn" "warn-stack-size"',
    ]
)
_NO_HANDLERS: Final = "interrupt handlers are not supported; write one in assembly"
_REASONS: Final = {
    name: reason
    for reason, names in {
        _NO_HANDLERS: '"interrupt" "signal"',
        "no stack protector is added; compile with -fno-stack-protector": "ssp sspstrong sspreq",
        "this hardening is not added": "safestack shadowcallstack speculative_load_hardening "
        'sanitize_memtag fn_ret_thunk_extern "zero-call-used-regs" "probe-stack" "split-stack" '
        '"sign-return-address" "branch-target-enforcement"',
        "nothing is added to a function's entry or exit": '"patchable-function" "fentry-call" '
        '"patchable-function-entry" "patchable-function-prefix" "instrument-function-entry" '
        '"instrument-function-entry-inlined" "instrument-function-exit" '
        '"instrument-function-exit-inlined" "function-instrument"',
        "the stack has the alignment that 'abi' gives it": 'alignstack "stackrealign"',
    }.items()
    for name in names.split()
}
_SWITCHED_OFF: Final = frozenset(["0", "false", "none", "skip"])
# Known only so that one written after a call is not taken for the next instruction.
_OTHER_KEYWORDS: Final = frozenset(
    "jumptable preallocated presplitcoroutine coro_only_destroy_when_complete coro_elide_safe "
    "hybrid_patchable".split()
)

# LLVM lets any other kind of metadata be dropped. These put data beside the code.
REFUSED_METADATA: Final = frozenset(["!func_sanitize", "!kcfi_type", "!pcsections", "!exclude"])

# These ask something of the linker. A library that `!llvm.dependent-libraries` names is missed only
# if its symbols are, and the linker reports those.
REFUSED_NAMED_METADATA: Final = frozenset(["!llvm.linker.options", "!llvm.embedded.objects"])

# A flag whose value is 0 asks for nothing, and so needs no place here.
MODULE_FLAGS: Final = Words(
    [
        # For a debugger.
        "Dwarf Version,DWARF64,Debug Info Version,debug-info-assignment-tracking,CodeView*",
        "uwtable,frame-pointer",
        # Records of choices that are already made in the IR.
        "wchar_size,min_enum_size,long-double-type,openmp,SDK Version,*-eabi-fp-*,*_printf_kind",
        # They describe the machine that lent C its types. The target file describes this one.
        "target-abi,float-abi,*-isa,*_code_object_version",
        # How to reach a symbol. Programs are linked statically, and every address is in reach.
        "PIC Level,PIE Level,Code Model,Large Data Threshold,SmallDataLimit,RtLibUseGOT",
        "direct-access-external-data,SemanticInterposition",
        # For an optimiser.
        "ThinLTO,UnifiedLTO,EnableSplitLTOUnit,Virtual Function Elim,*ProfileSummary,CG Profile",
        # Settings of features that are refused where they are asked for.
        "stack-protector-guard*,MaxTLSAlign",
    ],
    ",",
)


def is_convention(word: str) -> bool:
    return word[0].isalpha() and _OTHER_CONVENTIONS.has(word)


def is_function_keyword(word: str) -> bool:
    """Whether a bare word is a function attribute, be it one that is refused."""
    return _FUNCTION_ATTRIBUTES.lists(word) or word in _REASONS or word in _OTHER_KEYWORDS


def refusal(attributes: dict[str, str], own: set[str]) -> str:
    """Why a function or call with these attributes cannot be compiled, or nothing. `own` are those
    that the target knows."""
    message = ""
    for name, value in attributes.items():
        reason = _REASONS.get(name, "")
        if name in own and not reason:
            continue
        if (reason and value in _SWITCHED_OFF) or (not reason and _FUNCTION_ATTRIBUTES.has(name)):
            continue
        if not message or reason == _NO_HANDLERS:  # a handler brings other attributes with it
            message = f"the attribute {quoted(name)} is not supported" + (reason and f": {reason}")
    return message
