/* Exact decimal numbers that can be scaled by powers of two, in int arithmetic alone.
 *
 * Printing and reading floating-point numbers both come down to this.
 */
#ifndef ISAFORGE_DECIMAL_H
#define ISAFORGE_DECIMAL_H

#include "runtime.h"

/* The value is 0.ddd... times ten to the `point`. Neither the first nor the last digit is 0. */
struct decimal {
    unsigned char *digits;
    int count, capacity, point;
    int inexact; /* Digits that were not all 0 have been dropped from the end. */
};

/* The most bits to shift by at once: ten times as much must still fit an unsigned. */
enum { DECIMAL_STEP = sizeof(unsigned) * CHAR_BIT - 4 };

/* The capacity that holds any value of a binary format exactly, with room for one step's carry. */
#define DECIMAL_CAPACITY(mantissa_bits, min_exponent) \
    ((int)(((mantissa_bits) * 10L - (min_exponent) * 7L) / 10 + 2 * DECIMAL_STEP))

INLINE unsigned decimal_digit(const struct decimal *d, int index) {
    return (unsigned)index < (unsigned)d->count ? d->digits[index] : 0;
}

INLINE void decimal_trim(struct decimal *d) {
    while (d->count && !d->digits[d->count - 1]) d->count--;
}

static NOINLINE void shift_left(struct decimal *d, int bits) {
    /* Digits move up to leave room for the carry, and back down over what it did not need. */
    int spare = bits / 2 + 1, to = d->count + spare;
    unsigned carry = 0;
    d->count = to < d->capacity ? to : d->capacity;
    while (to > spare || carry) {
        if (--to >= spare) carry += (unsigned)d->digits[to - spare] << bits;
        if (to < d->count) d->digits[to] = carry % 10;
        else if (carry % 10) d->inexact = 1;
        carry /= 10;
    }
    d->point += spare - to, d->count -= to;
    for (int i = 0; i < d->count; i++) d->digits[i] = d->digits[i + to];
}

static NOINLINE void shift_right(struct decimal *d, int bits) {
    unsigned rest = 0, mask = (1u << bits) - 1;
    int to = 0;
    for (int from = 0; from < d->count || rest; from++) {
        if (to == d->capacity) {
            d->inexact = 1;
            break;
        }
        rest = rest * 10 + decimal_digit(d, from);
        if (to || rest > mask) d->digits[to++] = rest >> bits;
        else d->point--;
        rest &= mask;
    }
    d->count = to;
}

/* Multiply by two to the `power`, which may be negative. */
static NOINLINE void decimal_scale(struct decimal *d, int power) {
    while (power && d->count) {
        int step = power > DECIMAL_STEP ? DECIMAL_STEP : power;
        if (step < -DECIMAL_STEP) step = -DECIMAL_STEP;
        if (step > 0) shift_left(d, step);
        else shift_right(d, -step);
        decimal_trim(d);
        power -= step;
    }
}

#endif
