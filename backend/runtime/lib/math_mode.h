/* The exact and the correctly rounded functions of the format MODE. Included once for each.
 *
 * Requires SUFFIX, the type's letter in math.h. Complex arithmetic is defined if COMPLEX_MODE is.
 */
#define NAME(function) JOIN(function, SUFFIX, )

REAL NAME(fabs)(REAL x) { return REAL_OF(MAGNITUDE(BITS_OF(x))); }

REAL NAME(copysign)(REAL x, REAL sign) {
    return REAL_OF(MAGNITUDE(BITS_OF(x)) | (BITS_OF(sign) & SIGN));
}

REAL NAME(nan)(const char *tag) {
    (void)tag;
    return REAL_OF(QUIET_NAN);
}

/* A NaN loses to a number, and -0 is less than +0. */
static NOINLINE U F(extreme)(U a, U b, int greatest) {
    if (MAGNITUDE(a) > INF) return b;
    if (MAGNITUDE(b) > INF) return a;
    return ((a < b) != ((a | b) >= SIGN)) != greatest ? a : b;
}

REAL NAME(fmin)(REAL x, REAL y) { return REAL_OF(F(extreme)(BITS_OF(x), BITS_OF(y), 0)); }
REAL NAME(fmax)(REAL x, REAL y) { return REAL_OF(F(extreme)(BITS_OF(x), BITS_OF(y), 1)); }
REAL NAME(fdim)(REAL x, REAL y) { return x <= y ? 0 : x - y; }

REAL NAME(nextafter)(REAL x, REAL y) {
    if (isunordered(x, y)) return x + y;
    if (x == y) return y;
    if (x == 0) return REAL_OF((BITS_OF(y) & SIGN) | 1);
    return REAL_OF((x < y) == (x > 0) ? BITS_OF(x) + 1 : BITS_OF(x) - 1);
}

static NOINLINE U F(integral)(U a, enum direction direction) {
    int power = EXPONENT(a) - BIAS;
    if (power >= FRACTION) return a;
    /* Below 1, bit patterns compare as their values do, and the step is from 0 to 1. */
    U step = power < 0 ? (U)BIAS << FRACTION : HIDDEN >> power;
    U half = power < 0 ? step - HIDDEN : step >> 1;
    U rest = power < 0 ? MAGNITUDE(a) : a & (step - 1);
    int away = 0;
    if (direction == DOWNWARD || direction == UPWARD)
        away = rest && (a >= SIGN) == (direction == DOWNWARD);
    else if (direction == TIES_AWAY) away = rest >= half;
    else if (direction == TIES_EVEN) away = rest > half || (rest == half && power >= 0 && a & step);
    return a - rest + (away ? step : 0);
}

REAL NAME(floor)(REAL x) { return REAL_OF(F(integral)(BITS_OF(x), DOWNWARD)); }
REAL NAME(ceil)(REAL x) { return REAL_OF(F(integral)(BITS_OF(x), UPWARD)); }
REAL NAME(trunc)(REAL x) { return REAL_OF(F(integral)(BITS_OF(x), TOWARD_ZERO)); }
REAL NAME(round)(REAL x) { return REAL_OF(F(integral)(BITS_OF(x), TIES_AWAY)); }
REAL NAME(roundeven)(REAL x) { return REAL_OF(F(integral)(BITS_OF(x), TIES_EVEN)); }
REAL NAME(rint)(REAL x) { return NAME(roundeven)(x); }
REAL NAME(nearbyint)(REAL x) { return NAME(roundeven)(x); }
long NAME(lround)(REAL x) { return (long)NAME(round)(x); }
long NAME(lrint)(REAL x) { return (long)NAME(roundeven)(x); }
long long NAME(llround)(REAL x) { return (long long)NAME(round)(x); }
long long NAME(llrint)(REAL x) { return (long long)NAME(roundeven)(x); }

REAL NAME(modf)(REAL x, REAL *whole) {
    *whole = NAME(trunc)(x);
    return NAME(copysign)(MAGNITUDE(BITS_OF(x)) == INF ? 0 : x - *whole, x);
}

INLINE int F(is_ordinary)(U a) { return (U)(MAGNITUDE(a) - 1) < INF - 1; }

