/* What depends on the stack and the calling convention. The status is the first check that fails. */
#include <setjmp.h>
#include <stdarg.h>

#define APART __attribute__((noinline))

struct span { int first, last; long weight; char name[5]; };
static volatile int three = 3, sink;
static jmp_buf escape;

APART int ten(int a, int b, long c, char d, int e, int f, long g, int h, int i, int j) {
    return a + 2 * b + (int)(c >> 16) + d + 5 * e + 6 * f + (int)(g >> 17) + 8 * h + 9 * i - j;
}

APART long total(int count, ...) {
    va_list rest;
    long sum = 0;
    va_start(rest, count);
    while (count--) sum += va_arg(rest, int), sum += va_arg(rest, long);
    va_end(rest);
    return sum;
}

APART struct span widen(struct span span, int by) {
    span.first -= by, span.last += by, span.weight *= 2, span.name[4]++;
    return span;
}

APART int squares(int count) {
    volatile int row[count];
    int sum = 0;
    for (int i = 0; i < count; i++) row[i] = i * i;
    sink = ten(row[0], row[1], 0, 0, row[2], 0, 0, 0, 0, count);
    for (int i = 0; i < count; i++) sum += row[i];
    return sum + sink;
}

APART int far(int at) {
    volatile int cells[300];
    _Alignas(16) volatile char aligned[3];
    cells[1] = at, cells[150] = 2 * at, cells[299] = 3 * at, aligned[2] = 1;
    sink = (int)(unsigned long)aligned & 15;
    return cells[1] + cells[150] + cells[299] + aligned[2] + sink;
}

/* Deeper than any hardware stack of return addresses. */
APART int depth(int n) {
    if (n == 0) return 0;
    int below = depth(n - 1);
    sink = below;
    return below + (n & 1);
}

APART void leave(int n) {
    if (n == 0) longjmp(escape, 7);
    leave(n - 1);
    sink = 0;
}

APART int pick(int n) {
    switch (n) {
    case 0: return sink + 11;
    case 1: return three * 5;
    case 2: return depth(three);
    case 3: return far(1);
    case 4: return three ^ 9;
    case 5: return three << 3;
    default: return -1;
    }
}

static int (*volatile through)(int) = pick;
APART int last(int n) { return through(n + 1); }

int main(void) {
    int n = three;
    if (ten(n, n * n, 0x50000L, 'a', n / 2, 2, 0x60000L, n * 7, 4, 1) != 346) return 1;
    if (total(n, 1, 0x10000L, 2, 0x20000L, n, 0x40000L) != 0x70006L) return 2;
    struct span span = {10, 20, 0x12345L, "abcd"}, wider = widen(span, n);
    if (wider.first != 7 || wider.last != 23 || wider.weight != 0x2468aL) return 3;
    if (wider.name[4] != 1 || span.first != 10) return 4;
    if (squares(n + 2) != 47) return 5;
    if (far(n) != 19) return 6;
    if (depth(n * 20) != 30) return 7;
    if (last(0) != 15 || last(2) != 7 || last(4) != 24 || last(n * n) != -1) return 8;
    switch (setjmp(escape)) {
    case 0: leave(n); return 9;
    case 7: return n == 3 ? 0 : 10;
    default: return 11;
    }
}
