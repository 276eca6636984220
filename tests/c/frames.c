/* Variable-length arrays, alloca, over-aligned locals, large frames and many live values. */
#include "show.h"

static NOINLINE void fill(uint8_t *p, int count, int seed) {
    while (count--) *p++ = (uint8_t)(seed += 13);
}

NOINLINE int32_t spread(int32_t a, int32_t b, int32_t c, int32_t d, int32_t e, int32_t f, int32_t g,
                        int32_t h, int32_t i, int32_t j, const uint8_t *p) {
    return a + b - c + d - e + f - g + h - i + j + *p;
}

static NOINLINE void variable(int n, int depth) {
    uint8_t fixed[5], first[n];
    fill(fixed, 5, n), fill(first, n, depth);
    for (int round = 1; round < 40; round++) {
        int32_t second[n + round % 3][2];
        second[n - 1][1] = round, second[0][0] = n;
        mix(spread(1, 2, 3, 4, 5, 6, 7, 8, second[n - 1][1], round, first) + second[0][0]);
    }
    if (depth) variable(n + 3, depth - 1);
    mix(first[n - 1]), mix(fixed[4]);
}

static NOINLINE void growing(int count) {
    uint8_t *pieces[6];
    for (int i = 0; i < count; i++) pieces[i] = __builtin_alloca(i * 5 + 1), fill(pieces[i], i * 5 + 1, i);
    for (int i = 0; i < count; i++) mix(spread(i, 1, 1, 1, 1, 1, 1, 1, 1, pieces[i][i * 5], pieces[i]));
}

struct bulk { uint8_t bytes[90]; };
NOINLINE int ends(struct bulk b, const uint8_t *p) { return b.bytes[0] + b.bytes[89] + *p; }

static NOINLINE void moving(int rounds) {
    struct bulk b;
    for (int n = 1; n < rounds; n++) {
        uint8_t scratch[n * 24];
        fill(b.bytes, 90, n), fill(scratch, n * 24, 5);
        mix(ends(b, scratch + n * 24 - 1));
    }
}

static NOINLINE void aligned(int n) {
    _Alignas(64) uint8_t a[3];
    _Alignas(32) uint8_t b[n];
    uint8_t c[7];
    fill(a, 3, 1), fill(b, n, 2), fill(c, 7, 3);
    mix(HIDE((uintptr_t)a) % 64), mix(HIDE((uintptr_t)b) % 32), mix(a[2] + b[n - 1] + c[6]);
}

static NOINLINE void large(int at) {
    uint8_t before[9], big[2600], after[9];
    fill(before, 9, 1), fill(big, 2600, 2), fill(after, 9, 3);
    mix(spread(before[8], big[0], big[2599], big[at], after[0], 1, 2, 3, 4, 5, big + 2100));
}

#define TEN(f, p) f(p##0) f(p##1) f(p##2) f(p##3) f(p##4) f(p##5) f(p##6) f(p##7) f(p##8) f(p##9)
#define FORTY(f) TEN(f, 1) TEN(f, 2) TEN(f, 3) TEN(f, 4)
#define READ(n) uint32_t v##n = source + n;
#define STEP(n) v##n += carried, carried ^= v##n >> 3;
#define USE(n) mix(v##n);
static volatile uint32_t source = 0x12345;

static NOINLINE void pressure(int rounds) {
    uint32_t carried = 1;
    FORTY(READ)
    while (rounds--) {
        FORTY(STEP)
        mix(carried);
    }
    FORTY(USE)
}

int main(void) {
    variable(HIDE(3), 2), report("variable");
    growing(HIDE(6)), report("alloca");
    moving(HIDE(4)), report("moving");
    aligned(HIDE(5)), aligned(HIDE(21)), report("aligned");
    large(HIDE(2050)), report("large");
    pressure(HIDE(3)), report("pressure");
    return 0;
}
