/* Every operator at every standard width, on corner values. */
#include "show.h"

static const volatile uint64_t corners[] = {
    0, 1, 7, 0x80, 0xffff, 0x7fffffff, 0x80000000, 0x100000000, 0x8000000000000000,
    0xffffffffffffffff, 0xfedcba9876548210, 0x0123456789abcdef,
};

/* W is an unsigned type that is not promoted to int. */
#define OPERATORS(U, S, W, BITS) \
    static NOINLINE void arithmetic##BITS(U a, U b) { \
        mix((U)((W)a + b)), mix((S)((W)a - b)), mix((U)((W)a * b)), mix((U)-(W)a); \
        mix((U)(a & ~b)), mix((S)(a | b)), mix((U)(a ^ b)); \
    } \
    static NOINLINE void division##BITS(U a, U b) { \
        if (b) mix(a / b), mix(a % b); \
        if (b && (S)b != -1) mix((S)a / (S)b), mix((S)a % (S)b); \
    } \
    static NOINLINE void shifts##BITS(U a, U b) { \
        int n = (int)(b % 251) & (BITS - 1); \
        mix((U)((W)a << n)), mix(a >> n), mix((S)a >> n); \
        mix((U)((W)a << n | a >> (-n & (BITS - 1)))), mix((U)(a >> n | (W)a << (-n & (BITS - 1)))); \
    } \
    static NOINLINE void comparisons##BITS(U a, U b) { \
        mix((a < b) + 2 * (a <= b) + 4 * ((S)a < (S)b) + 8 * ((S)a >= (S)b) + 16 * (a == b)); \
        mix(a < b ? a : b), mix((S)a > (S)b ? (S)a : (S)b), mix((U)((S)a < 0 ? -(W)a : a)); \
        if (a > b && (S)b > 5) mix(1); \
        if ((S)a <= (S)b || b == 7) mix(2); \
    } \
    static NOINLINE void constants##BITS(U a) { \
        mix(a / 3), mix(a % 10), mix(a / 7), mix((S)a / 7), mix((S)a % 9), mix((S)a / -4); \
        mix((S)a % 8), mix((U)((W)a * 10)), mix((U)((W)a * (U)-7)), mix((U)((W)a * (U)0x10001)); \
        mix((U)((W)a << 1)), mix(a >> 1), mix((S)a >> 1), mix((S)a >> (BITS - 1)); \
        mix((U)((W)a << (BITS / 2 + 3))), mix(a >> BITS / 2), mix((S)a >> (BITS / 2 + 1)); \
        mix((U)((W)a << 5 | a >> (BITS - 5))), mix(a > 100), mix((S)a < -3), mix((S)a > -1); \
    } \
    static void all##BITS(void) { \
        PAIRS(arithmetic##BITS) PAIRS(division##BITS) PAIRS(shifts##BITS) PAIRS(comparisons##BITS) \
        EACH(i, corners) constants##BITS((U)corners[i]); \
        report("constants" #BITS); \
    }
#define PAIRS(f) EACH(i, corners) EACH(j, corners) f(corners[i], corners[j]); report(#f);

OPERATORS(uint8_t, int8_t, unsigned, 8)
OPERATORS(uint16_t, int16_t, unsigned, 16)
OPERATORS(uint32_t, int32_t, uint32_t, 32)
OPERATORS(uint64_t, int64_t, uint64_t, 64)

static NOINLINE void widening(uint32_t a, uint32_t b) {
    mix((uint64_t)a * b), mix((int64_t)(int32_t)a * (int32_t)b), mix((int64_t)(int32_t)a * b);
    mix((uint32_t)(uint16_t)a * (uint16_t)b), mix((int32_t)(int16_t)a * (int16_t)b);
    mix((uint64_t)a * b >> 32), mix(((uint64_t)a + b) >> 1), mix((int64_t)(int8_t)a - (uint16_t)b);
}

int main(void) {
    all8(), all16(), all32(), all64();
    PAIRS(widening)
    return 0;
}
