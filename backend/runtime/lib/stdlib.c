/* stdlib.h and inttypes.h, apart from allocation and the reading of floating-point numbers. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "runtime.h"

int errno;

enum { ATEXIT_LIMIT = 32, ABORT_STATUS = 134 };

static void (*handlers[ATEXIT_LIMIT])(void);
static unsigned handler_count;

static void run_handlers(void) {
    while (handler_count) handlers[--handler_count]();
}

int atexit(void (*handler)(void)) {
    if (handler_count == ATEXIT_LIMIT) return -1;
    handlers[handler_count++] = handler;
    __isaforge_run_atexit = run_handlers;
    return 0;
}

void _Exit(int status) { __isaforge_exit(status); }

/* The status is the one that a shell reports for SIGABRT. */
void abort(void) { __isaforge_exit(ABORT_STATUS); }

char *getenv(const char *name) {
    (void)name;
    return NULL;
}

int abs(int n) { return n < 0 ? -n : n; }
long labs(long n) { return n < 0 ? -n : n; }
long long llabs(long long n) { return n < 0 ? -n : n; }
intmax_t imaxabs(intmax_t n) { return n < 0 ? -n : n; }
div_t div(int n, int d) { return (div_t){n / d, n % d}; }
ldiv_t ldiv(long n, long d) { return (ldiv_t){n / d, n % d}; }
lldiv_t lldiv(long long n, long long d) { return (lldiv_t){n / d, n % d}; }
imaxdiv_t imaxdiv(intmax_t n, intmax_t d) { return (imaxdiv_t){n / d, n % d}; }

/* The C standard's sample generator, at a fixed width so that all targets agree. */
static uint32_t seed = 1;

void srand(unsigned value) { seed = value; }

int rand(void) {
    seed = seed * 1103515245 + 12345;
    return seed >> 16 & RAND_MAX;
}

/* `limit` is the result type's greatest value. */
static NOINLINE uintmax_t parse(const char *text, char **end, int base, uintmax_t limit,
                                int is_signed) {
    const char *p = text;
    while (is_space(*p)) p++;
    int negative = *p == '-', overflow = 0;
    if (negative || *p == '+') p++;
    if ((!base || base == 16) && *p == '0' && (p[1] | 32) == 'x' && digit_value(p[2]) < 16)
        p += 2, base = 16;
    if (!base) base = *p == '0' ? 8 : 10;
    if (base < 2 || base > 36) errno = EINVAL, base = 0;
    if (is_signed && negative) limit++;

    uintmax_t value = 0;
    for (unsigned digit; (digit = digit_value(*p)) < (unsigned)base; text = ++p) {
        /* In two parts, so that seeing overflow takes neither a division nor a wider type. */
        unsigned low = ((unsigned)value & 255) * base + digit;
        uintmax_t high = (value >> 8) * (unsigned)base + (low >> 8);
        value = high << 8 | (low & 255);
        if (high > UINTMAX_MAX >> 8 || value > limit) overflow = 1;
    }
    if (end) *end = (char *)text;
    if (!overflow) return negative ? -value : value;
    errno = ERANGE;
    return limit;
}

long strtol(const char *s, char **end, int base) { return parse(s, end, base, LONG_MAX, 1); }
long long strtoll(const char *s, char **end, int base) { return parse(s, end, base, LLONG_MAX, 1); }

intmax_t strtoimax(const char *s, char **end, int base) {
    return parse(s, end, base, INTMAX_MAX, 1);
}

unsigned long strtoul(const char *s, char **end, int base) {
    return parse(s, end, base, ULONG_MAX, 0);
}

unsigned long long strtoull(const char *s, char **end, int base) {
    return parse(s, end, base, ULLONG_MAX, 0);
}

uintmax_t strtoumax(const char *s, char **end, int base) {
    return parse(s, end, base, UINTMAX_MAX, 0);
}

int atoi(const char *s) { return strtol(s, NULL, 10); }
long atol(const char *s) { return strtol(s, NULL, 10); }
long long atoll(const char *s) { return strtoll(s, NULL, 10); }

typedef int (*comparison)(const void *, const void *);

void *bsearch(const void *key, const void *base, size_t count, size_t size, comparison compare) {
    while (count) {
        const char *middle = (const char *)base + count / 2 * size;
        int order = compare(key, middle);
        if (!order) return (void *)middle;
        if (order > 0) base = middle + size, count--;
        count /= 2;
    }
    return NULL;
}

static NOINLINE void swap(char *a, char *b, size_t size) {
    char *end = a + size;
    if (((uintptr_t)a | (uintptr_t)b | size) % sizeof(word) == 0) {
        for (; a != end; a += sizeof(word), b += sizeof(word)) {
            word old = *(word *)a;
            *(word *)a = *(word *)b, *(word *)b = old;
        }
    }
    for (; a != end; a++, b++) {
        char old = *a;
        *a = *b, *b = old;
    }
}

/* Positions are byte offsets, so that sorting multiplies only to find a middle. */
static NOINLINE void heapsort(char *base, size_t bytes, size_t size, comparison compare) {
    for (size_t unbuilt = bytes; bytes > size;) {
        if (unbuilt) unbuilt -= size;
        else swap(base, base + (bytes -= size), size);
        for (size_t parent = unbuilt, child; parent + size < bytes - parent; parent = child) {
            child = 2 * parent + size;
            if (child + size < bytes && compare(base + child, base + child + size) < 0)
                child += size;
            if (compare(base + parent, base + child) >= 0) break;
            swap(base + parent, base + child, size);
        }
    }
}

/* Quicksort that gives way to heapsort when `budget`, cut by a quarter at each level, runs out. */
static void sort(char *base, size_t count, size_t size, comparison compare, size_t budget) {
    enum { SHORT = 8 };
    char *end = base + count * size;
    while (count > SHORT) {
        if (budget < 4) {
            heapsort(base, end - base, size, compare);
            return;
        }
        budget -= budget / 4;

        /* The median of three becomes the pivot, at the front. */
        char *low = base + size, *middle = base + count / 2 * size, *high = end - size;
        if (compare(low, middle) > 0) swap(low, middle, size);
        if (compare(middle, high) > 0) swap(middle, high, size);
        swap(base, compare(low, middle) > 0 ? low : middle, size);

        size_t below = 0;
        for (;; low += size, high -= size, below++) {
            while (low <= high && compare(low, base) < 0) low += size, below++;
            while (low <= high && compare(high, base) > 0) high -= size;
            if (low >= high) break;
            swap(low, high, size);
        }
        swap(base, low - size, size);

        /* Recursing into the shorter side keeps the stack logarithmic. */
        size_t above = count - below - 1;
        if (below < above) sort(base, below, size, compare, budget), base = low, count = above;
        else sort(low, above, size, compare, budget), end = low - size, count = below;
    }
    for (char *next = base; next != end; next += size)
        for (char *p = next; p != base && compare(p - size, p) > 0; p -= size)
            swap(p - size, p, size);
}

void qsort(void *base, size_t count, size_t size, comparison compare) {
    if (size) sort(base, count, size, compare, count);
}

/* No target describes an instruction cache. A program for a machine with one defines its own. */
void __clear_cache(void *start, void *end) { (void)start, (void)end; }
