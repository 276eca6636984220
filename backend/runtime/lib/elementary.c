/* Exponentials, logarithms, powers and trigonometry, within one unit in the last place.
 *
 * Each function reduces its argument and sums a Taylor series, carrying the leading terms as pairs
 * of doubles. That leaves about 60 good bits to round from, so a result that a double can hold,
 * such as pow(10, 15) or log2(8), comes out exact. The float functions round the double's result.
 */
#include <math.h>

#include "float_format.h"

#pragma STDC FP_CONTRACT OFF

#define MODE df

/* Each is a bit operation, smaller than a call. */
#define fabs __builtin_fabs
#define copysign __builtin_copysign

/* The number high + low, where high is that number rounded. */
typedef struct {
    double high, low;
} pair;

static const pair ONE = {1, 0}, ONE_HALF = {0.5, 0};
static const pair ONE_THIRD = {0x1.5555555555555p-2, 0x1.5555555555555p-56};
static const pair ONE_SIXTH = {0x1.5555555555555p-3, 0x1.5555555555555p-57};
static const pair HALF_PI = {0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54};
static const pair LN_2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56};
static const pair LN_10 = {0x1.26bb1bbb55516p+1, -0x1.f48ad494ea3e9p-53};
static const pair LOG2_E = {0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56};
static const pair LOG10_E = {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57};

/* Below this, x squared vanishes beside 1. */
#define TINY 0x1p-28

INLINE pair single(double x) { return (pair){x, 0}; }
INLINE pair negate(pair a) { return (pair){-a.high, -a.low}; }
static pair scale(pair a, int power) { return (pair){ldexp(a.high, power), ldexp(a.low, power)}; }

/* Requires that `low` is the smaller. */
static NOINLINE pair join(double high, double low) {
    double sum = high + low;
    return (pair){sum, low - (sum - high)};
}

static NOINLINE pair add(pair a, pair b) {
    double sum = a.high + b.high;
    int ordered = MAGNITUDE(BITS_OF(a.high)) >= MAGNITUDE(BITS_OF(b.high));
    double lost = ordered ? b.high - (sum - a.high) : a.high - (sum - b.high);
    return join(sum, lost + (a.low + b.low));
}

static pair subtract(pair a, pair b) { return add(a, negate(b)); }

/* The first 26 bits of x: the product of two such is exact. */
INLINE double head(double x) { return REAL_OF(BITS_OF(x) & -((U)1 << 27)); }

/* Good to 76 bits. */
static NOINLINE pair multiply(pair a, pair b) {
    double x = head(a.high), y = head(b.high);
    return join(x * y, x * (b.high - y + b.low) + (a.high - x + a.low) * b.high);
}

static NOINLINE pair divide(pair a, pair b) {
    double quotient = a.high / b.high;
    return join(quotient, subtract(a, multiply(single(quotient), b)).high / b.high);
}

static NOINLINE pair root(pair a) {
    pair first = single(sqrt(a.high));
    if (a.high == 0) return first;
    return join(first.high, subtract(a, multiply(first, first)).high / (2 * first.high));
}

/* 1 + z * (first + z * (terms[0] + z * (terms[stride] + ...))), with `count` terms. */
static NOINLINE pair series(pair z, pair first, const double *terms, int count, int stride) {
    double tail = 0;
    for (const double *term = terms + count * stride; term != terms;)
        tail = (tail + *(term -= stride)) * z.high;
    return add(ONE, multiply(z, join(first.high, first.low + tail)));
}

/* From 1/3! on. */
static const double INVERSE_FACTORIALS[] = {
    1 / 6.0,
    1 / 24.0,
    1 / 120.0,
    1 / 720.0,
    1 / 5040.0,
    1 / 40320.0,
    1 / 362880.0,
    1 / 3628800.0,
    1 / 39916800.0,
    1 / 479001600.0,
    1 / 6227020800.0,
    1 / 87178291200.0,
    1 / 1307674368000.0,
    1 / 20922789888000.0,
    1 / 355687428096000.0,
    1 / 6402373705728000.0,
    1 / 121645100408832000.0,
    1 / 2432902008176640000.0,
};

/* s + s * z / 3 + s * z * z / 5 + ..., for |z| up to 0.03. This is atanh(s) when z is the square of
 * s, and atan(s) when z is its negative. */
static NOINLINE pair odd_series(pair s, pair z) {
    static const double terms[] = {1 / 5.0,  1 / 7.0,  1 / 9.0,  1 / 11.0, 1 / 13.0, 1 / 15.0,
                                   1 / 17.0, 1 / 19.0, 1 / 21.0, 1 / 23.0, 1 / 25.0, 1 / 27.0};
    return multiply(s, series(z, ONE_THIRD, terms, sizeof terms / sizeof *terms, 1));
}

