/* Arguments and results: many, narrow, wide, aggregate and unnamed. */
#include "show.h"

#include <stdarg.h>

#define STRUCTURE(name, T, N) \
    typedef struct { T v[N]; } name; \
    NOINLINE name make_##name(int seed) { \
        name s; \
        for (int i = 0; i < N; i++) s.v[i] = (T)(seed * 37 - i * 11); \
        return s; \
    } \
    NOINLINE name change_##name(int8_t a, name s, int b, int c, int d, int e, int f, name t, int g) { \
        for (int i = 0; i < N; i++) s.v[i] += t.v[N - 1 - i] + a + b + c + d + e + f + g, t.v[i] = 0; \
        return s; \
    } \
    NOINLINE void unnamed_##name(int count, ...) { \
        va_list list; \
        va_start(list, count); \
        while (count--) { \
            name s = va_arg(list, name); \
            mix((int64_t)s.v[0]), mix((int64_t)s.v[N - 1]), mix(va_arg(list, int)); \
        } \
        va_end(list); \
    } \
    static void all_##name(void) { \
        name s = make_##name(HIDE(1)), t = make_##name(HIDE(2)); \
        name u = change_##name(HIDE(-3), s, 1, 2, 3, 4, 5, t, 6); \
        for (int i = 0; i < N; i++) mix((int64_t)s.v[i]), mix((int64_t)t.v[i]), mix((int64_t)u.v[i]); \
        report(#name); \
        unnamed_##name(3, s, 1, t, -2, u, 3); \
        report("unnamed " #name); \
    }

STRUCTURE(one_byte, int8_t, 1)
STRUCTURE(three_bytes, uint8_t, 3)
STRUCTURE(seven_bytes, int8_t, 7)
STRUCTURE(three_halves, int16_t, 3)
STRUCTURE(two_words, int32_t, 2)
STRUCTURE(five_words, int32_t, 5)
STRUCTURE(one_long, int64_t, 1)
STRUCTURE(two_floats, float, 2)
STRUCTURE(many_bytes, int8_t, 77)
STRUCTURE(many_longs, int64_t, 11)

NOINLINE int64_t many(int8_t a, int64_t b, uint16_t c, int32_t d, int64_t e, _Bool f, int64_t g,
                      int16_t h, double i, uint8_t j, int64_t k, float l, int8_t m) {
    mix(a), mix(b), mix(c), mix(d), mix(e), mix(f), mix(g), mix(h), mix((int64_t)i), mix(j), mix(k);
    return m + (int64_t)l - k;
}

NOINLINE int64_t straddle(int a, int b, int c, int d, int e, int f, int g, int64_t h, int i) {
    return h - a - b * c - d * e - f * g + i;
}

static NOINLINE void consume(const char *kinds, va_list list) {
    for (; *kinds; kinds++) {
        if (*kinds == 'i') mix(va_arg(list, int));
        if (*kinds == 'w') mix(va_arg(list, int32_t));
        if (*kinds == 'l') mix(va_arg(list, int64_t));
        if (*kinds == 'd') mix((int64_t)(va_arg(list, double) * 8));
        if (*kinds == 's') mix(*va_arg(list, const char *));
    }
}

NOINLINE void twice(const char *kinds, ...) {
    va_list list, again;
    va_start(list, kinds);
    va_copy(again, list);
    consume(kinds, list), consume(kinds, again);
    va_end(list), va_end(again);
    report(kinds);
}

NOINLINE void late(int a, int64_t b, int c, int d, int e, int f, int g, int h, const char *kinds, ...) {
    va_list list;
    va_start(list, kinds);
    mix(a + b + c + d + e + f + g + h), consume(kinds, list);
    va_end(list);
    report(kinds);
}

NOINLINE int8_t narrow(int x) { return (int8_t)x; }
NOINLINE uint8_t unsigned_narrow(int x) { return (uint8_t)narrow(x); }
NOINLINE int16_t wider(int x) { return narrow(x + 1); }
NOINLINE int32_t subtract(int32_t a, int32_t b) { return a - b; }
NOINLINE int32_t swapped(int32_t a, int32_t b) { return a > 9 ? subtract(b, a) : subtract(a, 1); }
NOINLINE int32_t through(int32_t (*f)(int32_t, int32_t), int32_t a) { return f(a, 5); }
int32_t (*const volatile table[])(int32_t, int32_t) = {subtract, swapped};

NOINLINE int is_odd(unsigned n);
NOINLINE int is_even(unsigned n) { return n ? is_odd(n - 1) : 1; }
NOINLINE int is_odd(unsigned n) { return n ? is_even(n - 1) : 0; }
NOINLINE int ackermann(int m, int n) {
    return !m ? n + 1 : ackermann(m - 1, n ? ackermann(m, n - 1) : 1);
}

int main(void) {
    all_one_byte(), all_three_bytes(), all_seven_bytes(), all_three_halves(), all_two_words();
    all_five_words(), all_one_long(), all_two_floats(), all_many_bytes(), all_many_longs();
    int64_t big = HIDE(0x123456789abcdef0);
    SHOW(many(HIDE(-1), big, 65535, -70000, -big, 1, 3, -4, 5e10, 250, big / 3, -7.0f, -128));
    SHOW(straddle(1, 2, 3, 4, 5, 6, HIDE(7), big, -9));
    twice("");
    twice("ildiw", -1, big, 2.5, 7, (int32_t)-100000);
    twice("lildsiiidl", big, 2, -big, -0.125, "x", 1, 2, 3, 1e6f, big + 1);
    late(1, big, 3, 4, 5, 6, 7, 8, "ldil", -big, 4.5, -2, big);
    SHOW(narrow(HIDE(200))), SHOW(unsigned_narrow(HIDE(200))), SHOW(wider(HIDE(200)));
    EACH(i, table) mix(through(table[i], 3)), mix(through(table[i], 100000));
    report("pointers");
    SHOW(is_even(HIDE(31))), SHOW(ackermann(HIDE(2), 3));
    return 0;
}
