/* GNU extensions and attributes that firmware uses. */
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "show.h"

struct entry { const char *name; int32_t value; };
#define ENTRY(n, v) __attribute__((used, section("table"))) static const struct entry n = {#n, v}
ENTRY(first, 3);
ENTRY(second, 40);
extern const struct entry __start_table[], __stop_table[];
__attribute__((section("fast"), noinline)) static int32_t in_section(int32_t x) {
    switch (x) { case 0: return 4; case 1: mix(1); case 2: mix(7); case 3: mix(9); case 4: mix(2); }
    return x * 3;
}
__attribute__((section("mine"))) int32_t blank[3];
__attribute__((section("mine"))) int32_t filled = 9;

/* Names that an assembler could take for something else. */
int32_t a0 = 1, sp = 2, r1 = 3, zero = 4, lr = 5, pc = 6, lsl = 7, p0 = 8, été = 9, a$b = 10;
NOINLINE int32_t ra(void) { return a0 + sp + r1 + zero + lr + pc + lsl + p0 + été + a$b; }
int32_t renamed __asm__("other.name") = 11;

__attribute__((aligned(256))) char far_apart[3];
__attribute__((aligned(64))) NOINLINE void aligned_code(void) { mix(1); }
extern int32_t same_place __attribute__((alias("filled")));
static int32_t absent(void) __attribute__((weakref("never_defined")));
extern int32_t missing[] __attribute__((weak));
int32_t *past_missing = missing;
__attribute__((weak)) const int32_t replaceable = 12;
__attribute__((common)) int32_t tentative;

struct __attribute__((packed)) header { char tag; int64_t big; int16_t small; float real; };
struct flexible { int16_t count; int32_t items[]; } flexible = {2, {5, 6}};
union pun { float real; uint32_t bits; };
typedef union { int32_t *i; uint32_t *u; } either __attribute__((transparent_union));
struct empty {};

static void release(int32_t *x) { mix(*x); }
static NOINLINE int32_t through(either e) { return *e.i; }
static NOINLINE struct header bump(struct empty e, struct header h) { h.big++, h.real *= 2; return h; }
__attribute__((cold, noinline)) static void rarely(void) { mix(77); }
__attribute__((flatten, hot, nonnull, returns_nonnull, warn_unused_result, noinline))
static char *advance(char *p) { return p + 1; }

static NOINLINE int32_t matrix(int rows, int columns) {
    int32_t total = 0;
    for (int pass = 1; pass < 3; pass++) {
        _Alignas(32) int32_t cells[rows][columns * pass];
        __attribute__((cleanup(release))) int32_t guard = pass;
        mix(HIDE((uintptr_t)cells) & 31);
        for (int i = 0; i < rows; i++)
            for (int j = 0; j < columns * pass; j++) cells[i][j] = i * j + pass;
        if (pass == 1) continue;
        total += cells[rows - 1][columns];
    }
    return total;
}

static NOINLINE void unnamed(int count, ...) {
    va_list list, again;
    va_start(list, count);
    va_copy(again, list);
    mix(va_arg(list, struct header).big);
    mix(__imag__ va_arg(list, _Complex signed char));
    mix(__imag__ va_arg(list, _Complex double));
    mix(va_arg(list, long double));
    mix(va_arg(list, int));
    mix(va_arg(again, struct header).small);
    va_end(list), va_end(again);
}

static NOINLINE int wide_length(const wchar_t *s) {
    int n = 0;
    while (s[n]) n++;
    return n;
}

static int order;
__attribute__((constructor(200))) static void later(void) { order = order * 10 + 2; }
__attribute__((constructor)) static void last(void) { order = order * 10 + HIDE(3); }
__attribute__((constructor(101))) static void sooner(void) { order = order * 10 + HIDE(1); }
__attribute__((destructor(101))) static void ends_last(void) { report("last"); }
__attribute__((destructor)) static void ends_first(void) { report("first"); }
__attribute__((destructor(200))) static void ends_second(void) { report("second"); }

int main(void) {
    int32_t sum = 0;
    for (const struct entry *e = __start_table; e != __stop_table; e++) sum += e->value + *e->name;
    SHOW(sum + in_section(HIDE(1)) + HIDE(&blank[0])[2] + same_place);
    SHOW(ra() + renamed + order);
    SHOW(HIDE((uintptr_t)far_apart) % 256 + HIDE((uintptr_t)aligned_code) % 64);
    SHOW((absent ? absent() : 1) + !HIDE(past_missing) + replaceable + tentative);
    struct header h = bump((struct empty){}, (struct header){1, HIDE(INT64_C(1) << 40), -3, 1.5});
    SHOW(h.big + h.small + (union pun){h.real}.bits + flexible.items[HIDE(1)]);
    SHOW(through(&filled) + *advance((char[]){1, 2}) + matrix(HIDE(3), HIDE(2)));
    if (__builtin_expect(HIDE(1), 0)) rarely();
    _Complex signed char small = 1;
    __imag__ small = 9;
    unnamed(5, h, small, __builtin_complex(1., 6.), 12345.L, 7);
    SHOW(wide_length(HIDE(&L"four"[0])));
    SHOW((int32_t)(1024 * __builtin_powi(HIDE(-2.0), HIDE(-3))));
    SHOW((int32_t)__builtin_powif(HIDE(-3.f), HIDE(5)));
    SHOW((int32_t)(64 * pow(2, (int16_t)HIDE(UINT32_C(0x1fffe)))));
    int exponent;
    SHOW((int32_t)(8 * __builtin_frexp(HIDE(0.1875), &exponent)) + 100 * exponent);
    __builtin___clear_cache(far_apart, far_apart + 3);
    __builtin_prefetch(far_apart);
    SHOW(*(int32_t *)__builtin_assume_aligned(&filled, 2));
}
