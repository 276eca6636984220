/* Small vectors, which are taken apart. */
#include "show.h"

typedef int32_t words __attribute__((vector_size(16)));
typedef uint8_t bytes __attribute__((vector_size(4)));
typedef int16_t halves __attribute__((vector_size(8)));
typedef uint64_t longs __attribute__((vector_size(16)));
typedef float floats __attribute__((vector_size(16)));

#define MIX(v) EACH(lane, v) mix((int64_t)(v)[lane])
#undef COUNT
#define COUNT(v) ((int)(sizeof(v) / sizeof((v)[0])))

words stored = {1, -20000, 300000, -4};

NOINLINE words arithmetic(words a, words b) { return (a + b) * b - (a >> 2) / (b | 1) + (a < b); }
NOINLINE bytes wrapping(bytes a, bytes b) { return (a + b) ^ (a >> 1) ^ (bytes)(a > b); }
NOINLINE halves shuffled(halves a, halves b) { return __builtin_shufflevector(a, b, 3, 4, 0, 6); }
NOINLINE longs doubled(longs a, int n) { return (a << n) + a * a; }
NOINLINE floats scaled(words a) { return __builtin_convertvector(a, floats) * 0.5f + 1; }

NOINLINE int32_t indexed(words a, int from, int to) {
    a[to] = a[from] + 1;
    return a[0] + 2 * a[1] + 3 * a[2] + 4 * a[3];
}

int main(void) {
    words w = stored;
    for (int i = HIDE(0); i < 2; i++) w = arithmetic(w % 1000, (words){5, 6, -7, i});
    MIX(w);
    report("words");
    bytes b = wrapping((bytes){200, 100, HIDE(3), 255}, (bytes){100, 200, 3, 1});
    MIX(b);
    report("bytes");
    halves h = shuffled((halves){1, 2, 3, HIDE(-4)}, __builtin_convertvector(stored, halves));
    MIX(h);
    report("halves");
    longs l = doubled((longs){0x123456789, -3}, HIDE(35));
    MIX(l);
    report("longs");
    floats f = scaled(stored);
    MIX(f);
    report("floats");
    SHOW(indexed(stored, HIDE(2), HIDE(1)));
    return 0;
}
