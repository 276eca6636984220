/* Reading text: the scanf family, and strtod with its kin, which are correctly rounded. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "decimal.h"
#include "float_format.h"
#include "format.h"

/* A string or a stream, read one character ahead and for at most `room` more characters. */
struct source {
    const char *text;
    FILE *stream;
    size_t count, room;
};

static NOINLINE int peek(struct source *s) {
    if (!s->room) return EOF;
    if (s->stream) return ungetc(fgetc(s->stream), s->stream);
    return s->text[s->count] ? (unsigned char)s->text[s->count] : EOF;
}

static NOINLINE void advance(struct source *s) {
    if (s->stream) fgetc(s->stream);
    s->count++, s->room--;
}

/* Take the next character if it is `c`, or the capital of that letter. */
static NOINLINE int accept(struct source *s, int c) {
    int next = peek(s);
    if ((c >= 'a' ? next | 32 : next) != c) return 0;
    advance(s);
    return 1;
}

static NOINLINE int accept_word(struct source *s, const char *letters) {
    while (*letters && accept(s, *letters)) letters++;
    return !*letters;
}

static NOINLINE int accept_minus(struct source *s) { return !accept(s, '+') && accept(s, '-'); }

static NOINLINE void skip_space(struct source *s) {
    while (is_space(peek(s))) advance(s);
}

/* A binary format: sizes in bytes and bits, and the exponent of its largest numbers. */
struct layout {
    int size, fraction, bias;
};

/* Far beyond every format's range, yet safe to add to. */
#define EXPONENT_LIMIT (LONG_MAX / 32)

/* Add `value` at `bit` of a number whose bytes are in the target's order. */
static NOINLINE void add_at(unsigned char *bytes, const struct layout *f, int bit, unsigned value) {
    unsigned long carry = (unsigned long)value << (bit & 7);
    for (int i = bit >> 3; carry; i++, carry >>= 8) {
        unsigned char *byte = bytes + BYTE_AT(i, f->size);
        *byte = carry += *byte;
    }
}

/* Take the leading bit of a fraction. */
static NOINLINE int next_bit(struct decimal *d, unsigned base) {
    unsigned carry = 0;
    for (int i = d->count; i--;) {
        unsigned twice = 2 * d->digits[i] + carry;
        carry = twice >= base;
        d->digits[i] = carry ? twice - base : twice;
    }
    decimal_trim(d);
    return carry;
}

/* Round 0.ddd... times two to the `power` into zeroed `bytes`. The first digit is not 0. */
static NOINLINE void round_fraction(unsigned char *bytes, const struct layout *f, struct decimal *d,
                                    unsigned base, long power) {
    do power--;
    while (!next_bit(d, base));
    if (power > f->bias) {
        add_at(bytes, f, f->fraction, 2 * f->bias + 1);
        errno = ERANGE;
        return;
    }
    long biased = power + f->bias, top = f->fraction;
    if (biased > 0) add_at(bytes, f, f->fraction, biased - 1);
    else top += biased - 1;

    /* The leading one adds itself to the exponent, as does a carry out of the rounding. */
    int bit = 1, odd = 0, all_ones = 1;
    for (long at = top; at >= 0; at--) {
        add_at(bytes, f, at, bit);
        odd = bit, all_ones &= bit;
        bit = next_bit(d, base);
    }
    int rest = d->count || d->inexact, up = top >= -1 && bit && (odd || rest);
    add_at(bytes, f, 0, up);
    if (biased <= 0 ? bit || rest : power == f->bias && up && all_ones) errno = ERANGE;
}

