"""Atomics use what the target has, and C is told truly what that is."""

import pytest

from tests.commands import isaforge, succeed, write
from tests.oracles import call, tool


@pytest.fixture(autouse=True)
def _needs_clang():
    tool("clang-19")


READ_ONLY = """const _Atomic long long zero = 0, *volatile p = &zero;
int main(void) { return *p; }
"""


def test_a_load_does_not_write(tmp_path):
    succeed("build", "-t", "arm", write(tmp_path, "a.c", READ_ONLY), "-o", tmp_path / "a.elf")
    assert call("qemu-arm", tmp_path / "a.elf") == ""


def test_an_exchange_does_not_stand_in_for_a_load(tmp_path):
    target = write(tmp_path, "cpu.yaml", "format: 1\nextends: arm\natomics: {load: {64: ''}}")
    outcome = isaforge("compile", "-t", target, write(tmp_path, "a.c", READ_ONLY))
    assert "needs an `atomics: load`" in outcome.err


LOCKS = """#include <stdatomic.h>
#include <stddef.h>
static volatile int locks;
size_t __isaforge_atomic_enter(void) { return locks = 1; }
void __isaforge_atomic_leave(size_t state) {}
#define AGREES(type, NAME) ({ static _Atomic type x; type old = 0; locks = 0; \\
    atomic_compare_exchange_strong(&x, &old, 1); \\
    _Static_assert(__atomic_always_lock_free(sizeof x, 0) == (NAME == 2), ""); \\
    (NAME == 2) == !locks && atomic_is_lock_free(&x) == !locks \\
        && __atomic_is_lock_free(sizeof x, &x) == !locks; })
int main(void) {
    int status = AGREES(char, ATOMIC_CHAR_LOCK_FREE) + AGREES(int, ATOMIC_INT_LOCK_FREE)
        + AGREES(long long, ATOMIC_LLONG_LOCK_FREE) + __atomic_is_lock_free(4, (void *)2);
#if ATOMIC_INT_LOCK_FREE == 2
    status += 10;
#endif
#ifdef __GCC_HAVE_SYNC_COMPARE_AND_SWAP_4
    status += 20;
#endif
    return status;
}
"""


@pytest.mark.parametrize(("target", "status"), [("rv32im", 3), ("toy16", 3), ("arm", 33)])
def test_what_is_called_lock_free_takes_no_lock(target, status, tmp_path):
    outcome = isaforge("run", "-t", target, write(tmp_path, "a.c", LOCKS))
    assert outcome.status == status, outcome.err


UPDATES = [
    ("rd ra", "0000000000000000", "rd = mem32[ra]; mem32[ra] = mem32[ra] + rd"),
    ("rd rb", "0000000000000000", "rd = mem32[rd]; mem32[rd] = mem32[rd] + rb"),
    ("rd ra rb", "000000000000", "rd = mem32[ra] + rb; mem32[ra] = mem32[ra] + rb"),
    ("rd ra rb n", "", "rd = mem32[ra + n]; mem32[ra + n] = mem32[ra + n] + rb"),
]


@pytest.mark.parametrize(("names", "rest", "does"), UPDATES)
def test_each_shape_of_fetch_and_add_is_used(names, rest, does, tmp_path):
    types = ", ".join(f"{it}: {'{signed: 12}' if it == 'n' else 'gpr'}" for it in names.split())
    xadd = f'{{operands: {{{types}}}, bits: 11000001 {names} {rest}, does: "{does}"}}'
    target = write(tmp_path, "cpu.yaml", f"format: 1\nextends: toy\ninstructions: {{xadd: {xadd}}}")
    text = """int cell = 3; volatile int five = 5;
    int main(void) {
        int v = five, old = __atomic_fetch_add(&cell, v, 0);
        return 10 * old + __atomic_add_fetch(&cell, v, 5) + v + cell;
    }"""
    source = write(tmp_path, "a.c", text)
    assert succeed("compile", "-t", target, source).count("xadd") == 2
    assert isaforge("run", "-t", target, source, "--verify").status == 30 + 13 + 5 + 13