/* Exponentials */

/* Beyond this every exponential overflows or vanishes. */
#define EXP_LIMIT 800

/* The m for which exp(x) = (1 + m) * 2^power, with |m| below 0.42. Requires |x| <= EXP_LIMIT. */
static NOINLINE pair exp_reduced(pair x, int *power) {
    double k = *power = (int)(x.high * LOG2_E.high + copysign(0.5, x.high));
    /* ln 2 in two parts, the first so short that its multiples are exact. */
    pair r = add(single(x.high - k * 0x1.62e42fefa2000p-1),
                 single(x.low - k * 0x1.9ef35793c7673p-41));
    return multiply(r, series(r, ONE_HALF, INVERSE_FACTORIALS, 13, 1));
}

/* exp(x * factor) */
static NOINLINE double exp_product(double x, pair factor) {
    double rough = x * factor.high;
    if (!(fabs(rough) < EXP_LIMIT)) return rough < 0 ? 0 : rough * INFINITY;
    int power;
    pair m = exp_reduced(multiply(single(x), factor), &power);
    return ldexp(add(ONE, m).high, power);
}

NOINLINE double exp(double x) { return exp_product(x, ONE); }
NOINLINE double exp2(double x) { return exp_product(x, LN_2); }
NOINLINE double exp10(double x) { return exp_product(x, LN_10); }

/* exp(x) - 1, for |x| up to 100. */
static NOINLINE pair exp_less_one(double x) {
    int power;
    pair m = exp_reduced(single(x), &power);
    return power ? subtract(scale(add(ONE, m), power), ONE) : m;
}

NOINLINE double expm1(double x) {
    if (fabs(x) < TINY * TINY) return x;
    return fabs(x) < 100 ? exp_less_one(x).high : exp(x) - 1;
}

/* (exp(x) + exp(-x)) / 2 or the same with a difference, for x that is not negative. */
static NOINLINE double hyperbolic(double x, int difference) {
    if (!(x < EXP_LIMIT)) return x * INFINITY;
    if (x > 40) {
        int power;
        pair m = exp_reduced(single(x), &power);
        return ldexp(add(ONE, m).high, power - 1);
    }
    pair m = exp_less_one(x), e = add(ONE, m);
    return (difference ? add(m, divide(m, e)) : add(e, divide(ONE, e))).high / 2;
}

NOINLINE double sinh(double x) { return fabs(x) < TINY ? x : copysign(hyperbolic(fabs(x), 1), x); }
NOINLINE double cosh(double x) { return hyperbolic(fabs(x), 0); }

NOINLINE double tanh(double x) {
    if (!(fabs(x) >= TINY)) return x;
    if (fabs(x) > 20) return copysign(1, x);
    pair m = exp_less_one(2 * fabs(x));
    return copysign(divide(m, add(m, single(2))).high, x);
}

/* Logarithms and powers */

/* Requires a positive, finite x. */
static NOINLINE pair logarithm(pair x) {
    int power;
    if (frexp(x.high, &power) < M_SQRT1_2) power--;
    x = scale(x, -power);
    pair s = divide(subtract(x, ONE), add(x, ONE));
    return add(multiply(single(power), LN_2), scale(odd_series(s, multiply(s, s)), 1));
}

static NOINLINE double log_times(pair x, pair factor) {
    if (x.high > 0 && x.high < INFINITY) return multiply(logarithm(x), factor).high;
    return x.high == 0 ? -INFINITY : x.high < 0 ? NAN : x.high;
}

NOINLINE double log(double x) { return log_times(single(x), ONE); }
NOINLINE double log2(double x) { return log_times(single(x), LOG2_E); }
NOINLINE double log10(double x) { return log_times(single(x), LOG10_E); }

NOINLINE double log1p(double x) {
    if (fabs(x) < TINY * TINY || x == INFINITY) return x;
    return log_times(add(ONE, single(x)), ONE);
}

/* log(x + sqrt(x * x + offset)), for x that is not negative. */
static NOINLINE double inverse_hyperbolic(double x, double offset) {
    if (!(x < INFINITY)) return x;
    pair a = single(x), square;
    if (x > 0x1p32) return add(logarithm(a), LN_2).high;
    if (offset > 0) square = add(multiply(a, a), ONE);
    else square = multiply(subtract(a, ONE), add(a, ONE));
    return logarithm(add(a, root(square))).high;
}

NOINLINE double asinh(double x) {
    /* Near 0, adding 1 under the root would lose the bits that the logarithm lives on. */
    if (fabs(x) < TINY) return x;
    if (fabs(x) < 0x1p-12) return x - x * x * x * (1 / 6.0 - x * x * (3 / 40.0));
    return copysign(inverse_hyperbolic(fabs(x), 1), x);
}

