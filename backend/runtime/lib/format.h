/* What the printf family shares with its floating-point conversions, and with the streams. */
#ifndef ISAFORGE_FORMAT_H
#define ISAFORGE_FORMAT_H

#include <stdarg.h>

#include "runtime.h"

enum { FLAG_LEFT = 1, FLAG_PLUS = 2, FLAG_SPACE = 4, FLAG_ALTERNATE = 8, FLAG_ZERO = 16 };

/* One call's output, and the conversion that it is at. */
struct printer {
    char *next;
    size_t room;
    size_t count;
    struct __isaforge_file *stream; /* NULL when printing to a string. */
    char *buffer;
    int flags, width, precision; /* The precision is negative when none is given. */
    int length, conversion;      /* The modifiers hh and ll are 'H' and 'L'. */
    va_list arguments;
};

void __isaforge_put(struct printer *, int c);
void __isaforge_repeat(struct printer *, int c, int count);

/* Start a field of `prefix` and then `size` characters, and leave its right padding in `width`. */
void __isaforge_open_field(struct printer *, const char *prefix, size_t size);

/* Take one floating-point argument and print it, all but its right padding. */
void __isaforge_format_float(struct printer *);

/* The body of a variadic function whose last named parameter is `format`. */
#define FORWARD(function, ...) \
    va_list arguments; \
    va_start(arguments, format); \
    int result = function(__VA_ARGS__, format, arguments); \
    va_end(arguments); \
    return result

/* The character that leads a signed number, or 0. */
INLINE char sign_character(const struct printer *p, int negative) {
    return negative ? '-' : p->flags & FLAG_PLUS ? '+' : p->flags & FLAG_SPACE ? ' ' : 0;
}

/* `lower` is 32 for small letters and 0 for capitals. */
INLINE char digit_character(unsigned digit, int lower) {
    return digit < 10 ? '0' + digit : 'A' - 10 + lower + digit;
}

/* Read a length modifier, as printf and scanf both spell it. */
INLINE int read_length(const char **format) {
    int length = **format;
    if (length == 'h' || length == 'l') {
        if (*++*format != length) return length;
        length -= 'a' - 'A';
    } else if (length != 'j' && length != 'z' && length != 't' && length != 'L') {
        return 0;
    }
    ++*format;
    return length;
}

/* Store through a pointer to the integer type that a length modifier names. */
INLINE void store_integer(void *target, int length, uintmax_t value) {
    if (length == 'H') *(char *)target = value;
    else if (length == 'h') *(short *)target = value;
    else if (length == 'l') *(long *)target = value;
    else if (length == 'z' || length == 't') *(size_t *)target = value;
    else if (length) *(long long *)target = value;
    else *(int *)target = value;
}

#endif
