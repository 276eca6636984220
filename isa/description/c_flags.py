"""The options that a target file may give to clang.

A target file is data. These describe a machine, a dialect of C or a choice of code; none names a
file, makes clang write one or load code, or takes the next word for its value. That cannot be told
from an option's spelling (-fstack-usage writes a file), so each is listed.
"""

from __future__ import annotations

import re
from typing import Final

from isa.source import suggest

_SWITCHES: Final = {
    "-m": """
        16 32 64 x32 68000 68010 68020 68030 68040 68060 68881 big-endian little-endian
        soft-float hard-float single-float double-float soft-quad-float hard-quad-float float128
        fpu fp32 fp64 fpxx odd-spreg long-double-64 long-double-80 long-double-128 align-double
        ms-bitfields strict-align scalar-strict-align vector-strict-align unaligned-access
        unaligned-symbols general-regs-only implicit-float long-calls longcall relax relax-all
        save-restore red-zone stackrealign omit-leaf-frame-pointer global-merge outline
        outline-atomics execute-only enable-experimental-extensions rtd packed-stack backchain
        aix-struct-return svr4-struct-return arm thumb thumb-interwork restrict-it cmse crc nocrc
        ips1 ips2 ips3 ips4 ips5 ips16 ips32 ips32r2 ips32r3 ips32r5 ips32r6 ips64 ips64r2 ips64r3
        ips64r5 ips64r6 micromips abicalls gpopt xgot local-sdata extern-sdata embedded-data
        check-zero-division branch-likely ldc1-sdc1 madd4 dsp dspr2 msa mt virt
        v5 v55 v60 v62 v65 v66 v67 v67t v68 v69 v71 v71t v73 v75 v79 hvx hvx-ieee-fp hvx-qfloat
        memops nvj nvs packets ieee-rnd-near cabac qdsp6-compat
        cumode wavefrontsize64 tgsplit amdgpu-ieee unsafe-fp-atomics
        altivec vsx spe efpu2 isel crbits cmpb popcntd fprnd mfocrf htm crypto vis vis2 vis3 popc
        fsmuld vx lsx lasx x87 mmx sse sse2 sse3 ssse3 sse4 sse4.1 sse4.2 avx avx2 fma bmi bmi2
        popcnt lzcnt movbe cx16 atomics bulk-memory multivalue sign-ext simd128 tail-call
    """,
    "-f": """
        signed-char unsigned-char short-enums short-wchar signed-bitfields unsigned-bitfields
        pack-struct pcc-struct-return reg-struct-return force-enable-int128 fixed-point
        aapcs-bitfield-load aapcs-bitfield-width fine-grained-bitfield-accesses
        freestanding hosted builtin common asm gnu-keywords gnu-inline-asm gnu89-inline declspec
        ms-extensions ms-compatibility ms-volatile borland-extensions blocks digraphs trigraphs
        dollars-in-identifiers double-square-bracket-attributes pascal-strings writable-strings
        lax-vector-conversions enable-matrix wrapv wrapv-pointer trapv strict-overflow
        strict-aliasing struct-path-tbaa pointer-tbaa strict-enums strict-return finite-loops
        delete-null-pointer-checks strict-float-cast-overflow convergent-functions
        fast-math math-errno finite-math-only unsafe-math-optimizations associative-math
        reciprocal-math approx-func signed-zeros honor-nans honor-infinities rounding-math
        trapping-math signaling-math protect-parens cx-limited-range single-precision-constant
        inline inline-functions inline-hint-functions unroll-loops vectorize slp-vectorize
        tree-vectorize tree-slp-vectorize jump-tables optimize-sibling-calls omit-frame-pointer
        merge-all-constants merge-constants keep-static-consts keep-persistent-storage-variables
        emit-all-decls align-functions function-sections data-sections unique-section-names
        zero-initialized-in-bss use-init-array use-cxa-atexit register-global-dtors-with-atexit
        pic PIC pie PIE plt ropi rwpi semantic-interposition direct-access-external-data
        emulated-tls exceptions unwind-tables asynchronous-unwind-tables stack-protector
        stack-protector-all stack-protector-strong stack-clash-protection instrument-functions
        instrument-functions-after-inlining addrsig ident verbose-asm integrated-as
        discard-value-names caret-diagnostics diagnostics-show-option show-column spell-checking
    """,
}
_WITH_VALUES: Final = {
    "-m": """
        arch cpu tune mcu abi fpu float-abi fpmath hwdiv hwmult cmodel double nan abs simd tp
        regparm stack-alignment small-data-limit small-data-threshold implicit-it frame-chain
        compact-branches branch-protection hvx hvx-length code-object-version prefer-vector-width
        rvv-vector-bits sve-vector-bits tls-dialect tls-size asm
    """,
    "-f": """
        pack-struct max-type-align extend-arguments clang-abi-compat gnuc-version visibility
        strict-flex-arrays lax-vector-conversions trivial-auto-var-init fp-contract fp-model
        fp-eval-method fp-exception-behavior denormal-fp-math excess-precision complex-arithmetic
        align-functions align-loops inline-max-stacksize tls-model trap-function trapv-handler
        cf-protection zero-call-used-regs patchable-function-entry sanitize sanitize-trap
        input-charset exec-charset bracket-depth error-limit macro-backtrace-limit message-length
        diagnostics-color
    """,
}
_FAMILIES: Final = re.compile(
    r"-[fm]no-[\w.+-]+(=[\w,-]+)?"  # these turn something off
    r"|-f(fixed|call-saved)-[a-z]\d+|-[DU]\w+(=\S*)?|-std=\w+|-W[\w=#+-]+|-G\d+",
    re.ASCII,
)
_VALUE: Final = re.compile(r"[\w.+,:=-]+", re.ASCII)
_NAMES: Final = frozenset(
    [start + name for start, names in _SWITCHES.items() for name in names.split()]
    + [f"{start}{name}=" for start, names in _WITH_VALUES.items() for name in names.split()]
)


def refusal(flag: str) -> str | None:
    """Why a target may not give clang this option, unless it may."""
    name, equals, value = flag.partition("=")
    listed = name + equals in _NAMES
    if _FAMILIES.fullmatch(flag) or (listed and (not equals or _VALUE.fullmatch(value))):
        return None
    allowed = "known options that describe the machine or its C, and name no file"
    hint = "" if listed else suggest(name + equals, _NAMES)
    return f"`flags` takes only {allowed}, not '{flag[:40]}'{hint}"
