/* Arithmetic, comparisons and conversions of float and double, bit for bit. */
#include "show.h"

#include <math.h>

static const volatile double corners[] = {
    0.0, -0.0, 1.0, -2.5, 0.1, 3e9, 1e-40, 4.9e-324, 1.7e308, -123456.789, INFINITY, NAN,
};
static const volatile int64_t integers[] = {0, -1, 200, 16777217, -0x7fffffff, 0x7fffffffffffff01};

#define FORMAT(T, U, f) \
    static NOINLINE void mix_##T(T x) { mix(x != x ? 1 : (union { T real; U bits; }){x}.bits); } \
    static NOINLINE void arithmetic_##T(T a, T b) { \
        mix_##T(a + b), mix_##T(a - b), mix_##T(a * b), mix_##T(a / b), mix_##T(-a); \
        if (b == b) mix_##T(__builtin_copysign##f(a, b)); \
        if (a != b) mix_##T(__builtin_fmin##f(a, b)), mix_##T(__builtin_fmax##f(a, b)); \
    } \
    static NOINLINE void compare_##T(T a, T b) { \
        mix((a < b) + 2 * (a <= b) + 4 * (a > b) + 8 * (a >= b) + 16 * (a == b) + 32 * (a != b)); \
        mix(__builtin_isunordered(a, b) + 2 * __builtin_islessgreater(a, b) + 4 * !(a < b)); \
        mix_##T(a < b ? a : b); \
        if (a > 0 && !(b >= 1)) mix(3); \
    } \
    static NOINLINE void classify_##T(T a) { \
        mix(!!isnan(a) + 2 * !!isinf(a) + 4 * !!isfinite(a) + 8 * !!isnormal(a)); \
        mix_##T(__builtin_fabs##f(a)), mix_##T(__builtin_sqrt##f(__builtin_fabs##f(a))); \
        mix_##T(__builtin_floor##f(a)), mix_##T(__builtin_fma##f(a, 0.1f, -1)); \
        if (a > -100 && a < 100) mix((int8_t)a), mix((int16_t)a); \
        if (a > -2e9 && a < 2e9) mix((int32_t)a); \
        if (a > -1 && a < 4e9) mix((uint32_t)a), mix((uint64_t)(a * 4e9f)); \
        if (a > -4e9 && a < 4e9) mix((int64_t)(a * 1e9f)); \
    } \
    static NOINLINE void convert_##T(int64_t n) { \
        mix_##T(n), mix_##T((uint64_t)n), mix_##T((int32_t)n), mix_##T((uint32_t)n); \
        mix_##T((int16_t)n), mix_##T((uint16_t)n), mix_##T((int8_t)n), mix_##T(n > 5); \
    } \
    static void all_##T(void) { \
        EACH(i, corners) EACH(j, corners) arithmetic_##T(corners[i], corners[j]); \
        report("arithmetic " #T); \
        EACH(i, corners) EACH(j, corners) compare_##T(corners[i], corners[j]); \
        report("compare " #T); \
        EACH(i, corners) classify_##T(corners[i]); \
        report("classify " #T); \
        EACH(i, integers) convert_##T(integers[i]); \
        report("convert " #T); \
    }

FORMAT(float, uint32_t, f)
FORMAT(double, uint64_t, )

int main(void) {
    all_float(), all_double();
    EACH(i, corners) mix_double(HIDE((float)corners[i]));
    report("widen");
    return 0;
}