NOINLINE double acosh(double x) { return x < 1 ? NAN : inverse_hyperbolic(x, -1); }

NOINLINE double atanh(double x) {
    if (fabs(x) < TINY) return x;
    if (!(fabs(x) < 1)) return fabs(x) == 1 ? x * INFINITY : NAN;
    return subtract(logarithm(add(ONE, single(x))), logarithm(subtract(ONE, single(x)))).high / 2;
}

NOINLINE double pow(double x, double y) {
    if (y == 0 || x == 1) return 1;
    if (isunordered(x, y)) return x + y;
    int whole = trunc(y) == y, odd = whole && trunc(y / 2) != y / 2;
    double size = fabs(x), result;
    if (size == 0 || size == INFINITY) result = (size == 0) == (y < 0) ? INFINITY : 0;
    else if (x < 0 && !whole) return NAN;
    else if (size == 1) result = 1;
    else if (y == 2) return x * x;
    else if (y == 0.5) return sqrt(x);
    else result = exp_product(y, logarithm(single(size)));
    return odd ? copysign(result, x) : result;
}

NOINLINE double cbrt(double x) {
    if (x == 0 || !isfinite(x)) return x;
    return copysign(exp_product(1, multiply(logarithm(single(fabs(x))), ONE_THIRD)), x);
}

NOINLINE double hypot(double x, double y) {
    if (isinf(x) || isinf(y)) return INFINITY;
    if (isunordered(x, y)) return x + y;
    int power;
    frexp(fmax(fabs(x), fabs(y)), &power);
    pair a = single(ldexp(x, -power)), b = single(ldexp(y, -power));
    return ldexp(root(add(multiply(a, a), multiply(b, b))).high, power);
}

/* Trigonometry */

/* The binary fraction 2 / pi, as far as the largest double needs it. */
static const uint16_t TWO_OVER_PI[] = {
    0xa2f9, 0x836e, 0x4e44, 0x1529, 0xfc27, 0x57d1, 0xf534, 0xddc0, 0xdb62, 0x9599, 0x3c43,
    0x9041, 0xfe51, 0x63ab, 0xdebb, 0xc561, 0xb724, 0x6e3a, 0x424d, 0xd2e0, 0x0649, 0x2eea,
    0x09d1, 0x921c, 0xfe1d, 0xeb1c, 0xb129, 0xa73e, 0xe882, 0x35f5, 0x2ebb, 0x4484, 0xe99c,
    0x7026, 0xb45f, 0x7e41, 0x3991, 0xd639, 0x8353, 0x39f4, 0x9c84, 0x5f8b, 0xbdf9, 0x283b,
    0x1ff8, 0x97ff, 0xde05, 0x980f, 0xef2f, 0x118b, 0x5a0a, 0x6d1f, 0x6d36, 0x7ecf, 0x27cb,
    0x09b7, 0x4f46, 0x3f66, 0x9e5f, 0xea2d, 0x7527, 0xbac7, 0xebe5, 0xf17b, 0x3d07, 0x39f7,
    0x8a52, 0x92ea, 0x6bfb, 0x5fb1, 0x1f8d, 0x5d08, 0x5603, 0x3046, 0xfc7b,
};

/* Three limbs as an integer, which a double holds exactly. */
static NOINLINE double from_limbs(const uint16_t *limbs) {
    return (double)((uint64_t)limbs[0] << 32 | (uint32_t)limbs[1] << 16 | limbs[2]);
}

/* Write a finite x >= 0 as *quadrant * pi / 2 + r, modulo 2 pi and with |r| <= pi / 4. */
static NOINLINE pair reduce_angle(double x, unsigned *quadrant) {
    *quadrant = 0;
    if (x <= M_PI_4) return single(x);

    /* The product of x and 2 / pi in limbs of 16 bits, highest first, with limb 0 the units. No
     * double is within 2^-62 of a multiple of pi / 2, so LIMBS leaves 80 good bits. */
    enum { LIMBS = 12, X_LIMBS = 5 };
    int exponent = EXPONENT(BITS_OF(x)) - BIAS - FRACTION + 64;
    uint64_t rest = (BITS_OF(x) & (HIDDEN - 1)) | HIDDEN;
    uint16_t limbs[LIMBS] = {0}, factor = (uint16_t)((unsigned)rest << (exponent & 15));
    rest >>= 16 - (exponent & 15);
    for (int i = 0; i < X_LIMBS; i++, factor = (uint16_t)rest, rest >>= 16) {
        uint32_t carry = 0;
        for (int k = LIMBS - 1; k >= 0; k--, carry >>= 16) {
            int index = (exponent >> 4) - 64 / 16 + i + k - 1;
            if (index >= 0) carry += (uint32_t)factor * TWO_OVER_PI[index];
            limbs[k] = (uint16_t)(carry += limbs[k]);
        }
    }

    int past_half = limbs[1] >> 15, first = 1;
    *quadrant = limbs[0] + past_half;
    for (int k = 1; past_half && k < LIMBS; k++) limbs[k] = ~limbs[k];
    while (!limbs[first] && first < LIMBS - 6) first++;
    pair turns = join(from_limbs(limbs + first), ldexp(from_limbs(limbs + first + 3), -48));
    pair r = multiply(scale(turns, -16 * (first + 2)), HALF_PI);
    return past_half ? negate(r) : r;
}

