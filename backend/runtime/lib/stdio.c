/* The console streams and the printf family.
 *
 * A call has written all of its output when it returns, so a fault loses none and exit has nothing
 * to flush. Every program that prints compiles this code, so it is written for size.
 */
#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "format.h"

/* Linked only into programs that have floating-point code. */
__attribute__((weak)) void __isaforge_format_float(struct printer *);

struct __isaforge_file {
    int descriptor;
    unsigned char at_end, failed, has_pushed, pushed;
};

static FILE input = {.descriptor = 0}, output = {.descriptor = 1}, errors = {.descriptor = 2};
FILE *stdin = &input, *stdout = &output, *stderr = &errors;

enum { PRINT_BUFFER = 2 * WORD_BITS };

/* Returns how many bytes were not written. */
static NOINLINE size_t write_all(FILE *stream, const char *data, size_t size) {
    while (size) {
        ptrdiff_t done = __isaforge_write(stream->descriptor, data, size);
        if (done <= 0) {
            stream->failed = 1;
            break;
        }
        data += done, size -= done;
    }
    return size;
}

NOINLINE void __isaforge_put(struct printer *p, int c) {
    p->count++;
    if (!p->room) {
        if (!p->stream) return;
        write_all(p->stream, p->buffer, PRINT_BUFFER);
        p->next = p->buffer, p->room = PRINT_BUFFER;
    }
    p->room--;
    *p->next++ = c;
}

NOINLINE void __isaforge_repeat(struct printer *p, int c, int count) {
    for (; count > 0; count--) __isaforge_put(p, c);
}

NOINLINE void __isaforge_open_field(struct printer *p, const char *prefix, size_t size) {
    for (const char *c = prefix; *c; c++) size++;
    int padding = (size_t)p->width > size ? p->width - (int)size : 0;
    p->width = 0;
    if (p->flags & FLAG_LEFT) p->width = padding, padding = 0;
    if (!(p->flags & FLAG_ZERO)) __isaforge_repeat(p, ' ', padding), padding = 0;
    while (*prefix) __isaforge_put(p, *prefix++);
    __isaforge_repeat(p, '0', padding);
}

static NOINLINE void print_text(struct printer *p, const char *text, size_t size) {
    p->flags &= ~FLAG_ZERO;
    __isaforge_open_field(p, "", size);
    while (size--) __isaforge_put(p, *text++);
}

static NOINLINE void print_integer(struct printer *p, unsigned base) {
    int conversion = p->conversion, length = p->length;
    int is_signed = conversion == 'd' || conversion == 'i';
    size_t size = sizeof(int);
    if (length == 'z' || length == 't' || conversion == 'p') size = sizeof(size_t);
    else if (length == 'l') size = sizeof(long);
    else if (length == 'L' || length == 'j') size = sizeof(long long);

    /* The argument is divided byte by byte, from `first` down to `last`, in int arithmetic. */
    union {
        unsigned plain;
        unsigned long wide;
        unsigned long long widest;
        unsigned char bytes[sizeof(long long)];
    } value;
    if (size == sizeof(int)) value.plain = va_arg(p->arguments, unsigned);
    else if (size == sizeof(long)) value.wide = va_arg(p->arguments, unsigned long);
    else value.widest = va_arg(p->arguments, unsigned long long);
    enum { DOWN = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 1 : -1 };
    ptrdiff_t last = DOWN > 0 ? size - 1 : 0, end = last + DOWN;
    if (length == 'H') size = 1;
    if (length == 'h') size = sizeof(short);
    ptrdiff_t first = end - DOWN * (ptrdiff_t)size;

    int negative = is_signed && value.bytes[first] > SCHAR_MAX;
    if (negative) {
        unsigned char borrow = 0;
        for (ptrdiff_t i = last; i != first - DOWN; i -= DOWN)
            borrow |= value.bytes[i] = -value.bytes[i] - (borrow != 0);
    }

    char digits[sizeof value * CHAR_BIT];
    int count = 0;
    while (first != end) {
        if (!value.bytes[first]) {
            first += DOWN;
            continue;
        }
        unsigned rest = 0;
        for (ptrdiff_t i = first; i != end; i += DOWN) {
            rest = rest << CHAR_BIT | value.bytes[i];
            value.bytes[i] = rest / base;
            rest %= base;
        }
        digits[count++] = digit_character(rest, conversion & 32);
    }

    char prefix[3];
    prefix[0] = is_signed ? sign_character(p, negative) : 0, prefix[1] = prefix[2] = 0;
    int least = 1;
    if (p->precision >= 0) least = p->precision, p->flags &= ~FLAG_ZERO;
    if (conversion == 'p') {
        if (!count) {
            print_text(p, "(nil)", 5);
            return;
        }
        conversion = 'x', p->flags |= FLAG_ALTERNATE;
    }
    if (least < count) least = count;
    if (p->flags & FLAG_ALTERNATE && base != 10) {
        if (base == 8) least += least == count;
        else if (count) prefix[0] = '0', prefix[1] = conversion;
    }
    __isaforge_open_field(p, prefix, least);
    __isaforge_repeat(p, '0', least - count);
    while (count) __isaforge_put(p, digits[--count]);
}