NOINLINE REAL NAME(frexp)(REAL x, int *power) {
    U a = BITS_OF(x);
    *power = 0;
    if (!F(is_ordinary)(a)) return x;
    U significand = F(unpack)(a, power);
    *power -= BIAS - 1;
    return REAL_OF((a & SIGN) | (significand + ((U)(BIAS - 2) << FRACTION)));
}

NOINLINE REAL NAME(ldexp)(REAL x, int power) {
    U a = BITS_OF(x);
    if (!F(is_ordinary)(a)) return x;
    int exponent, far = 2 * MAX_EXPONENT;
    U significand = F(unpack)(a, &exponent);
    exponent += power > far ? far : power < -far ? -far : power;
    return REAL_OF(F(pack)(a >= SIGN, exponent, significand << GUARD));
}

REAL NAME(scalbn)(REAL x, int power) { return NAME(ldexp)(x, power); }

int NAME(ilogb)(REAL x) {
    if (!F(is_ordinary)(BITS_OF(x))) return MAGNITUDE(BITS_OF(x)) == INF ? INT_MAX : FP_ILOGB0;
    int power;
    NAME(frexp)(x, &power);
    return power - 1;
}

REAL NAME(logb)(REAL x) {
    if (F(is_ordinary)(BITS_OF(x))) return NAME(ilogb)(x);
    return x == 0 ? -INFINITY : NAME(fabs)(x);
}

/* What a leaves over a multiple of b: the one towards zero, or the nearest. */
static NOINLINE U F(reduce)(U a, U b, int nearest) {
    if (MAGNITUDE(a) >= INF || MAGNITUDE(b) > INF || !MAGNITUDE(b)) return QUIET_NAN;
    if (!MAGNITUDE(a) || MAGNITUDE(b) == INF) return a;
    int negative = a >= SIGN, exponent, other, odd = 0;
    U rest = F(unpack)(a, &exponent), divisor = F(unpack)(b, &other);
    if (exponent < other - 1) return a;
    if (exponent < other) divisor <<= 1, other--;
    for (;; rest <<= 1, exponent--) {
        if ((odd = rest >= divisor)) rest -= divisor;
        if (exponent == other) break;
    }
    if (!rest) return a & SIGN;
    if (nearest && 2 * rest + odd > divisor) rest = divisor - rest, negative = !negative;
    return F(normalise)(negative, exponent + GUARD, rest);
}

REAL NAME(fmod)(REAL x, REAL y) { return REAL_OF(F(reduce)(BITS_OF(x), BITS_OF(y), 0)); }
REAL NAME(remainder)(REAL x, REAL y) { return REAL_OF(F(reduce)(BITS_OF(x), BITS_OF(y), 1)); }

NOINLINE REAL NAME(sqrt)(REAL x) {
    U a = BITS_OF(x);
    if (!MAGNITUDE(a) || a == INF) return x;
    if (a > INF) return REAL_OF(QUIET_NAN);
    int exponent;
    U rest = F(unpack)(a, &exponent) << GUARD, twice_root = 0;
    exponent += BIAS;
    if (exponent & 1) rest <<= 1;
    for (U bit = HIDDEN << GUARD; bit; bit >>= 1, rest <<= 1) {
        U trial = twice_root + bit;
        if (rest >= trial) rest -= trial, twice_root = trial + bit;
    }
    return REAL_OF(F(pack)(0, exponent >> 1, twice_root >> 1 | (rest != 0)));
}

/* A signed significand of double length, whose high half is placed as `pack` wants it. */
typedef struct {
    U high, low;
    int exponent, negative;
} F(term);

static NOINLINE void F(align)(F(term) *t, int exponent) {
    int count = exponent - t->exponent;
    if (count <= 0) return;
    t->exponent = exponent;
    if (count >= WIDTH) {
        t->low = F(shift_sticky)(t->high, count - WIDTH) | (t->low != 0);
        t->high = 0;
    } else {
        t->low = F(shift_sticky)(t->low, count) | t->high << (WIDTH - count);
        t->high >>= count;
    }
}

