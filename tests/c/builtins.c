/* Overflow checks, saturation, bit counting and byte swaps. */
#include "show.h"

static const volatile uint64_t corners[] = {
    0, 1, 0x7f, 0x8000, 0xfff0, 0x7fffffff, 0x80000000, 0x7fffffffffffffff, 0x8000000000000000, -1,
};

#define CHECKED(T, LEAST, GREATEST) \
    static NOINLINE void overflow_##T(T a, T b) { \
        T r; \
        mix(__builtin_add_overflow(a, b, &r)), mix(r); \
        mix(__builtin_sub_overflow(a, b, &r)), mix(r); \
        mix(__builtin_mul_overflow(a, b, &r)), mix(r); \
    } \
    static NOINLINE void saturate_##T(T a, T b) { \
        T r; \
        mix(__builtin_add_overflow(a, b, &r) ? (b > 0 ? GREATEST : LEAST) : r); \
        mix(__builtin_sub_overflow(a, b, &r) ? (b > 0 ? LEAST : GREATEST) : r); \
    }
#define PAIRS(f) EACH(i, corners) EACH(j, corners) f(corners[i], corners[j]); report(#f);
#define BOTH(T) PAIRS(overflow_##T) PAIRS(saturate_##T)

CHECKED(int8_t, INT8_MIN, INT8_MAX)
CHECKED(uint8_t, 0, UINT8_MAX)
CHECKED(int16_t, INT16_MIN, INT16_MAX)
CHECKED(uint16_t, 0, UINT16_MAX)
CHECKED(int32_t, INT32_MIN, INT32_MAX)
CHECKED(uint32_t, 0, UINT32_MAX)
CHECKED(int64_t, INT64_MIN, INT64_MAX)
CHECKED(uint64_t, 0, UINT64_MAX)

static NOINLINE void mixed_signs(int64_t a, uint64_t b) {
    int32_t narrow;
    uint64_t wide;
    mix(__builtin_add_overflow(a, b, &narrow)), mix(narrow);
    mix(__builtin_mul_overflow(a, b, &wide)), mix(wide);
}

static NOINLINE void count(uint64_t x) {
    enum { SPARE = sizeof(long) * 8 - 32 };
    uint32_t low = (uint32_t)x;
    mix(x ? __builtin_clzll(x) : 64), mix(x ? __builtin_ctzll(x) : 64), mix(__builtin_ffsll(x));
    mix(low ? __builtin_clzl(low) - SPARE : 32), mix(low ? __builtin_ctzl(low) : 32);
    mix(__builtin_popcountll(x)), mix(__builtin_popcountl(low)), mix(__builtin_popcount((uint8_t)x));
    mix(__builtin_parityll(x)), mix(__builtin_clrsbll(x));
    mix(__builtin_bswap16(x)), mix(__builtin_bswap32(low)), mix(__builtin_bswap64(x));
}

#ifdef __clang__
#define REVERSE(bits, x) __builtin_bitreverse##bits(x)
#else
#define REVERSE(bits, x) ({ \
    uint64_t r = 0; \
    for (int i = 0; i < bits; i++) r = r << 1 | (x >> i & 1); \
    r; \
})
#endif

static NOINLINE void reverse(uint64_t x) {
    mix(REVERSE(8, x)), mix(REVERSE(16, x)), mix(REVERSE(32, x)), mix(REVERSE(64, x));
}

int main(void) {
    BOTH(int8_t) BOTH(uint8_t) BOTH(int16_t) BOTH(uint16_t)
    BOTH(int32_t) BOTH(uint32_t) BOTH(int64_t) BOTH(uint64_t)
    PAIRS(mixed_signs)
    EACH(i, corners) count(corners[i]), count(corners[i] * 0x1234567);
    report("count");
    EACH(i, corners) reverse(corners[i] * 0x1234567);
    report("reverse");
    return 0;
}
