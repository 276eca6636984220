/* Seeded values that lean towards the corners. The same on every word size. */
#include <stdint.h>

static uint64_t random_state = 0x9e3779b97f4a7c15;

static uint64_t random_bits(void) {
    random_state ^= random_state << 13;
    random_state ^= random_state >> 7;
    return random_state ^= random_state << 17;
}

static int below(int limit) { return (uint32_t)(random_bits() >> 32) % (uint32_t)limit; }

/* Runs of ones and zeros, single bits and short values are where carries and ties hide. */
static uint64_t random_pattern(void) {
    uint64_t bits = random_bits(), all = ~(uint64_t)0;
    int a = below(64), b = below(64);
    switch (below(10)) {
    case 0: return bits >> a;
    case 1: return bits << a;
    case 2: return all << a ^ all << b;
    case 3: return (uint64_t)1 << a | (uint64_t)1 << b;
    case 4: return -(bits >> a);
    case 5: return (a & 3) - 1;
    case 6: return ((uint64_t)1 << a) + (b & 3) - 1;
    default: return bits;
    }
}

/* A biased exponent, given the one of infinity. */
static inline int random_exponent(int top) {
    switch (below(8)) {
    case 0: return below(3);
    case 1: return top - below(3);
    case 2: return below(top);
    case 3: return (top / 2 + below(241) - 120) & top;
    case 4: return top / 2 + below(66);
    default: return top / 2 + below(9) - 4;
    }
}

static inline float random_float(void) {
    union { uint32_t bits; float value; } x = {random_pattern() & 0x807fffff};
    x.bits |= (uint32_t)random_exponent(0xff) << 23;
    return x.value;
}

static inline double random_double(void) {
    union { uint64_t bits; double value; } x = {random_pattern() & 0x800fffffffffffff};
    x.bits |= (uint64_t)random_exponent(0x7ff) << 52;
    return x.value;
}

#if __LDBL_MANT_DIG__ == 113 || defined __x86_64__
#define HAVE_QUAD 1
#ifdef __x86_64__
typedef _Float128 quad;
#else
typedef long double quad;
#endif

enum { HIGH_HALF = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ };

static inline quad random_quad(void) {
    union { uint64_t halves[2]; quad value; } x;
    x.halves[!HIGH_HALF] = random_pattern();
    x.halves[HIGH_HALF] = random_pattern() & 0x8000ffffffffffff;
    x.halves[HIGH_HALF] |= (uint64_t)random_exponent(0x7fff) << 48;
    return x.value;
}
#endif
