/* For a few types, clang's own `va_arg` does not read what clang's calls pass. */
#include_next <stdarg.h>

#ifdef va_arg
#undef va_arg

#define __ISAFORGE_VECTOR 19
#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define __ISAFORGE_MISREAD(type) \
    (__builtin_classify_type(*(__typeof__(type) *)0) == __ISAFORGE_VECTOR && \
     (sizeof(void *) == 8 ? sizeof(type) > 16 : sizeof(type) == 2))
#elif __SIZEOF_POINTER__ == 8 && __BITINT_MAXWIDTH__ >= 128
#define __ISAFORGE_MISREAD(type) \
    (__builtin_types_compatible_p(type, _BitInt(128)) || \
     __builtin_types_compatible_p(type, unsigned _BitInt(128)))
#else
#define __ISAFORGE_MISREAD(type) 0
#endif

#ifdef __hexagon__
/* A small aggregate is passed as a `long long`, and so with that alignment. */
#define __ISAFORGE_READ(list, type) \
    __builtin_choose_expr(sizeof(type) > 4 && sizeof(type) <= 8 && __alignof__(type) < 8, \
        (__extension__(union { long long __bits; __typeof__(type) __value; }){ \
            __builtin_va_arg(list, long long)}).__value, \
        __builtin_va_arg(list, type))
#else
#define __ISAFORGE_READ(list, type) __builtin_va_arg(list, type)
#endif

#define va_arg(list, type) \
    ((void)(__extension__ sizeof(struct { \
        _Static_assert(!__ISAFORGE_MISREAD(type), \
            "clang cannot pass this type as a variable argument; pass a pointer to it"); \
        char __unused; \
    })), __ISAFORGE_READ(list, type))

#endif
