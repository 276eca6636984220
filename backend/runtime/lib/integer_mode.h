/* The integer routines of one machine mode, included once for each.
 *
 * Requires MODE (libgcc's name), BITS, the types U and S and, above 16 bits, HALF_MODE and the
 * types HALF and SIGNED_HALF. Up to the word's width a routine only adds, subtracts, compares,
 * masks and shifts by one. Above it, a routine may also use any operation of half its width.
 * With NO_RIGHT_SHIFT a shift to the right is itself a routine, so loops do without it.
 */
#define NAME(operation, arity) JOIN(__##operation, MODE, arity)
#define HALF_NAME(operation, arity) JOIN(__##operation, HALF_MODE, arity)
#define HALF_BITS (BITS / 2)
#define HIGH(x) ((HALF)((U)(x) >> HALF_BITS))
#define PAIR(high, low) ((U)(HALF)(high) << HALF_BITS | (HALF)(low))

U NAME(mul, 3)(U a, U b) {
    /* The loop runs once for each bit of b, so make b the short one. */
    if ((S)b < 0) a = -a, b = -b;
    if (a < b) {
        U shorter = a;
        a = b, b = shorter;
    }
    U product = 0;
#ifdef NO_RIGHT_SHIFT
    for (U bit = 1; b; bit <<= 1, a <<= 1)
        if (b & bit) b -= bit, product += a;
#else
    for (; b; b >>= 1, a <<= 1)
        if (b & 1) product += a;
#endif
    return product;
}

/* Division by zero gives all ones and leaves the dividend, as it does in `does`. */
#if BITS <= WORD_BITS
INLINE
#else
static NOINLINE
#endif
U NAME(divide, )(U n, U d, int want_remainder) {
    if (!d) return want_remainder ? n : (U)-1;
#ifdef NO_RIGHT_SHIFT
    /* The dividend leaves n at the top as the quotient enters at the bottom. What has left is never
     * more than was there, so the remainder cannot overflow. */
    U remainder = 0;
    for (int bit = BITS; bit; bit--) {
        remainder = remainder << 1 | ((S)n < 0);
        n <<= 1;
        if (remainder >= d) remainder -= d, n++;
    }
    return want_remainder ? remainder : n;
#else
#if BITS > WORD_BITS
    if (!HIGH(d)) {
        HALF divisor = (HALF)d, high = HIGH(n), low = (HALF)n;
        if (!high) return want_remainder ? low % divisor : low / divisor;
        enum { QUARTER = BITS / 4 };
        if (!(divisor >> QUARTER)) {
            /* A remainder and the next quarter of n fit in a half together. */
            HALF middle = high % divisor << QUARTER | low >> QUARTER;
            low = middle % divisor << QUARTER | (low & (HALF)-1 >> QUARTER);
            if (want_remainder) return low % divisor;
            return PAIR(high / divisor, middle / divisor << QUARTER | low / divisor);
        }
    }
#endif
    unsigned steps = 1;
    for (U half = n >> 1; d <= half; d <<= 1) steps++;
    U quotient = 0;
    do {
        quotient <<= 1;
        if (n >= d) n -= d, quotient |= 1;
        d >>= 1;
    } while (--steps);
    return want_remainder ? n : quotient;
#endif
}

NOINLINE U NAME(udiv, 3)(U n, U d) { return NAME(divide, )(n, d, 0); }
NOINLINE U NAME(umod, 3)(U n, U d) { return NAME(divide, )(n, d, 1); }

S NAME(div, 3)(S n, S d) {
    U top = n, bottom = d;
    int negate = 0;
    if (n < 0) top = -top, negate = 1;
    if (d < 0) bottom = -bottom, negate = !negate;
    U quotient = NAME(udiv, 3)(top, bottom);
    return negate ? -quotient : quotient;
}

S NAME(mod, 3)(S n, S d) {
    U remainder = NAME(umod, 3)(n < 0 ? -(U)n : (U)n, d < 0 ? -(U)d : (U)d);
    return n < 0 ? -remainder : remainder;
}