/* sin(quadrant * pi / 2 + r) */
static NOINLINE pair sine(pair r, unsigned quadrant) {
    pair z = negate(multiply(r, r));
    pair value = quadrant & 1 ? series(z, ONE_HALF, INVERSE_FACTORIALS + 1, 8, 2)
                              : multiply(r, series(z, ONE_SIXTH, INVERSE_FACTORIALS + 2, 8, 2));
    return quadrant & 2 ? negate(value) : value;
}

NOINLINE double sin(double x) {
    if (fabs(x) < TINY) return x;
    if (!isfinite(x)) return NAN;
    unsigned quadrant;
    pair r = reduce_angle(fabs(x), &quadrant);
    return sine(r, signbit(x) ? quadrant + 2 : quadrant).high;
}

NOINLINE double cos(double x) {
    if (!isfinite(x)) return NAN;
    unsigned quadrant;
    pair r = reduce_angle(fabs(x), &quadrant);
    return sine(r, quadrant + 1).high;
}

NOINLINE double tan(double x) {
    if (fabs(x) < TINY) return x;
    if (!isfinite(x)) return NAN;
    unsigned quadrant;
    pair r = reduce_angle(fabs(x), &quadrant);
    return divide(sine(r, signbit(x) ? quadrant + 2 : quadrant), sine(r, quadrant + 1)).high;
}

/* atan(k / 4), from k = 1. */
static const pair ARCTANGENTS[] = {
    {0x1.f5b75f92c80ddp-3, 0x1.8ab6e3cf7afbdp-57},
    {0x1.dac670561bb4fp-2, 0x1.a2b7f222f65e2p-56},
    {0x1.4978fa3269ee1p-1, 0x1.2419a87f2a458p-56},
    {0x1.921fb54442d18p-1, 0x1.1a62633145c07p-55},
};

/* The angle of the point (x, y), where y is not negative and the larger is of moderate size. */
static NOINLINE double angle(pair y, pair x) {
    int behind = x.high < 0;
    if (behind) x = negate(x);
    int steep = y.high > x.high;
    pair t = steep ? divide(x, y) : divide(y, x);
    int k = (int)(4 * t.high + 0.5);
    if (k) {
        pair near = single(k / 4.0);
        t = divide(subtract(t, near), add(ONE, multiply(t, near)));
    }
    pair result = odd_series(t, negate(multiply(t, t)));
    if (k) result = add(result, ARCTANGENTS[k - 1]);
    if (steep) result = subtract(HALF_PI, result);
    if (behind) result = subtract(scale(HALF_PI, 1), result);
    return result.high;
}

NOINLINE double atan2(double y, double x) {
    if (isunordered(x, y)) return x + y;
    if (isinf(x) || isinf(y)) x = copysign(isinf(x) != 0, x), y = copysign(isinf(y) != 0, y);
    if (y == 0) return copysign(signbit(x) ? M_PI : 0, y);
    if (x > 0 && fabs(y / x) < TINY * TINY) return y / x;
    int power;
    frexp(fmax(fabs(x), fabs(y)), &power);
    return copysign(angle(single(ldexp(fabs(y), -power)), single(ldexp(x, -power))), y);
}

NOINLINE double atan(double x) { return atan2(x, 1); }

/* sqrt(1 - x * x) */
static NOINLINE pair other_leg(double x) {
    return root(multiply(subtract(ONE, single(x)), add(ONE, single(x))));
}

NOINLINE double asin(double x) {
    if (fabs(x) < TINY) return x;
    return fabs(x) <= 1 ? copysign(angle(single(fabs(x)), other_leg(x)), x) : NAN;
}

NOINLINE double acos(double x) { return fabs(x) <= 1 ? angle(other_leg(x), single(x)) : NAN; }

#define UNARY(name) \
    float name##f(float x) { return (float)name(x); }
#define BINARY(name) \
    float name##f(float x, float y) { return (float)name(x, y); }

UNARY(exp) UNARY(exp2) UNARY(exp10) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) BINARY(atan2)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
UNARY(cbrt) BINARY(pow) BINARY(hypot)
