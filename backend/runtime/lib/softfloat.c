/* IEEE 754 arithmetic in integer code, under libgcc's names.
 *
 * Results are rounded to nearest, ties to even, with subnormals. There are no flags or other
 * rounding modes, and an operation on a NaN gives some quiet NaN.
 */
#include "float_format.h"

#define MODE hf
#include "float_rounding.h"
#undef MODE

#define MODE sf
#include "float_rounding.h"
#include "softfloat_mode.h"
#undef MODE

#define MODE df
#include "float_rounding.h"
#include "softfloat_mode.h"
#undef MODE

#if HAVE_BINARY128
#define MODE tf
#include "float_rounding.h"
#include "softfloat_mode.h"
#undef MODE
#endif

#define BIAS_OF(mode) ((1 << ((int)sizeof(bits_##mode) * 8 - fraction_##mode - 2)) - 1)

/* From the format MODE to the format `to`. `wide` is the wider of the two. */
#define CONVERT(name, to, wide) \
    static NOINLINE bits_##to F(to_##to)(U a) { \
        enum { LEFT = fraction_##to + GUARD - FRACTION }; \
        const bits_##to sign = (bits_##to)1 << (sizeof sign * 8 - 1); \
        const bits_##to hidden = (bits_##to)1 << fraction_##to; \
        int negative = a >= SIGN, exponent; \
        a = MAGNITUDE(a); \
        if (!a || a >= INF) \
            return (negative ? sign : 0) | (a ? sign - hidden : 0) | (a > INF ? hidden >> 1 : 0); \
        bits_##wide all = F(unpack)(a, &exponent); \
        all <<= LEFT > 0 ? LEFT : 0; \
        bits_##wide lost = ((bits_##wide)1 << (LEFT < 0 ? -LEFT : 0)) - 1; \
        all = all >> (LEFT < 0 ? -LEFT : 0) | ((all & lost) != 0); \
        return pack_##to(negative, exponent - BIAS + BIAS_OF(to), (bits_##to)all); \
    } \
    real_##to name(REAL a) { \
        return (union { real_##to real; bits_##to bits; }){.bits = F(to_##to)(BITS_OF(a))}.real; \
    }

/* Halves travel as 16-bit integers. */
#define MODE hf
CONVERT(__extendhfsf2, sf, sf)
CONVERT(__extendhfdf2, df, df)
#undef MODE

#define MODE sf
CONVERT(__truncsfhf2, hf, sf)
CONVERT(__extendsfdf2, df, df)
#undef MODE

#define MODE df
CONVERT(__truncdfhf2, hf, df)
CONVERT(__truncdfsf2, sf, df)
#undef MODE

#if HAVE_BINARY128
#define MODE hf
CONVERT(__extendhftf2, tf, tf)
#undef MODE

#define MODE sf
CONVERT(__extendsftf2, tf, tf)
#undef MODE

#define MODE df
CONVERT(__extenddftf2, tf, tf)
#undef MODE

#define MODE tf
CONVERT(__trunctfhf2, hf, tf)
CONVERT(__trunctfsf2, sf, tf)
CONVERT(__trunctfdf2, df, tf)
#undef MODE
#endif