/* Read the longest number into `bytes`. Returns the source's count at its end, or 0 for none. */
static NOINLINE size_t read_real(struct source *s, unsigned char *bytes, const struct layout *f,
                                 struct decimal *d) {
    for (int i = 0; i < f->size; i++) bytes[i] = 0;
    int negative = accept_minus(s), first = peek(s) | 32;
    size_t end = 0;
    if (first == 'i' || first == 'n') {
        if (!accept_word(s, first == 'i' ? "inf" : "nan")) return 0;
        end = s->count;
        if (first == 'n' && accept(s, '(')) {
            while (digit_value(peek(s)) < 36 || peek(s) == '_') advance(s);
            if (accept(s, ')')) end = s->count;
        } else if (first == 'i' && accept_word(s, "inity")) {
            end = s->count;
        }
        add_at(bytes, f, f->fraction, 2 * f->bias + 1);
        add_at(bytes, f, f->fraction - 1, first == 'n');
        add_at(bytes, f, 8 * f->size - 1, negative);
        return end;
    }

    unsigned base = 10;
    int has_digits = accept(s, '0'), after_point = 0;
    if (has_digits) {
        end = s->count;
        if (accept(s, 'x')) base = 16, has_digits = 0;
    }
    long point = 0, exponent = 0;
    d->count = d->inexact = 0;
    for (;;) {
        if (!after_point) after_point = accept(s, '.');
        unsigned digit = digit_value(peek(s));
        if (digit >= base) break;
        advance(s), has_digits = 1;
        if (!digit && !d->count) {
            point -= after_point;
            continue;
        }
        point += !after_point;
        if (d->count < d->capacity) d->digits[d->count++] = digit;
        else if (digit) d->inexact = 1;
    }
    if (has_digits) {
        end = s->count;
        if (accept(s, base == 10 ? 'e' : 'p')) {
            int down = accept_minus(s);
            for (int c; is_digit(c = peek(s)); end = s->count) {
                if (exponent < EXPONENT_LIMIT / 10) exponent = exponent * 10 + (c - '0');
                advance(s);
            }
            if (down) exponent = -exponent;
        }
    }
    if (!end) return 0;
    add_at(bytes, f, 8 * f->size - 1, negative);
    decimal_trim(d);
    if (!d->count) return end;

    if (base == 16) {
        exponent += 4 * point;
    } else {
        /* Anything further out than this overflows or vanishes just the same. */
        int far = (f->bias + f->fraction) / 3 + 2;
        point += exponent, exponent = 0;
        d->point = point > far ? far : point < -far ? -far : point;
        while (d->point) {
            /* Three bits are less than a digit, so no step passes the goal. */
            int step = -3 * d->point;
            decimal_scale(d, step);
            exponent -= step;
        }
    }
    round_fraction(bytes, f, d, base, exponent);
    return end;
}