static NOINLINE const char *read_count(struct printer *p, const char *format, int *count) {
    if (*format == '*') {
        *count = va_arg(p->arguments, int);
        return format + 1;
    }
    unsigned value = 0;
    while (is_digit(*format)) value = value * 10 + (*format++ - '0');
    *count = value & INT_MAX;
    return format;
}

/* Read what stands between a percent sign and its conversion. */
static NOINLINE const char *read_options(struct printer *p, const char *format) {
    static const char flags[] = "-+ #0'";
    p->flags = 0;
    for (int i = 0, flag = 1; flags[i];) {
        if (*format == flags[i]) p->flags |= flag, format++, i = 0, flag = 1;
        else i++, flag <<= 1;
    }
    format = read_count(p, format, &p->width);
    if (p->width < 0) p->width = -(unsigned)p->width & INT_MAX, p->flags |= FLAG_LEFT;
    p->precision = -1;
    if (*format == '.') format = read_count(p, format + 1, &p->precision);
    p->length = read_length(&format);
    return format;
}

static NOINLINE void print(struct printer *p, const char *format) {
    for (p->count = 0; *format; format++) {
        if (*format != '%') {
            __isaforge_put(p, *format);
            continue;
        }
        const char *start = format;
        format = read_options(p, format + 1);
        int c = p->conversion = *format, lower = c | 32;
        if (c == 'd' || c == 'i' || c == 'u') {
            print_integer(p, 10);
        } else if (lower == 'x' || c == 'p') {
            print_integer(p, 16);
        } else if (c == 'o' || lower == 'b') {
            print_integer(p, c == 'o' ? 8 : 2);
        } else if (c == 's') {
            const char *text = va_arg(p->arguments, const char *);
            size_t size = 0, limit = p->precision < 0 ? SIZE_MAX : (size_t)p->precision;
            if (!text) text = limit < 6 ? "" : "(null)";
            while (size != limit && text[size]) size++;
            print_text(p, text, size);
        } else if (c == 'c') {
            char one = va_arg(p->arguments, int);
            print_text(p, &one, 1);
        } else if (c == 'n') {
            store_integer(va_arg(p->arguments, void *), p->length, p->count);
            continue;
        } else if (c == '%') {
            __isaforge_put(p, c);
            continue;
        } else if (__isaforge_format_float && (lower == 'a' || (unsigned)lower - 'e' < 3)) {
            __isaforge_format_float(p);
        } else {
            /* Not a conversion that this program has: show it as it was written. */
            __isaforge_put(p, '%');
            format = start;
            continue;
        }
        __isaforge_repeat(p, ' ', p->width);
    }
}

NOINLINE int vfprintf(FILE *stream, const char *format, va_list arguments) {
    char buffer[PRINT_BUFFER];
    struct printer p;
    p.stream = stream, p.next = p.buffer = buffer, p.room = PRINT_BUFFER;
    va_copy(p.arguments, arguments);
    print(&p, format);
    va_end(p.arguments);
    return write_all(stream, buffer, p.next - buffer) ? EOF : (int)p.count;
}

NOINLINE int vsnprintf(char *target, size_t size, const char *format, va_list arguments) {
    struct printer p;
    p.stream = NULL, p.next = target, p.room = size ? size - 1 : 0;
    va_copy(p.arguments, arguments);
    print(&p, format);
    va_end(p.arguments);
    if (size) *p.next = 0;
    return p.count;
}

