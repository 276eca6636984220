/* libatomic's routines. Each update is a loop round a compare-and-exchange, which the compiler does
 * by the target's sequence if there is one, and else by the routine here, in a critical section.
 * Clang reserves the routines' names, so they are given as labels. */
#include <string.h>

#include "runtime.h"

#define NAMED(result, name, label, ...) \
    result name(__VA_ARGS__) __asm__(label); \
    result name(__VA_ARGS__)

#define EXCHANGE(at, expected, value) \
    __atomic_compare_exchange_n(at, expected, value, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

INLINE size_t enter(int order) {
    if (order != __ATOMIC_RELAXED) __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return __isaforge_atomic_enter();
}

INLINE void leave(size_t state, int order) {
    __isaforge_atomic_leave(state);
    if (order != __ATOMIC_RELAXED) __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

#define UPDATE(size, type, name, result) \
    NAMED(type, name##_##size, "__atomic_" #name "_" #size, volatile type *at, type x, int order) { \
        type old = *at; \
        while (!EXCHANGE(at, &old, (type)(result))) {} \
        return old; \
    }

#define SIZED(size, type, signed_type) \
    NAMED(type, load_##size, "__atomic_load_" #size, const volatile type *at, int order) { \
        size_t state = enter(order); \
        type value = *at; \
        leave(state, order); \
        return value; \
    } \
    NAMED(void, store_##size, "__atomic_store_" #size, volatile type *at, type value, int order) { \
        size_t state = enter(order); \
        *at = value; \
        leave(state, order); \
    } \
    NAMED(_Bool, compare_exchange_##size, "__atomic_compare_exchange_" #size, volatile type *at, \
          type *expected, type value, int order, int on_failure) { \
        size_t state = enter(order | on_failure); \
        type old = *at; \
        _Bool equal = old == *expected; \
        if (equal) *at = value; \
        else *expected = old; \
        leave(state, order | on_failure); \
        return equal; \
    } \
    UPDATE(size, type, exchange, x) \
    UPDATE(size, type, fetch_add, old + x) \
    UPDATE(size, type, fetch_sub, old - x) \
    UPDATE(size, type, fetch_and, old & x) \
    UPDATE(size, type, fetch_nand, ~(old & x)) \
    UPDATE(size, type, fetch_or, old | x) \
    UPDATE(size, type, fetch_xor, old ^ x) \
    UPDATE(size, type, fetch_umax, old > x ? old : x) \
    UPDATE(size, type, fetch_umin, old < x ? old : x) \
    UPDATE(size, type, fetch_max, (signed_type)old > (signed_type)x ? old : x) \
    UPDATE(size, type, fetch_min, (signed_type)old < (signed_type)x ? old : x)

/* Floats come and go as their bits. */
#define AS(type, value) __builtin_bit_cast(type, value)
#define FLOATING(size, type, real, suffix) \
    UPDATE(size, type, fetch_fadd, AS(type, AS(real, old) + AS(real, x))) \
    UPDATE(size, type, fetch_fsub, AS(type, AS(real, old) - AS(real, x))) \
    UPDATE(size, type, fetch_fmax, AS(type, __builtin_fmax##suffix(AS(real, old), AS(real, x)))) \
    UPDATE(size, type, fetch_fmin, AS(type, __builtin_fmin##suffix(AS(real, old), AS(real, x))))

/* For a machine that can exchange only whole words. */
#define IN_WORD(size, type) \
    _Bool __isaforge_exchange_in_word_##size(type *at, type *expected, type value, int order, \
                                             int on_failure) { \
        size_t offset = (uintptr_t)at % sizeof(word); \
        volatile word *whole = (volatile word *)((char *)at - offset); \
        unsigned shift = 8 * BYTE_AT(offset / size, sizeof(word) / size) * size; \
        word old = *whole; \
        for (;;) { \
            type part = (type)(old >> shift); \
            if (part != *expected) { \
                __atomic_thread_fence(__ATOMIC_SEQ_CST); \
                *expected = part; \
                return 0; \
            } \
            if (EXCHANGE(whole, &old, old ^ (word)(type)(part ^ value) << shift)) return 1; \
        } \
    }

/* An atomic object is aligned to its size, even where the plain type is not. */
#define ALIGNED(size, type) typedef type __attribute__((aligned(size), may_alias)) u##size;
ALIGNED(1, uint8_t)
ALIGNED(2, uint16_t)
ALIGNED(4, uint32_t)
ALIGNED(8, uint64_t)

SIZED(1, u1, int8_t)
SIZED(2, u2, int16_t)
SIZED(4, u4, int32_t)
SIZED(8, u8, int64_t)
FLOATING(4, u4, float, f)
#if __SIZEOF_DOUBLE__ == 8
FLOATING(8, u8, double, )
#endif
IN_WORD(1, u1)
#if WORD_BITS > 16
IN_WORD(2, u2)
#endif
#if WORD_BITS > 32
IN_WORD(4, u4)
ALIGNED(16, unsigned __int128)
SIZED(16, u16, __int128)
#endif

/* Objects of any size. Those that the sized routines could also reach go the same way as there. */
#define BY_SIZE(CASE) \
    if (!((uintptr_t)at & (size - 1))) switch (size) { CASE(1) CASE(2) CASE(4) CASE(8) }
#define GET(size, from) ({ u##size got; __builtin_memcpy(&got, from, size); got; })
#define PUT(size, to, value) ({ u##size put = value; __builtin_memcpy(to, &put, size); })

NAMED(void, load_any, "__atomic_load", size_t size, void *at, void *result, int order) {
#define LOAD(n) case n: PUT(n, result, __atomic_load_n((u##n *)at, __ATOMIC_SEQ_CST)); return;
    BY_SIZE(LOAD)
    size_t state = enter(order);
    memcpy(result, at, size);
    leave(state, order);
}

NAMED(void, store_any, "__atomic_store", size_t size, void *at, void *value, int order) {
#define STORE(n) case n: __atomic_store_n((u##n *)at, GET(n, value), __ATOMIC_SEQ_CST); return;
    BY_SIZE(STORE)
    size_t state = enter(order);
    memcpy(at, value, size);
    leave(state, order);
}

NAMED(void, exchange_any, "__atomic_exchange", size_t size, void *at, void *value, void *result,
      int order) {
#define SWAP(n) \
    case n: PUT(n, result, __atomic_exchange_n((u##n *)at, GET(n, value), __ATOMIC_SEQ_CST)); return;
    BY_SIZE(SWAP)
    size_t state = enter(order);
    for (size_t i = 0; i < size; i++) { /* `result` may be `value` */
        char old = ((char *)at)[i];
        ((char *)at)[i] = ((char *)value)[i];
        ((char *)result)[i] = old;
    }
    leave(state, order);
}

NAMED(_Bool, compare_exchange_any, "__atomic_compare_exchange", size_t size, void *at,
      void *expected, void *value, int order, int on_failure) {
#define COMPARE(n) \
    case n: { \
        u##n old = GET(n, expected); \
        if (EXCHANGE((u##n *)at, &old, GET(n, value))) return 1; \
        PUT(n, expected, old); \
        return 0; \
    }
    BY_SIZE(COMPARE)
    size_t state = enter(order | on_failure);
    _Bool equal = !memcmp(at, expected, size);
    memcpy(equal ? at : expected, equal ? value : at, size);
    leave(state, order | on_failure);
    return equal;
}

/* For IR from elsewhere. In C this name is a macro, which describes the target. */
NAMED(_Bool, is_lock_free, "__atomic_is_lock_free", size_t size, const volatile void *at) {
    return __atomic_is_lock_free(size, at);
}
