/* printf's conversions a, e, f and g, exactly rounded, with ties to even.
 *
 * Works on the argument's bytes in int arithmetic, so printing links no floating-point routine.
 */
#include <float.h>

#include "decimal.h"
#include "format.h"

/* Keep the first `keep` digits of a number in `base`. */
static NOINLINE void round_digits(struct decimal *d, int keep, unsigned base) {
    if (keep >= d->count) return;
    unsigned next = decimal_digit(d, keep), half = base / 2;
    int beyond_or_odd = keep + 1 < d->count || decimal_digit(d, keep - 1) & 1;
    int up = next > half || (next == half && beyond_or_odd);
    d->count = keep < 0 ? 0 : keep;
    if (up) {
        while (d->count && d->digits[d->count - 1] == base - 1) d->count--;
        if (d->count) d->digits[d->count - 1]++;
        else d->digits[d->count++] = 1, d->point++;
    }
    decimal_trim(d);
}

/* Turn hexadecimal digits, read as an integer, into decimal ones. */
static NOINLINE void from_hexadecimal(struct decimal *d) {
    /* The hexadecimal digits wait at the far end, and the decimal ones grow lowest first. */
    unsigned char *hex = d->digits + d->capacity - d->count, *end = d->digits + d->capacity;
    for (int i = 0; i < d->count; i++) hex[i] = d->digits[i];
    int count = 0;
    for (; hex != end; hex++) {
        unsigned carry = *hex;
        for (int i = 0; i < count || carry; i++) {
            if (i == count) d->digits[count++] = 0;
            carry += d->digits[i] * 16;
            d->digits[i] = carry % 10;
            carry /= 10;
        }
    }
    d->count = d->point = count;
    for (int i = 0; i < --count; i++) {
        unsigned char low = d->digits[i];
        d->digits[i] = d->digits[count], d->digits[count] = low;
    }
    decimal_trim(d);
}

/* Print rounded digits in fixed notation, or with an exponent if there is a letter to `mark` it. */
static NOINLINE void lay_out(struct printer *p, const struct decimal *d, const char *prefix,
                             int mark, int exponent) {
    int places = p->precision, dot = places || p->flags & FLAG_ALTERNATE;
    int point = mark ? 1 : d->point, first = point > 0 ? 0 : point - 1;
    char tail[8];
    int size = 0;
    if (mark) {
        unsigned rest = exponent < 0 ? -exponent : exponent;
        do tail[size++] = '0' + rest % 10;
        while ((rest /= 10) || (size < 2 && (mark | 32) == 'e'));
        tail[size++] = exponent < 0 ? '-' : '+';
        tail[size++] = mark;
    }
    __isaforge_open_field(p, prefix, (size_t)(point - first + dot + size) + places);
    for (int i = first; i < point || places--; i++) {
        __isaforge_put(p, digit_character(decimal_digit(d, i), p->conversion & 32));
        if (i == point - 1 && dot) __isaforge_put(p, '.');
    }
    while (size) __isaforge_put(p, tail[--size]);
}

/* Print the binary64 or binary128 number in `bytes`, with `d` as empty working space. */
static NOINLINE void format(struct printer *p, struct decimal *d, const unsigned char *bytes,
                            int size) {
    /* The sign and the exponent fill whole hexadecimal digits in both formats. */
    int head_digits = size == 8 ? 3 : 4, fraction_digits = 2 * size - head_digits;
    unsigned head = 0, all_ones = size == 8 ? 0x7ff : 0x7fff;
    d->count = 1, d->point = 1;
    for (int i = 0; i < 2 * size; i++) {
        unsigned byte = bytes[BYTE_AT(size - 1 - (i >> 1), size)];
        unsigned digit = i & 1 ? byte & 15 : byte >> 4;
        if (i < head_digits) head = head << 4 | digit;
        else d->digits[d->count++] = digit;
    }
    unsigned biased = head & all_ones;
    d->digits[0] = biased != 0;
    decimal_trim(d);
    int exponent = d->count ? (int)(biased + !biased - all_ones / 2) : 0;

    int lower = p->conversion & 32, style = p->conversion | 32, precision = p->precision;
    char prefix[4], *end = prefix;
    if ((*end = sign_character(p, head > all_ones))) *++end = 0;
    if (biased == all_ones) {
        p->flags &= ~FLAG_ZERO;
        __isaforge_open_field(p, prefix, 3);
        for (const char *c = d->count > 1 ? "NAN" : "INF"; *c; c++) __isaforge_put(p, *c | lower);
        return;
    }
    if (style == 'a') {
        end[0] = '0', end[1] = 'X' | lower, end[2] = 0;
        if (precision < 0) p->precision = d->count ? d->count - 1 : 0;
        else if (precision < fraction_digits) round_digits(d, precision + 1, 16);
        lay_out(p, d, prefix, 'P' | lower, exponent);
        return;
    }

    if (d->count) {
        exponent -= 4 * (d->count - 1);
        from_hexadecimal(d);
        decimal_scale(d, exponent);
    }
    if (precision < 0) precision = 6;
    if (style == 'g' && precision) precision--;
    int before = style == 'f' ? d->point : 1;
    if (precision < d->count - before) round_digits(d, before + precision, 10);
    exponent = d->point - 1;
    if (style == 'g') {
        if (exponent >= -4 && exponent <= precision) style = 'f', before = d->point;
        precision -= before - 1;
        if (!(p->flags & FLAG_ALTERNATE)) precision = d->count > before ? d->count - before : 0;
    }
    p->precision = precision;
    lay_out(p, d, prefix, style == 'f' ? 0 : 'E' | lower, exponent);
}

/* Each type has its own function, since binary128 needs 11 KB of stack and double under 1 KB. */
#define FORMAT_ARGUMENT(name, type, LIMITS) \
    static NOINLINE void name(struct printer *p) { \
        type value = va_arg(p->arguments, type); \
        unsigned char digits[DECIMAL_CAPACITY(LIMITS##_MANT_DIG, LIMITS##_MIN_EXP)]; \
        struct decimal d; \
        d.digits = digits, d.capacity = sizeof digits, d.inexact = 0; \
        format(p, &d, (const unsigned char *)&value, sizeof value); \
    }

FORMAT_ARGUMENT(format_double, double, DBL)
#if LDBL_MANT_DIG == 113
FORMAT_ARGUMENT(format_binary128, long double, LDBL)
#endif

void __isaforge_format_float(struct printer *p) {
#if LDBL_MANT_DIG == 113
    if (p->length == 'L') {
        format_binary128(p);
        return;
    }
#endif
    format_double(p);
#if LDBL_MANT_DIG == 106
    /* A long double that is a pair of doubles prints as the larger. */
    if (p->length == 'L') (void)va_arg(p->arguments, double);
#endif
}
