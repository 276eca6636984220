/* setjmp and longjmp: what did not change keeps its value, whatever ran in between. */
#include <setjmp.h>

#include "show.h"

static jmp_buf outer, inner;
static volatile int16_t in[32];

static NOINLINE void fail(jmp_buf to, int depth, int code) {
    volatile int here = depth;
    if (here) fail(to, depth - 1, code);
    if (!here) longjmp(to, code);
}

#define SIXTEEN(F) F(0) F(1) F(2) F(3) F(4) F(5) F(6) F(7) F(8) F(9) F(10) F(11) F(12) F(13) F(14) F(15)
#define OLD(n) int old##n = in[n];
#define NEW(n) int new##n = in[16 + n];
#define SUM(n) + old##n
#define PUT(n) in[n] = new##n;

static NOINLINE int under_pressure(void) {
    SIXTEEN(OLD)
    if (setjmp(inner)) return 0 SIXTEEN(SUM);
    SIXTEEN(NEW)
    fail(inner, 2, 1);
    SIXTEEN(PUT)
    return -1;
}

/* `count` starts as `start`, and the allocator would like them to be one. */
static NOINLINE int with_a_copy(int start) {
    if (setjmp(inner)) return start;
    for (int count = start;; count++) {
        if (count > 20) fail(inner, 1, 1);
        mix(count);
    }
}

static NOINLINE int with_an_array(int size) {
    volatile char bytes[size];
    bytes[size - 1] = 9;
    if (setjmp(inner)) fail(outer, 1, bytes[size - 1]);
    fail(inner, 3, 0);
    return -1;
}

int main(void) {
    EACH(i, in) in[i] = i < 16 ? i : 100;
    printf("%d\n", under_pressure());
    printf("%d\n", with_a_copy(HIDE(7)));
    volatile int tries = 0;
    switch (setjmp(outer)) {
    case 0: fail(outer, 4, 0);
    case 1: tries++, with_an_array(HIDE(40));
    case 9: printf("%d\n", tries);
    }
}
