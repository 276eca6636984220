/* The integer routines against the host's operators. */
#include "host.h"

#define INTEGER_MODE(mode, U, S) \
    static void check_##mode(U a, U b) { \
        enum { BITS = sizeof(U) * 8 }; \
        int count = b % BITS, leading = 0, trailing = 0, ones = 0; \
        U swapped = 0; \
        for (int i = 0; i < BITS; i++) { \
            leading += !(a >> i), trailing += !(U)((a + 0u) << i), ones += a >> i & 1; \
            swapped |= (U)(a >> i & 1) << (i ^ (BITS - 8)); \
        } \
        EXPECT(TYPED(__mul##mode##3, U, U, U)(a, b), (U)((a + 0u) * b)); \
        EXPECT(TYPED(__udiv##mode##3, U, U, U)(a, b), (U)(b ? a / b : (U)-1)); \
        EXPECT(TYPED(__umod##mode##3, U, U, U)(a, b), (U)(b ? a % b : a)); \
        if (b) { \
            EXPECT(TYPED(__div##mode##3, S, S, S)(a, b), (S)((S)b == -1 ? (S)-a : (S)a / (S)b)); \
            EXPECT(TYPED(__mod##mode##3, S, S, S)(a, b), (S)((S)b == -1 ? 0 : (S)a % (S)b)); \
        } \
        EXPECT(TYPED(__ashl##mode##3, U, U, int)(a, count), (U)(a << count)); \
        EXPECT(TYPED(__lshr##mode##3, U, U, int)(a, count), (U)(a >> count)); \
        EXPECT(TYPED(__ashr##mode##3, S, S, int)(a, count), (S)a >> count); \
        EXPECT(TYPED(__clz##mode##2, our_int, U)(a), leading); \
        EXPECT(TYPED(__ctz##mode##2, our_int, U)(a), trailing); \
        EXPECT(TYPED(__popcount##mode##2, our_int, U)(a), ones); \
        EXPECT(TYPED(__bswap##mode##2, U, U)(a), swapped); \
    }

#define EXPECT(ours, theirs) CHECK(ours == theirs, "%llx, %llx", (long long)a, (long long)b)

INTEGER_MODE(hi, uint16_t, int16_t)
INTEGER_MODE(si, uint32_t, int32_t)
INTEGER_MODE(di, uint64_t, int64_t)
#ifdef __SIZEOF_INT128__
INTEGER_MODE(ti, unsigned __int128, __int128)

static unsigned __int128 random_wide(void) {
    unsigned __int128 high = random_pattern();
    return (high << 64 | random_pattern()) >> (below(2) ? below(128) : 0);
}
#endif

/* The quotient and remainder are the only ones with q * d + r == n and r < d. */
static void check_any_width(void) {
    enum { MOST = 5, LIMBS = MOST * sizeof(our_word) / 2 };
    union { our_word words[MOST]; uint16_t limbs[LIMBS]; } n = {0}, d = {0}, q = {0}, r = {0};
    int words = 1 + below(MOST), order = 0;
    for (int i = below(words); i >= 0; i--) n.words[i] = random_pattern();
    for (int i = below(words); i >= 0; i--) d.words[i] = random_pattern();
    if (!d.words[0]) d.words[0] = 1;
    TYPED(__isaforge_udivmod, void, size_t, void *, void *, void *, void *)
    (words, n.words, d.words, q.words, r.words);
    uint64_t sum = 0;
    for (int k = 0; k < 2 * (int)LIMBS; k++, sum >>= 16) {
        for (int i = 0; i <= k; i++)
            if (i < LIMBS && k - i < LIMBS) sum += (uint64_t)q.limbs[i] * d.limbs[k - i];
        if (k < LIMBS) sum += r.limbs[k];
        if (k < LIMBS && r.limbs[k] != d.limbs[k]) order = r.limbs[k] - d.limbs[k];
        CHECK((uint16_t)sum == (k < LIMBS ? n.limbs[k] : 0), "%d words", words);
    }
    CHECK(order < 0, "%d words", words);
}

static void run(long rounds) {
    while (rounds--) {
        uint64_t a = random_pattern(), b = random_pattern();
        check_hi(a, b), check_si(a, b), check_di(a, b);
#ifdef __SIZEOF_INT128__
        check_ti(random_wide(), random_wide());
#endif
        if (rounds % 8 == 0) check_any_width();
    }
}