#if BITS <= WORD_BITS

/* A count that is out of range means nothing, but must not keep the loop running for ever. */
U NAME(ashl, 3)(U x, int count) {
    for (count &= BITS - 1; count; count--) x <<= 1;
    return x;
}

U NAME(lshr, 3)(U x, int count) {
    for (count &= BITS - 1; count; count--) x >>= 1;
    return x;
}

S NAME(ashr, 3)(S x, int count) {
    for (count &= BITS - 1; count; count--) x >>= 1;
    return x;
}

/* For a machine that cannot shift right at all: copy each bit, with two masks that move left. */
U NAME(isaforge_lshr, 3)(U x, int count) {
    volatile U first = 1; /* keeps the optimiser from relating the masks */
    U from = first, result = 0;
    count &= BITS - 1;
    if (!count) return x;
    for (; count; count--) from += from;
    for (U to = first; from; from += from, to += to)
        if (x & from) result += to;
    return result;
}

S NAME(isaforge_ashr, 3)(S x, int count) {
    volatile U flip = 0;
    if (x < 0) flip = (U)-1;
    return NAME(isaforge_lshr, 3)(x ^ flip, count) ^ flip;
}

/* The counting loops end on a comparison with their own bound, a shape that the optimiser does
 * not turn back into the operation being defined. */
int NAME(clz, 2)(U x) {
    int count = 0;
    for (; count < BITS && (S)x >= 0; x <<= 1) count++;
    return count;
}

int NAME(ctz, 2)(U x) {
    int count = 0;
    for (; count < BITS && !(x & 1); x >>= 1) count++;
    return count;
}

int NAME(popcount, 2)(U x) {
    int count = 0;
    for (; x; x >>= 1) count += x & 1;
    return count;
}

#else

U NAME(ashl, 3)(U x, int count) {
    HALF high = HIGH(x), low = (HALF)x;
    if (count & HALF_BITS) high = low, low = 0;
    count &= HALF_BITS - 1;
    return PAIR(high << count | low >> 1 >> (HALF_BITS - 1 - count), low << count);
}

U NAME(lshr, 3)(U x, int count) {
    HALF high = HIGH(x), low = (HALF)x;
    if (count & HALF_BITS) low = high, high = 0;
    count &= HALF_BITS - 1;
    return PAIR(high >> count, low >> count | high << 1 << (HALF_BITS - 1 - count));
}

S NAME(ashr, 3)(S x, int count) {
    HALF high = HIGH(x), low = (HALF)x;
    if (count & HALF_BITS) low = high, high = x < 0 ? -1 : 0;
    count &= HALF_BITS - 1;
    return PAIR((SIGNED_HALF)high >> count, low >> count | high << 1 << (HALF_BITS - 1 - count));
}

int NAME(clz, 2)(U x) {
    return HIGH(x) ? HALF_NAME(clz, 2)(HIGH(x)) : HALF_BITS + HALF_NAME(clz, 2)((HALF)x);
}

int NAME(ctz, 2)(U x) {
    return (HALF)x ? HALF_NAME(ctz, 2)((HALF)x) : HALF_BITS + HALF_NAME(ctz, 2)(HIGH(x));
}

int NAME(popcount, 2)(U x) {
    return HALF_NAME(popcount, 2)(HIGH(x)) + HALF_NAME(popcount, 2)((HALF)x);
}

#endif

/* Volatile, or the optimiser would recognise the swap. */
U NAME(bswap, 2)(U x) {
    U swapped;
    volatile unsigned char *from = (unsigned char *)&x, *to = (unsigned char *)(&swapped + 1);
    while (to != (unsigned char *)&swapped) *--to = *from++;
    return swapped;
}

#undef MODE
#undef BITS
#undef U
#undef S
#undef HALF_MODE
#undef HALF
#undef SIGNED_HALF
