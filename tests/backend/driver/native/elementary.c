/* The elementary functions against the host's long double ones. Prints each one's worst error. */
#include "host.h"

#include <float.h>

#define LIMIT 0.85

static double argument(void) {
    static const double corners[] = {0, 1, 2, 0.5, 3, 10, INFINITY, NAN, DBL_MAX, DBL_MIN,
                                     DBL_TRUE_MIN, 709.78, 710.4, 745.1, 1074, 1024,
                                     /* The double nearest to a multiple of pi / 2. */
                                     0x1.6ac5b262ca1ffp+849};
    double unit = (random_bits() >> 11) * 0x1p-53, sign = below(3) ? 1 : -1;
    switch (below(9)) {
    case 0: return sign * corners[below(sizeof corners / sizeof *corners)];
    case 1: return sign * (1 + ldexp(unit - 0.5, -below(53)));
    case 2: return sign * ldexp(unit, -below(60));
    case 3: return sign * unit * 750;
    case 4: return sign * below(1000) * M_PI_2;
    case 5: return sign * unit * 4;
    case 6: return sign * below(40);
    default: return random_double();
    }
}

/* In units in the last place of a type with that many bits and that least exponent. */
static double error(long double ours, long double exact, long double rounded, int bits, int least) {
    if (!isfinite(ours) || !isfinite(rounded) || exact == 0)
        return SAME((double)ours, (double)rounded) ? 0 : INFINITY;
    if (!signbit(ours) != !signbit(exact)) return INFINITY;
    int power;
    frexpl(exact, &power);
    return ldexpl(fabsl(ours - exact), bits - (power < least ? least : power));
}

#define MEASURE(name, ...) \
    do { \
        double worst = 0; \
        for (long i = 0; i < rounds; i++) { \
            double x = argument(), y = argument(); \
            /* Large powers that stay in range magnify the error of the logarithm most. */ \
            if (#name[0] == 'p' && below(2)) y = (below(14000) - 7000) / 10.0 / log(fabs(x)); \
            long double exact = name##l(__VA_ARGS__); \
            double ulps = error(OURS(name)(__VA_ARGS__), exact, (double)exact, 53, DBL_MIN_EXP); \
            CHECK(ulps < LIMIT, #name "(%a, %a): %g", x, y, ulps); \
            worst = fmax(worst, ulps); \
            x = (float)x, y = (float)y, exact = name##l(__VA_ARGS__); \
            ulps = error(OURS(name##f)(__VA_ARGS__), exact, (float)exact, 24, FLT_MIN_EXP); \
            CHECK(ulps < 0.501, #name "f(%a, %a): %g", x, y, ulps); \
        } \
        printf("%s %.3f\n", #name, worst); \
    } while (0)

static void run(long rounds) {
    MEASURE(exp, x); MEASURE(exp2, x); MEASURE(exp10, x); MEASURE(expm1, x);
    MEASURE(log, x); MEASURE(log2, x); MEASURE(log10, x); MEASURE(log1p, x);
    MEASURE(pow, x, y); MEASURE(cbrt, x); MEASURE(hypot, x, y);
    MEASURE(sin, x); MEASURE(cos, x); MEASURE(tan, x);
    MEASURE(asin, x); MEASURE(acos, x); MEASURE(atan, x); MEASURE(atan2, x, y);
    MEASURE(sinh, x); MEASURE(cosh, x); MEASURE(tanh, x);
    MEASURE(asinh, x); MEASURE(acosh, x); MEASURE(atanh, x);

    for (int base = 2; base < 1000; base++) {
        CHECK(OURS(cbrt)(base * base * base) == base, "%d", base);
        CHECK(OURS(log2)(ldexp(1, -base)) == -base, "%d", base);
        CHECK(OURS(exp2)(base) == ldexp(1, base), "%d", base);
        double power = 1;
        for (int n = 0; power < 0x1p53; n++, power *= base) {
            CHECK(OURS(pow)(base, n) == power, "%d, %d", base, n);
            if (base == 10) CHECK(OURS(log10)(power) == n, "%d", n);
        }
    }
}
