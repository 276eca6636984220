/* Taking a number of the format MODE apart, and rounding one together. Included once for each. */

#ifndef GUARD
/* Bits kept below the last place. The lowest is sticky: it is set if anything was lost below it. */
#define GUARD 3
#endif

/* How far a non-zero x must move left for its leading one to be bit `top`. */
INLINE int F(distance)(U x, int top) {
    if (sizeof x <= sizeof(int)) return __builtin_clz(x) - ((int)sizeof(int) * 8 - 1 - top);
    if (sizeof x <= sizeof(long)) return __builtin_clzl(x) - ((int)sizeof(long) * 8 - 1 - top);
    if (sizeof x <= sizeof(long long)) return __builtin_clzll(x) - (63 - top);
    uint64_t high = x >> WIDTH / 2;
    return (high ? __builtin_clzll(high) : 64 + __builtin_clzll(x)) - (127 - top);
}

static NOINLINE U F(shift_sticky)(U x, int count) {
    if (count >= WIDTH) return x != 0;
    U kept = x >> count;
    return kept | (kept << count != x);
}

/* The significand of a finite non-zero x, with its leading one at HIDDEN. The biased exponent
 * that goes with it is below 1 for a subnormal. */
INLINE U F(unpack)(U x, int *exponent) {
    *exponent = EXPONENT(x);
    x &= HIDDEN - 1;
    if (*exponent) return x | HIDDEN;
    for (*exponent = 1; !(x & HIDDEN); x <<= 1) --*exponent;
    return x;
}

/* Round to nearest, ties to even. The leading one is at HIDDEN << GUARD or one bit above, and
 * `exponent` is the biased exponent of the former. */
static NOINLINE U F(pack)(int negative, int exponent, U significand) {
    U sign = negative ? SIGN : 0;
    if (significand & HIDDEN << (GUARD + 1)) {
        significand = significand >> 1 | (significand & 1);
        exponent++;
    }
    if (exponent >= MAX_EXPONENT) return sign | INF;
    if (exponent < 1) significand = F(shift_sticky)(significand, 1 - exponent), exponent = 1;
    significand += (1u << (GUARD - 1)) - 1 + ((unsigned)significand >> GUARD & 1);
    /* The hidden bit, and a carry out of the rounding, add themselves to the exponent. */
    return sign | (((U)(unsigned)(exponent - 1) << FRACTION) + (significand >> GUARD));
}

/* The same for any non-zero significand. */
INLINE U F(normalise)(int negative, int exponent, U significand) {
    int left = F(distance)(significand, FRACTION + GUARD);
    significand = left < 0 ? F(shift_sticky)(significand, -left) : significand << left;
    return F(pack)(negative, exponent - left, significand);
}

/* The low half of a * b. */
INLINE U F(product)(U a, U b, U *high) {
#if WORD_BITS == 16
    /* Dozens of word multiplies would be larger, and slower too on a CPU without a multiplier. */
    U top = 0;
    for (int i = WIDTH; i; i--) {
        if (b & 1) top += a; /* No carry: a is a significand, which leaves the top bit clear. */
        b >>= 1;
        if (top & 1) b |= SIGN;
        top >>= 1;
    }
    *high = top;
    return b;
#else
    enum { H = WIDTH / 2 };
    U mask = ((U)1 << H) - 1, a0 = a & mask, a1 = a >> H, b0 = b & mask, b1 = b >> H;
    U low = a0 * b0, cross = a1 * b0 + (low >> H), middle = a0 * b1 + (cross & mask);
    *high = a1 * b1 + (cross >> H) + (middle >> H);
    return middle << H | (low & mask);
#endif
}
