/* Arithmetic, comparison and integer conversion in the format MODE. Included once for each.
 *
 * The work is done in functions on integers that are never inlined. An optimiser that saw the bits
 * come from a float would turn tests of them back into the comparisons defined here.
 */
#define NAME(operation, arity) JOIN(__##operation, MODE, arity)

static NOINLINE U F(add)(U a, U b, int subtract) {
    if (subtract) b ^= SIGN;
    if (MAGNITUDE(a) < MAGNITUDE(b)) {
        U smaller = a;
        a = b, b = smaller;
    }
    int exponent = EXPONENT(a), other = EXPONENT(b), negative = a >= SIGN;
    subtract = (a ^ b) >= SIGN;
    if (exponent == MAX_EXPONENT)
        return a & (HIDDEN - 1) ? a | QUIET_NAN : (a ^ b) == SIGN ? QUIET_NAN : a;
    if (!MAGNITUDE(b)) return MAGNITUDE(a) ? a : a & b;

    a &= HIDDEN - 1, b &= HIDDEN - 1;
    if (exponent) a |= HIDDEN;
    else exponent = 1;
    if (other) b |= HIDDEN;
    else other = 1;
    a <<= GUARD, b <<= GUARD;
    if (exponent != other) b = F(shift_sticky)(b, exponent - other);
    a = subtract ? a - b : a + b;
    if (!a) return 0;
    /* Cancellation is nearly always short, so stepping beats counting zeros in software. */
    for (; a < HIDDEN << GUARD; a <<= 1) exponent--;
    return F(pack)(negative, exponent, a);
}

static NOINLINE U F(multiply)(U a, U b) {
    U sign = (a ^ b) & SIGN;
    a = MAGNITUDE(a), b = MAGNITUDE(b);
    if (a >= INF || b >= INF) return a > INF || b > INF || !a || !b ? QUIET_NAN : sign | INF;
    if (!a || !b) return sign;
    int exponent, other;
    a = F(unpack)(a, &exponent), b = F(unpack)(b, &other);
    /* Scaled so that the product's high half is the significand with its guard bits. */
    U high, low = F(product)(a << (GUARD + 1), b << (WIDTH - FRACTION - 1), &high);
    return F(pack)(sign != 0, exponent + other - BIAS, high | (low != 0));
}

static NOINLINE U F(divide)(U a, U b) {
    U sign = (a ^ b) & SIGN;
    a = MAGNITUDE(a), b = MAGNITUDE(b);
    if (a > INF || b > INF) return QUIET_NAN;
    if (a == INF || !b) return a == b ? QUIET_NAN : sign | INF;
    if (b == INF || !a) return sign;
    int exponent, other;
    a = F(unpack)(a, &exponent), b = F(unpack)(b, &other);
    U quotient = 0;
    for (int i = FRACTION + GUARD + 2; i; i--, a <<= 1) {
        quotient <<= 1;
        if (a >= b) a -= b, quotient |= 1;
    }
    return F(pack)(sign != 0, exponent - other + BIAS - 1, quotient | (a != 0));
}

static NOINLINE int F(compare)(U a, U b, int if_unordered) {
    if (MAGNITUDE(a) > INF || MAGNITUDE(b) > INF) return if_unordered;
    if (a == b || !MAGNITUDE(a | b)) return 0;
    return (a < b) != ((a | b) >= SIGN) ? -1 : 1;
}

static NOINLINE U F(negate)(U a) { return a ^ SIGN; }

REAL NAME(add, 3)(REAL a, REAL b) { return REAL_OF(F(add)(BITS_OF(a), BITS_OF(b), 0)); }
REAL NAME(sub, 3)(REAL a, REAL b) { return REAL_OF(F(add)(BITS_OF(a), BITS_OF(b), 1)); }
REAL NAME(mul, 3)(REAL a, REAL b) { return REAL_OF(F(multiply)(BITS_OF(a), BITS_OF(b))); }
REAL NAME(div, 3)(REAL a, REAL b) { return REAL_OF(F(divide)(BITS_OF(a), BITS_OF(b))); }
REAL NAME(neg, 2)(REAL a) { return REAL_OF(F(negate)(BITS_OF(a))); }

