/* Switches of every shape, computed goto, irreducible loops and values that rotate through phis. */
#include "show.h"

#define CASE(n) case n: mix(n); break;
#define FALL(n) case n: mix(n + 1);

static NOINLINE void dense(int x) {
    switch (x) { CASE(-2) FALL(-1) CASE(0) CASE(1) FALL(3) FALL(4) CASE(5) CASE(8) default: mix(99); }
}

static NOINLINE void sparse(int32_t x) {
    switch (x) {
        CASE(INT32_MIN) CASE(-70000) FALL(-5) CASE(17) CASE(100) FALL(101) CASE(102) FALL(103)
        CASE(104) FALL(106) CASE(107) CASE(4096) case 5000 ... 5040: mix(1); CASE(INT32_MAX)
    }
}

static NOINLINE void wide(uint64_t x) {
    switch (x) {
        CASE(0) FALL(1) CASE(0x100000000) FALL(0x100000001) CASE(0x100000002) FALL(0x100000003)
        CASE(0x100000005) FALL(0x100000006) CASE(0x8000000000000000) CASE(0xffffffffffffffff)
    }
}

static NOINLINE void characters(int8_t c) {
    switch (c) {
    case ' ': case '\t': case '\n': case '\r': mix(1); break;
    case '!': case '#': case '%': case '(': mix(2); break;
    case '0' ... '9': case -128: case 127: mix(3); break;
    CASE(-3) FALL(-2) CASE(-1)
    }
}

static NOINLINE void complete(unsigned x) {
    switch (x & 7) { FALL(0) CASE(1) FALL(2) CASE(3) FALL(4) CASE(5) FALL(6) CASE(7) }
    switch (x % 6) { CASE(0) FALL(1) CASE(2) FALL(3) CASE(4) CASE(5) default: __builtin_unreachable(); }
}

static NOINLINE int32_t interpret(const uint8_t *code) {
    static const void *const handlers[] = {&&stop, &&add, &&twice, &&repeat};
    int32_t value = 0, rounds = 3;
    goto *handlers[*code++];
add:
    value += *code++;
    goto *handlers[*code++];
twice:
    value *= 2;
    goto *handlers[*code++];
repeat:
    code += --rounds ? -*code : 1;
    goto *handlers[*code++];
stop:
    return value;
}

static NOINLINE uint32_t irreducible(uint32_t x, int steps) {
    if (x & 1) goto odd;
even:
    x = x / 2 + 7;
    if (!steps--) return x;
odd:
    x = x * 3 + 1;
    if (x & 4) goto even;
    if (steps-- > 0) goto odd;
    return ~x;
}

static NOINLINE void unrolled(const volatile uint8_t *from, int count) {
    int rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { mix(*from++);
    case 3:      mix(*from++ + 1);
    case 2:      mix(*from++ + 2);
    case 1:      mix(*from++ + 3); } while (--rounds);
    }
}

static NOINLINE void rotate(int rounds, int64_t a, int64_t b, int64_t c, int8_t d, int8_t e) {
    while (rounds--) {
        int64_t first = a;
        int8_t other = d;
        a = b, b = c, c = first, d = e, e = (int8_t)(other + 100);
    }
    mix(a), mix(b), mix(c), mix(d), mix(e);
}

static NOINLINE void logic(int a, int b, int c) {
    _Bool seen = 0;
    for (int i = 0; i < 3; i++, a--) seen ^= (a > 0 && b != 1) || c < 0;
    if ((a < b || seen) && !(c == 1 && b > 0)) mix(1);
    mix(seen ? -(a == c) : (a < 0) | (b < 0));
}

static const volatile int64_t probes[] = {
    INT32_MIN, -70000, 4096, 4999, 5000, 5040, 5041, INT32_MAX, INT64_MIN, 0x200000001,
};

int main(void) {
    for (int x = -4; x < 11; x++) dense(x);
    report("dense");
    for (int x = -6; x < 110; x++) sparse(x);
    EACH(i, probes) sparse((int32_t)probes[i]);
    report("sparse");
    for (int x = -2; x < 8; x++) wide(x), wide(x + 0x100000000);
    EACH(i, probes) wide(probes[i]);
    report("wide");
    for (int c = 0; c < 256; c++) characters((int8_t)c), mix(c);
    report("characters");
    for (unsigned x = 0; x < 24; x++) complete(x);
    report("complete");
    static const uint8_t code[] = {1, 5, 2, 1, 1, 3, 4, 2, 0};
    SHOW(interpret(HIDE(&code[0])));
    for (int x = 0; x < 9; x++) mix(irreducible(x, x + 3)), unrolled(code, x + 1);
    report("irreducible");
    for (int n = 0; n < 5; n++) rotate(n, 1, -2, 0x300000003, 4, 50);
    report("rotate");
    for (int n = 0; n < 64; n++) logic(n % 4 - 1, n / 4 % 4 - 1, n / 16 - 1);
    report("logic");
    return 0;
}
