/* Soft float and the exact functions of math.h, bit for bit against the host. */
#include "host.h"

#include <complex.h>

#define EXPECT(ours, theirs) \
    CHECK(SAME(ours, theirs), "%La, %La, %llx", (long double)a, (long double)b, (long long)n)

#define CONVERSIONS(m, T, mode, S, U) \
    do { \
        T limit = (U)1 << (sizeof(U) * 8 - 1); \
        S most = (U)-1 >> 1; \
        EXPECT(TYPED(__float##mode##m, T, S)(n), (T)(S)n); \
        EXPECT(TYPED(__floatun##mode##m, T, U)(n), (T)(U)n); \
        EXPECT(TYPED(__fix##m##mode, S, T)(a), \
               a != a ? 0 : a >= limit ? most : a <= -limit ? -most - 1 : (S)a); \
        EXPECT(TYPED(__fixuns##m##mode, U, T)(a), a / 2 >= limit ? (U)-1 : a > 0 ? (U)a : 0); \
    } while (0)

#ifdef __SIZEOF_INT128__
typedef unsigned __int128 widest;
#define WIDEST_CONVERSIONS(m, T) CONVERSIONS(m, T, ti, __int128, unsigned __int128)
#else
typedef uint64_t widest;
#define WIDEST_CONVERSIONS(m, T)
#endif

#define UNARY(f, T, s, host) EXPECT(TYPED(f##s, T, T)(a), f##host(a))
#define BINARY(f, T, s, host) EXPECT(TYPED(f##s, T, T, T)(a, b), f##host(a, b))
#define COMPARISON(name, m, T, is) EXPECT(TYPED(__##name##m##2, our_int, T, T)(a, b) is 0, a is b)

/* `s` ends our names for the type, and `host` the host's. */
#define FORMAT(m, T, s, host, random) \
    static void check_##m(widest n) { \
        T a = random(), b = random(), c = random(), ours, theirs; \
        if (!below(8)) b = below(2) ? -a : nextafter##host(a, b); \
        if (!below(4)) c = -a * b; \
        EXPECT(TYPED(__add##m##3, T, T, T)(a, b), a + b); \
        EXPECT(TYPED(__sub##m##3, T, T, T)(a, b), a - b); \
        EXPECT(TYPED(__mul##m##3, T, T, T)(a, b), a * b); \
        EXPECT(TYPED(__div##m##3, T, T, T)(a, b), a / b); \
        EXPECT(TYPED(__neg##m##2, T, T)(a), -a); \
        COMPARISON(eq, m, T, ==); COMPARISON(ne, m, T, !=); COMPARISON(lt, m, T, <); \
        COMPARISON(le, m, T, <=); COMPARISON(gt, m, T, >); COMPARISON(ge, m, T, >=); \
        EXPECT((int)TYPED(__unord##m##2, our_int, T, T)(a, b), isunordered(a, b)); \
        EXPECT(TYPED(__powi##m##2, T, T, int)(a, -5), 1 / (a * ((a * a) * (a * a)))); \
        CONVERSIONS(m, T, si, int32_t, uint32_t); \
        CONVERSIONS(m, T, di, int64_t, uint64_t); \
        WIDEST_CONVERSIONS(m, T); \
        UNARY(fabs, T, s, host); UNARY(floor, T, s, host); UNARY(ceil, T, s, host); \
        UNARY(trunc, T, s, host); UNARY(round, T, s, host); UNARY(rint, T, s, host); \
        UNARY(nearbyint, T, s, host); UNARY(sqrt, T, s, host); UNARY(logb, T, s, host); \
        BINARY(copysign, T, s, host); BINARY(nextafter, T, s, host); BINARY(fdim, T, s, host); \
        if (!below(16)) { \
            BINARY(fmod, T, s, host); \
            /* glibc's remainder can give a zero the wrong sign. */ \
            EXPECT(TYPED(remainder##s, T, T, T)(a, b), remainder##host(a, b) ?: a * 0); \
        } \
        if (a == a && b == b && (a || b)) { BINARY(fmin, T, s, host); BINARY(fmax, T, s, host); } \
        EXPECT(TYPED(fmin##s, T, T, T)(NAN, a), a); \
        EXPECT(TYPED(fma##s, T, T, T, T)(a, b, c), fma##host(a, b, c)); \
        our_int power = below(2) ? (our_int)n : below(300) - 150; \
        int other; \
        EXPECT(TYPED(ldexp##s, T, T, int)(a, power), ldexp##host(a, power)); \
        EXPECT(TYPED(frexp##s, T, T, our_int *)(a, &power), frexp##host(a, &other)); \
        EXPECT((int)power, other); \
        EXPECT(TYPED(modf##s, T, T, T *)(a, &ours), modf##host(a, &theirs)); \
        EXPECT(ours, theirs); \
        if (fabs##host(a) < 2e9) { \
            EXPECT(TYPED(lround##s, long, T)(a), lround##host(a)); \
            EXPECT(TYPED(lrint##s, long, T)(a), lrint##host(a)); \
        } \
    }

#define CHANGE(name, From, To, value) \
    do { \
        From a = value, b = 0; \
        EXPECT(TYPED(name, To, From)(a), (To)a); \
    } while (0)

#define HALVES(m, T, random) \
    do { \
        union { uint16_t bits; _Float16 value; } half = {n}; \
        T a = below(2) ? random() : random() / 65536, b = half.value; \
        EXPECT(TYPED(__extendhf##m##2, T, uint16_t)(half.bits), b); \
        half.bits = TYPED(__trunc##m##hf2, uint16_t, T)(a); \
        EXPECT(half.value, (_Float16)a); \
    } while (0)

FORMAT(sf, float, f, f, random_float)
FORMAT(df, double, , , random_double)
#if HAVE_QUAD
FORMAT(tf, quad, l, f128, random_quad)
#endif

static double corner(void) {
    static const double values[] = {0, -0.0, 1, -2.5, INFINITY, -INFINITY, NAN};
    return values[below(7)];
}

/* Zero, finite, infinite or not a number, which is all that C fixes for complex results. */
static int kind(double complex z) {
    return isinf(creal(z)) || isinf(cimag(z)) ? 2 : z != z ? 3 : z != 0;
}

static void check_complex(void) {
    double a = random_double(), b = random_double(), c = random_double(), d = random_double();
    int n = 0;
    if (!below(2)) a = corner(), b = corner(), c = corner(), d = corner();
    double complex x = CMPLX(a, b), y = CMPLX(c, d);
    double complex product =
        TYPED(__muldc3, double complex, double, double, double, double)(a, b, c, d);
    if (isfinite(a * c - b * d + a * d + b * c))
        EXPECT(product, CMPLX(a * c - b * d, a * d + b * c));
    if (kind(x) != 1 || kind(y) != 1) EXPECT(kind(product), kind(x * y));
    float complex narrow = TYPED(__mulsc3, float complex, float, float, float, float)(1, 2, 3, 4);
    EXPECT(narrow, CMPLXF(-5, 10));

    double complex ours =
        TYPED(__divdc3, double complex, double, double, double, double)(a, b, c, d);
    long double complex exact = (long double complex)x / (long double complex)y;
    if (kind(x) != 1 || kind(y) != 1) EXPECT(kind(ours), kind(exact));
    else if (cabsl(exact) > 1e-300 && cabsl(exact) < 1e300)
        EXPECT(cabsl(ours - exact) < 1e-15 * cabsl(exact), 1);
}

static void run(long rounds) {
    while (rounds--) {
        widest n = random_pattern();
        if (below(2)) n = n << 32 << 32 | random_pattern();
        check_sf(n), check_df(n);
#ifndef WORD_16 /* Its complex results are not returned as the host's are. */
        check_complex();
#endif
        CHANGE(__extendsfdf2, float, double, random_float());
        CHANGE(__truncdfsf2, double, float, random_double());
        HALVES(sf, float, random_float);
        HALVES(df, double, random_double);
#if HAVE_QUAD
        if (rounds % 4) continue;
        check_tf(n);
        CHANGE(__extendsftf2, float, quad, random_float());
        CHANGE(__extenddftf2, double, quad, random_double());
        CHANGE(__trunctfsf2, quad, float, random_quad());
        CHANGE(__trunctfdf2, quad, double, random_quad() * (below(2) ? 1 : 0x1p-1020));
        HALVES(tf, quad, random_quad);
#endif
    }
}
