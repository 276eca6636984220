/* Integer operations that a CPU may lack, under libgcc's names.
 *
 * No routine needs itself, directly or through another. Counting the zeros of 0 gives the width.
 */
#include "runtime.h"

#if WORD_BITS == 16 /* registers may have 8 bits */
#define MODE qi
#define BITS 8
#define U uint8_t
#define S int8_t
#include "integer_mode.h"
#endif

#define MODE hi
#define BITS 16
#define U uint16_t
#define S int16_t
#include "integer_mode.h"

#define MODE si
#define BITS 32
#define U uint32_t
#define S int32_t
#define HALF_MODE hi
#define HALF uint16_t
#define SIGNED_HALF int16_t
#include "integer_mode.h"

#define MODE di
#define BITS 64
#define U uint64_t
#define S int64_t
#define HALF_MODE si
#define HALF uint32_t
#define SIGNED_HALF int32_t
#include "integer_mode.h"

#ifdef __SIZEOF_INT128__
#define MODE ti
#define BITS 128
#define U unsigned __int128
#define S __int128
#define HALF_MODE di
#define HALF uint64_t
#define SIGNED_HALF int64_t
#include "integer_mode.h"
#endif

static size_t shift_in(size_t *x, size_t *end, size_t carry) {
    for (; x != end; x++) {
        size_t old = *x;
        *x = old << 1 | carry;
        carry = (ptrdiff_t)old < 0;
    }
    return carry;
}

/* Unsigned division at any width. Each array has `words` words, least significant first, and the
 * results overlap neither each other nor d. */
void __isaforge_udivmod(size_t words, const size_t *n, const size_t *d, size_t *q, size_t *r) {
    size_t used = words;
    for (size_t i = 0; i < words; i++) q[i] = n[i], r[i] = 0;
    while (used && !q[used - 1]) used--;

    /* The dividend leaves q at the top as the quotient enters at the bottom. */
    for (size_t round = used; round; round--) {
        for (int bit = WORD_BITS; bit; bit--) {
            size_t carry = shift_in(r, r + words, shift_in(q, q + used, 0)), top = words - 1;
            while (top && r[top] == d[top]) top--;
            if (!carry && r[top] < d[top]) continue;
            size_t borrow = 0;
            for (size_t i = 0; i < words; i++) {
                size_t old = r[i];
                r[i] = old - d[i] - borrow;
                borrow = borrow ? old <= d[i] : old < d[i];
            }
            q[0] |= 1;
        }
    }
}

#if WORD_BITS == 16
typedef uint32_t double_word;
#elif WORD_BITS == 32
typedef uint64_t double_word;
#else
typedef unsigned __int128 double_word;
#endif

/* Multiplication at any width, on arrays as above. The product overlaps neither factor. */
void __isaforge_multiply(size_t words, const size_t *a, const size_t *b, size_t *product) {
    for (size_t i = 0; i < words; i++) product[i] = 0;
    for (size_t row = 0; row < words; row++) {
        size_t carry = 0;
        for (size_t i = row; b[row] && i < words; i++) {
            double_word sum = (double_word)a[i - row] * b[row] + product[i] + carry;
            product[i] = (size_t)sum, carry = (size_t)(sum >> WORD_BITS);
        }
    }
}