int vprintf(const char *format, va_list arguments) { return vfprintf(stdout, format, arguments); }

int vsprintf(char *target, const char *format, va_list arguments) {
    return vsnprintf(target, SIZE_MAX, format, arguments);
}

int printf(const char *format, ...) { FORWARD(vfprintf, stdout); }
int fprintf(FILE *stream, const char *format, ...) { FORWARD(vfprintf, stream); }
int sprintf(char *target, const char *format, ...) { FORWARD(vsnprintf, target, SIZE_MAX); }

int snprintf(char *target, size_t size, const char *format, ...) {
    FORWARD(vsnprintf, target, size);
}

NOINLINE int fputc(int c, FILE *stream) {
    char byte = c;
    return write_all(stream, &byte, 1) ? EOF : (unsigned char)c;
}

int putc(int c, FILE *stream) { return fputc(c, stream); }
int putchar(int c) { return fputc(c, stdout); }

NOINLINE int fputs(const char *text, FILE *stream) {
    size_t size = 0;
    while (text[size]) size++;
    return write_all(stream, text, size) ? EOF : 1;
}

int puts(const char *text) { return fputs(text, stdout) < 0 ? EOF : fputc('\n', stdout); }

size_t fwrite(const void *data, size_t size, size_t count, FILE *stream) {
    size_t total = size * count, left = write_all(stream, data, total);
    return !total ? 0 : left ? (total - left) / size : count;
}

void perror(const char *context) {
    if (context && *context) fputs(context, stderr), fputs(": ", stderr);
    fputs(strerror(errno), stderr), fputc('\n', stderr);
}

/* Without printf, which most programs that assert would otherwise link for this alone. */
void __assert_fail(const char *claim, const char *file, unsigned line, const char *function) {
    char number[3 * sizeof line + 2], *first = number + sizeof number;
    *--first = 0;
    do *--first = '0' + line % 10;
    while (line /= 10);
    *--first = ':';
    fputs(file, stderr), fputs(first, stderr), fputs(": ", stderr), fputs(function, stderr);
    fputs(": Assertion `", stderr), fputs(claim, stderr), fputs("' failed.\n", stderr);
    abort();
}

/* Input is not buffered either: a program takes from the console no more than it asks for. */
static NOINLINE size_t read_all(FILE *stream, unsigned char *data, size_t size) {
    size_t count = 0;
    if (size && stream->has_pushed) data[count++] = stream->pushed, stream->has_pushed = 0;
    while (count != size && !stream->at_end) {
        ptrdiff_t done = __isaforge_read(stream->descriptor, data + count, size - count);
        if (done < 0) {
            stream->failed = 1;
            break;
        }
        stream->at_end = !done;
        count += done;
    }
    return count;
}

NOINLINE int fgetc(FILE *stream) {
    unsigned char byte;
    return read_all(stream, &byte, 1) ? byte : EOF;
}

int getc(FILE *stream) { return fgetc(stream); }
int getchar(void) { return fgetc(stdin); }

int ungetc(int c, FILE *stream) {
    if (c == EOF || stream->has_pushed) return EOF;
    stream->has_pushed = 1, stream->at_end = 0;
    return stream->pushed = c;
}

char *fgets(char *line, int size, FILE *stream) {
    if (size <= 0) return NULL;
    char *end = line;
    int c = 0;
    while (--size && c != '\n' && (c = fgetc(stream)) != EOF) *end++ = c;
    if (c == EOF && end == line) return NULL;
    *end = 0;
    return line;
}

size_t fread(void *data, size_t size, size_t count, FILE *stream) {
    return size ? read_all(stream, data, size * count) / size : 0;
}

int feof(FILE *stream) { return stream->at_end; }
int ferror(FILE *stream) { return stream->failed; }
void clearerr(FILE *stream) { stream->at_end = stream->failed = 0; }

int fflush(FILE *stream) {
    (void)stream;
    return 0;
}

void setbuf(FILE *stream, char *buffer) { (void)stream, (void)buffer; }

int setvbuf(FILE *stream, char *buffer, int mode, size_t size) {
    (void)stream, (void)buffer, (void)mode, (void)size;
    return 0;
}
