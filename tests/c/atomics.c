/* Every atomic operation at every size, and objects too large for any instruction. */
#include <stdatomic.h>

#include "show.h"

#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Watomic-alignment"

#define SIZE(type) \
    static NOINLINE void with_##type(void) { \
        static _Alignas(8) type cells[4]; \
        type *at = cells + HIDE(1), expected = 3, x = HIDE((type)0x89abcdef01234597); \
        __atomic_store_n(at, x, __ATOMIC_RELEASE); \
        mix(__atomic_load_n(at, __ATOMIC_ACQUIRE)); \
        mix(__atomic_fetch_add(at, x, __ATOMIC_RELAXED)); \
        mix(__atomic_sub_fetch(at, 77, __ATOMIC_SEQ_CST)); \
        mix(__atomic_fetch_nand(at, x, __ATOMIC_ACQ_REL)); \
        mix(__atomic_fetch_or(at, 0x41, __ATOMIC_ACQUIRE)); \
        mix(__atomic_and_fetch(at, ~2, __ATOMIC_RELEASE)); \
        mix(__sync_fetch_and_xor(at, x)); \
        mix(__atomic_compare_exchange_n(at, &expected, 5, 0, __ATOMIC_RELEASE, __ATOMIC_RELAXED)); \
        mix(expected); \
        mix(__sync_bool_compare_and_swap(at, expected, x)); \
        mix(__atomic_exchange_n(at, 9, __ATOMIC_SEQ_CST)); \
        EACH(i, cells) mix(cells[i]); \
        printf("%s %lu\n", #type, (unsigned long)digest); \
    }
SIZE(uint8_t)
SIZE(int16_t)
SIZE(uint32_t)
SIZE(int64_t)

static _Atomic int16_t small = 1;
static _Atomic int64_t large = 2;
static _Atomic float real = 1.5f;
static atomic_flag lock = ATOMIC_FLAG_INIT;
typedef struct { uint8_t bytes[20]; } record;
static _Atomic record shared;

int main(void) {
    with_uint8_t(), with_int16_t(), with_uint32_t(), with_int64_t();
    small += 2, small *= 5, large -= 9, large <<= 33, real += 2.25f;
    printf("%d %lld %d\n", small, (long long)large, (int)(real * 4));
    int first = atomic_flag_test_and_set(&lock), second = atomic_flag_test_and_set(&lock);
    atomic_thread_fence(memory_order_seq_cst);
    atomic_signal_fence(memory_order_seq_cst);
    record one = {{1, [19] = 2}}, two = {{3, [19] = 4}}, seen = two;
    shared = one;
    int failed = atomic_compare_exchange_strong(&shared, &seen, two);
    int done = atomic_compare_exchange_strong(&shared, &seen, two);
    record old = atomic_exchange(&shared, one), last = shared;
    printf("%d %d %d %d %d %d\n", first, second, failed, done, old.bytes[19], last.bytes[19]);
}
