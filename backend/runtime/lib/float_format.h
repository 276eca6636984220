/* The constants of one IEEE 754 binary format, for code that is included once for each.
 *
 * The including file sets MODE to hf, sf, df or tf. Every name here follows MODE where it is used.
 */
#ifndef ISAFORGE_FLOAT_FORMAT_H
#define ISAFORGE_FLOAT_FORMAT_H

#include <float.h>

#include "runtime.h"

typedef uint16_t real_hf, bits_hf;
typedef float real_sf;
typedef uint32_t bits_sf;
typedef double real_df;
typedef uint64_t bits_df;

enum { fraction_hf = 10, fraction_sf = 23, fraction_df = 52, fraction_tf = 112 };

_Static_assert(DBL_MANT_DIG == 53, "double must be binary64");

#define HAVE_BINARY128 (LDBL_MANT_DIG == 113)
#if HAVE_BINARY128
typedef long double real_tf;
#ifdef __SIZEOF_INT128__
typedef unsigned __int128 bits_tf;
#else
typedef unsigned _BitInt(128) bits_tf;
#endif
#endif

#define OF(name, mode) JOIN(name, _, mode)
#define F(name) OF(name, MODE)

#define REAL F(real)
#define U F(bits)
#define WIDTH ((int)sizeof(U) * 8)
#define FRACTION F(fraction)
#define MAX_EXPONENT ((1 << (WIDTH - FRACTION - 1)) - 1)
#define BIAS (MAX_EXPONENT >> 1)
#define SIGN ((U)((U)1 << (WIDTH - 1)))
#define HIDDEN ((U)((U)1 << FRACTION))
#define INF ((U)(SIGN - HIDDEN))
#define QUIET_NAN ((U)(INF | HIDDEN >> 1))

#define MAGNITUDE(x) ((U)((x) & (SIGN - 1)))
#define EXPONENT(x) ((int)((x) >> FRACTION) & MAX_EXPONENT)
#define BITS_OF(x) (((union { REAL real; U bits; }){.real = (x)}).bits)
#define REAL_OF(x) (((union { REAL real; U bits; }){.bits = (x)}).real)

#endif