REAL NAME(fma)(REAL x, REAL y, REAL z) {
    U a = BITS_OF(x), b = BITS_OF(y), c = BITS_OF(z);
    if (!F(is_ordinary)(a) || !F(is_ordinary)(b)) return x * y + z;
    if (!F(is_ordinary)(c)) return MAGNITUDE(c) ? z : x * y;

    F(term) product, addend, *large = &product, *small = &addend;
    product.negative = (a ^ b) >= SIGN, addend.negative = c >= SIGN;
    int exponent, other;
    a = F(unpack)(a, &exponent), b = F(unpack)(b, &other);
    product.low = F(product)(a << (GUARD + 1), b << (WIDTH - FRACTION - 1), &product.high);
    product.exponent = exponent + other - BIAS;
    addend.high = F(unpack)(c, &addend.exponent) << GUARD, addend.low = 0;
    F(align)(&product, addend.exponent), F(align)(&addend, product.exponent);

    if (product.high == addend.high ? product.low < addend.low : product.high < addend.high)
        large = &addend, small = &product;
    U high, low;
    if (product.negative == addend.negative) {
        low = large->low + small->low;
        high = large->high + small->high + (low < small->low);
    } else {
        low = large->low - small->low;
        high = large->high - small->high - (large->low < small->low);
    }
    if (!(high | low)) return 0;
    for (exponent = large->exponent; high < HIDDEN << GUARD; exponent--)
        high = high << 1 | (low >= SIGN), low <<= 1;
    if (high >= HIDDEN << (GUARD + 2)) low |= high & 1, high >>= 1, exponent++;
    return REAL_OF(F(pack)(large->negative, exponent, high | (low != 0)));
}

#ifdef COMPLEX_MODE
#define COMPLEX __typeof__(__builtin_complex((REAL)0, (REAL)0))

/* If a number is infinite, replace it by its direction. Otherwise only turn its NaNs into zeros. */
static NOINLINE int F(direction)(REAL *real, REAL *imaginary) {
    int infinite = isinf(*real) || isinf(*imaginary);
    if (infinite || isnan(*real)) *real = NAME(copysign)(isinf(*real) ? 1 : 0, *real);
    if (infinite || isnan(*imaginary))
        *imaginary = NAME(copysign)(isinf(*imaginary) ? 1 : 0, *imaginary);
    return infinite;
}

/* Both operations recover the infinities and zeros that Annex G of the C standard asks for. */
COMPLEX JOIN(__mul, COMPLEX_MODE, 3)(REAL a, REAL b, REAL c, REAL d) {
    REAL ac = a * c, bd = b * d, ad = a * d, bc = b * c, real = ac - bd, imaginary = ad + bc;
    if (isnan(real) && isnan(imaginary)) {
        int infinite = F(direction)(&a, &b) + F(direction)(&c, &d);
        if (infinite || isinf(ac) || isinf(bd) || isinf(ad) || isinf(bc))
            real = INFINITY * (a * c - b * d), imaginary = INFINITY * (a * d + b * c);
    }
    return __builtin_complex(real, imaginary);
}

COMPLEX JOIN(__div, COMPLEX_MODE, 3)(REAL a, REAL b, REAL c, REAL d) {
    /* With both scaled to about 1, nothing overflows unless the quotient does. */
    int up, down;
    NAME(frexp)(NAME(fmax)(NAME(fabs)(a), NAME(fabs)(b)), &up);
    NAME(frexp)(NAME(fmax)(NAME(fabs)(c), NAME(fabs)(d)), &down);
    a = NAME(ldexp)(a, -up), b = NAME(ldexp)(b, -up);
    c = NAME(ldexp)(c, -down), d = NAME(ldexp)(d, -down);
    REAL norm = c * c + d * d;
    REAL real = NAME(ldexp)((a * c + b * d) / norm, up - down);
    REAL imaginary = NAME(ldexp)((b * c - a * d) / norm, up - down);
    if (isnan(real) && isnan(imaginary)) {
        REAL scale = NAN;
        if (norm == 0) return __builtin_complex(a / c, b / c);
        if (isfinite(norm)) scale = F(direction)(&a, &b) ? INFINITY : NAN;
        else if (isfinite(a) && isfinite(b)) scale = F(direction)(&c, &d) ? 0 : NAN;
        real = scale * (a * c + b * d), imaginary = scale * (b * c - a * d);
    }
    return __builtin_complex(real, imaginary);
}

#endif

#undef MODE
#undef SUFFIX
#undef COMPLEX_MODE