/* The digits are enough to tell any text from the midpoint of two neighbouring numbers. */
#define READER(name, type, LIMITS) \
    static NOINLINE size_t name(struct source *s, type *result) { \
        static const struct layout layout = {sizeof(type), LIMITS##_MANT_DIG - 1, \
                                             LIMITS##_MAX_EXP - 1}; \
        unsigned char digits[DECIMAL_CAPACITY(LIMITS##_MANT_DIG, LIMITS##_MIN_EXP)]; \
        struct decimal d; \
        d.digits = digits, d.capacity = sizeof digits; \
        return read_real(s, (unsigned char *)result, &layout, &d); \
    }

READER(read_float, float, FLT)
READER(read_double, double, DBL)
#if HAVE_BINARY128
READER(read_long_double, long double, LDBL)
#else
/* Either a double, or a pair of them with the larger first. */
static size_t read_long_double(struct source *s, long double *result) {
    union {
        double parts[2];
        long double whole;
    } value = {{0, 0}};
    size_t end = read_double(s, value.parts);
    __builtin_memcpy(result, &value, sizeof *result);
    return end;
}
#endif

#define STRTO(name, type, read) \
    type name(const char *text, char **end) { \
        struct source s = {text, NULL, 0, SIZE_MAX}; \
        type value; \
        skip_space(&s); \
        size_t used = read(&s, &value); \
        if (end) *end = (char *)text + used; \
        return value; \
    }

STRTO(strtof, float, read_float)
STRTO(strtod, double, read_double)
STRTO(strtold, long double, read_long_double)

double atof(const char *text) { return strtod(text, NULL); }

static int scan_real(struct source *s, void *target, int length) {
    long double value;
    size_t size = length == 'L' ? sizeof value : length == 'l' ? sizeof(double) : sizeof(float);
    size_t end = length == 'L'   ? read_long_double(s, &value)
                 : length == 'l' ? read_double(s, (double *)&value)
                                 : read_float(s, (float *)&value);
    for (size_t i = 0; end && target && i < size; i++) ((char *)target)[i] = ((char *)&value)[i];
    return end != 0;
}

static int scan_integer(struct source *s, void *target, int length, unsigned base) {
    int negative = accept_minus(s), found = accept(s, '0');
    if (found && (!base || base == 16) && accept(s, 'x')) base = 16;
    if (!base) base = found ? 8 : 10;
    uintmax_t value = 0;
    for (unsigned digit; (digit = digit_value(peek(s))) < base; found = 1) {
        value = value * base + digit;
        advance(s);
    }
    if (found && target) store_integer(target, length, negative ? -value : value);
    return found;
}

/* Whether `c` belongs to the set that is spelt from `set` up to `end`. */
static int in_set(const unsigned char *set, const unsigned char *end, int c) {
    int inverted = *set == '^';
    const unsigned char *first = set + inverted;
    for (const unsigned char *p = first; p != end; p++) {
        int is_range = *p == '-' && p != first && p + 1 != end && p[-1] <= p[1];
        if (is_range ? p[-1] <= c && c <= p[1] : *p == c) return !inverted;
    }
    return inverted;
}

/* The conversions c, s and [, with `*format` left at the conversion's last character. */
static int scan_text(struct source *s, char *target, const char **format) {
    int conversion = **format;
    const unsigned char *set = (const unsigned char *)*format + 1, *end = set;
    if (conversion == '[') {
        end += *end == '^';
        end += *end == ']';
        for (; *end != ']'; end++)
            if (!*end) return 0;
        *format = (const char *)end;
    }
    size_t start = s->count;
    for (int c; (c = peek(s)) != EOF; advance(s)) {
        if (conversion == 's' ? is_space(c) : conversion == '[' && !in_set(set, end, c)) break;
        if (target) *target++ = c;
    }
    if (s->count == start) return 0;
    if (target && conversion != 'c') *target = 0;
    return 1;
}

static NOINLINE int scan(const char *text, FILE *stream, const char *format, va_list arguments) {
    struct source source = {text, stream, 0, 0}, *s = &source;
    int assigned = 0;
    for (; *format; format++) {
        s->room = SIZE_MAX;
        if (is_space(*format)) {
            skip_space(s);
            continue;
        }
        if (*format != '%' || format[1] == '%') {
            if (*format == '%') format++, skip_space(s);
            if (peek(s) == EOF) return assigned ? assigned : EOF;
            if (peek(s) != (unsigned char)*format) break;
            advance(s);
            continue;
        }

        int skipped = *++format == '*';
        size_t width = 0;
        for (format += skipped; is_digit(*format); format++) width = width * 10 + (*format - '0');
        int length = read_length(&format), c = *format, lower = c | 32, found = 0;
        if (!c) break;
        void *target = skipped ? NULL : va_arg(arguments, void *);
        if (c == 'n') {
            if (target) store_integer(target, length, s->count);
            continue;
        }
        if (c != 'c' && c != '[') skip_space(s);
        if (peek(s) == EOF) return assigned ? assigned : EOF;
        if (width || c == 'c') s->room = width ? width : 1;

        if (c == 'c' || c == 's' || c == '[') found = scan_text(s, target, &format);
        else if (c == 'd' || c == 'u') found = scan_integer(s, target, length, 10);
        else if (c == 'i' || c == 'o') found = scan_integer(s, target, length, c == 'o' ? 8 : 0);
        else if (lower == 'x') found = scan_integer(s, target, length, 16);
        else if (c == 'p') found = scan_integer(s, target, 'z', 16);
        else if (lower == 'a' || (unsigned)lower - 'e' < 3) found = scan_real(s, target, length);
        if (!found) break;
        assigned += !skipped;
    }
    return assigned;
}

int vsscanf(const char *text, const char *format, va_list arguments) {
    return scan(text, NULL, format, arguments);
}

int vfscanf(FILE *stream, const char *format, va_list arguments) {
    return scan(NULL, stream, format, arguments);
}

int vscanf(const char *format, va_list arguments) { return scan(NULL, stdin, format, arguments); }
int sscanf(const char *text, const char *format, ...) { FORWARD(scan, text, NULL); }
int fscanf(FILE *stream, const char *format, ...) { FORWARD(scan, NULL, stream); }
int scanf(const char *format, ...) { FORWARD(scan, NULL, stdin); }