/* Each result stands to 0 as a does to b. Unordered operands make all but `ne` false. */
int NAME(cmp, 2)(REAL a, REAL b) { return F(compare)(BITS_OF(a), BITS_OF(b), 1); }
int NAME(eq, 2)(REAL a, REAL b) { return F(compare)(BITS_OF(a), BITS_OF(b), 1); }
int NAME(ne, 2)(REAL a, REAL b) { return F(compare)(BITS_OF(a), BITS_OF(b), 1); }
int NAME(lt, 2)(REAL a, REAL b) { return F(compare)(BITS_OF(a), BITS_OF(b), 1); }
int NAME(le, 2)(REAL a, REAL b) { return F(compare)(BITS_OF(a), BITS_OF(b), 1); }
int NAME(gt, 2)(REAL a, REAL b) { return F(compare)(BITS_OF(a), BITS_OF(b), -1); }
int NAME(ge, 2)(REAL a, REAL b) { return F(compare)(BITS_OF(a), BITS_OF(b), -1); }
int NAME(unord, 2)(REAL a, REAL b) { return F(compare)(BITS_OF(a), BITS_OF(b), 2) == 2; }

static NOINLINE U F(from_magnitude)(int negative, int scale, U magnitude) {
    return magnitude ? F(normalise)(negative, BIAS + FRACTION + GUARD + scale, magnitude) : 0;
}

#ifndef CONVERSIONS
/* To and from one integer mode. A value out of range saturates, and NaN gives 0. */
#define CONVERSIONS(mode, SIGNED, UNSIGNED) \
    static NOINLINE UNSIGNED F(to_##mode)(U a, int is_signed) { \
        int power = EXPONENT(a) - BIAS, negative = a >= SIGN; \
        if (power < 0 || MAGNITUDE(a) > INF || negative > is_signed) return 0; \
        if (power >= (int)sizeof(SIGNED) * 8 - is_signed) \
            return is_signed ? ((UNSIGNED)-1 >> 1) + negative : (UNSIGNED)-1; \
        a = (a & (HIDDEN - 1)) | HIDDEN; \
        UNSIGNED whole = power <= FRACTION ? (UNSIGNED)(a >> (FRACTION - power)) \
                                           : (UNSIGNED)a << (power - FRACTION); \
        return negative ? -whole : whole; \
    } \
    static U F(from_##mode)(int negative, UNSIGNED magnitude) { \
        int scale = 0; \
        /* What fits U afterwards still has GUARD bits below the last place. */ \
        for (; (U)magnitude != magnitude; scale += 4) \
            magnitude = magnitude >> 4 | ((magnitude & 15) != 0); \
        return F(from_magnitude)(negative, scale, (U)magnitude); \
    } \
    SIGNED NAME(fix, mode)(REAL a) { return F(to_##mode)(BITS_OF(a), 1); } \
    UNSIGNED NAME(fixuns, mode)(REAL a) { return F(to_##mode)(BITS_OF(a), 0); } \
    REAL NAME(floatun##mode, )(UNSIGNED n) { return REAL_OF(F(from_##mode)(0, n)); } \
    REAL NAME(float##mode, )(SIGNED n) { \
        return REAL_OF(F(from_##mode)(n < 0, n < 0 ? -(UNSIGNED)n : (UNSIGNED)n)); \
    }
#endif

CONVERSIONS(si, int32_t, uint32_t)
CONVERSIONS(di, int64_t, uint64_t)
#ifdef __SIZEOF_INT128__
CONVERSIONS(ti, __int128, unsigned __int128)
#endif

REAL NAME(powi, 2)(REAL x, int n) {
    U one = (U)BIAS << FRACTION, result = one, square = BITS_OF(x);
    for (unsigned rest = n < 0 ? -(unsigned)n : (unsigned)n; rest; rest >>= 1) {
        if (rest & 1) result = F(multiply)(result, square);
        square = F(multiply)(square, square);
    }
    return REAL_OF(n < 0 ? F(divide)(one, result) : result);
}
