/* The functions of math.h that are exact or correctly rounded, and complex arithmetic. */
#include <math.h>

#include "float_format.h"

#pragma STDC FP_CONTRACT OFF

enum direction { TOWARD_ZERO, DOWNWARD, UPWARD, TIES_AWAY, TIES_EVEN };

#define MODE sf
#define SUFFIX f
#define COMPLEX_MODE sc
#include "float_rounding.h"
#include "math_mode.h"

#define MODE df
#define SUFFIX
#define COMPLEX_MODE dc
#include "float_rounding.h"
#include "math_mode.h"

#if HAVE_BINARY128
#define MODE tf
#define COMPLEX_MODE tc
#elif LDBL_MANT_DIG == DBL_MANT_DIG
typedef long double real_long;
typedef bits_df bits_long;
enum { fraction_long = fraction_df };
#define MODE long
#endif

#ifdef MODE
#define SUFFIX l
#include "float_rounding.h"
#include "math_mode.h"
#endif
