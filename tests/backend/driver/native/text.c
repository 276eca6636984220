/* Printing and reading numbers, and the console, against the host's C library. */
#include "host.h"

#include <errno.h>
#include <stddef.h>

extern int ours_errno;
extern FILE *ours_stdin, *ours_stdout;

static char ours[20000], theirs[20000];

#define PRINTS(format, ...) \
    do { \
        size_t size = below(8) ? sizeof ours : (size_t)below(12); \
        strcpy(ours, "untouched"), strcpy(theirs, "untouched"); \
        int a = OURS(snprintf)(ours, size, format, __VA_ARGS__); \
        int b = snprintf(theirs, size, format, __VA_ARGS__); \
        CHECK(a == b && !strcmp(ours, theirs), "%s: %.99s, not %.99s", format, ours, theirs); \
    } while (0)

/* A conversion with random options, followed by one that shows the arguments stayed in step. */
static const char *specification(const char *flags, const char *length, const char *conversions) {
    static char text[40];
    char *p = stpcpy(text, "<%");
    for (int i = below(4); i; i--) *p++ = flags[below(strlen(flags))];
    if (below(2)) p += sprintf(p, "%d", 1 + below(30));
    if (below(2)) p += sprintf(p, ".%.0d", below(16) ? below(20) : below(1200));
    sprintf(p, "%s%c|%%d", length, conversions[below(strlen(conversions))]);
    return text;
}

static double printable(void) {
    return below(2) ? random_double() : below(200001) / pow(below(2) ? 10 : 2, below(9));
}

static void check_printf(void) {
    static const char *const narrow[] = {"", "h", "hh"}, *const word[] = {"l", "z", "t"};
    uint64_t n = random_pattern();
    double x = printable();
    const char *format = specification("-+ #0", narrow[below(3)], "diuoxXb");
    PRINTS(format, (int)n, 7);
    format = specification("-+ #0", word[below(3)], "diuoxX");
    PRINTS(format, (long)n, 7);
    format = specification("-+ #0", below(2) ? "ll" : "j", "diuoxXB");
    PRINTS(format, n, 7);
    format = specification("-+ #0", below(2) ? "l" : "", "aAeEfF");
    PRINTS(format, x, 7);
    /* Not with #, where glibc drops the zeros of a number that rounds up to a power of ten. */
    format = specification("-+ 0", "", "gG");
    PRINTS(format, x, 7);
    format = specification("-", "", "s");
    const char *text = below(9) ? &"some words"[below(11)] : NULL;
    PRINTS(format, text, 7);
    int width = below(21) - 10, precision = below(12) - 3;
    PRINTS("%*.*d %% %-*c %*p", width, precision, (int)n, width, 'x', width, (void *)(size_t)n);
#if HAVE_QUAD
    if (below(64)) return;
    quad q = random_quad();
    char plain[20], wide[20], conversion = "aefg"[below(4)];
    precision = below(50);
    sprintf(plain, "%%.%d%c", precision, conversion);
    sprintf(wide, "%%.%dL%c", precision, conversion);
    OURS(sprintf)(ours, wide, q), strfromf128(theirs, sizeof theirs, plain, q);
    CHECK(!strcmp(ours, theirs), "%s: %.99s, not %.99s", wide, ours, theirs);
    q = TYPED(strtold, quad, char *, char **)(ours, NULL);
    CHECK(SAME(q, strtof128(ours, NULL)), "%.99s", ours);
#endif
}

#define READS(function, ...) \
    do { \
        char *end, *their_end; \
        errno = ours_errno = 0; \
        CHECK(SAME(OURS(function)(text, &end, ##__VA_ARGS__), \
                   function(text, &their_end, ##__VA_ARGS__)), "%.200s", text); \
        CHECK(end == their_end && errno == ours_errno, #function " %.200s", text); \
    } while (0)

static void check_strto(void) {
    static const char *const pieces[] = {
        " ", "-", "+", "0", "0x", "0X", ".", "e", "E-", "p", "1", "9", "17", "f", "z", "inf",
        "INITY", "nan", "(a_)", "(", "00", "308", "324", "2147483647", "2147483648", "4294967296",
        "9223372036854775807", "9223372036854775808", "18446744073709551615",
        "18446744073709551616",
    };
    char text[2000] = "";
    for (int i = below(6); i >= 0; i--) strcat(text, pieces[below(sizeof pieces / sizeof *pieces)]);
    int base = (int[]){0, 0, 10, 16, 2, 8, 36}[below(7)];
    READS(strtol, base); READS(strtoul, base); READS(strtoll, base); READS(strtoull, base);
    READS(strtod); READS(strtof);

    /* Midpoints between neighbours, whole, cut short or nudged, are the hardest to round. */
    double x = random_double();
    float y = x;
    long double middle = below(2) ? (x + (long double)nextafter(x, 0)) / 2
                                  : (y + (long double)nextafterf(y, 0)) / 2;
    sprintf(text, below(4) ? "%.*Le" : "%.*La", below(4) ? below(25) : 900, middle);
    if (strlen(text) > 900 && below(2)) text[890] = '1';
    char *end;
    CHECK(SAME(OURS(strtod)(text, &end), strtod(text, NULL)) && !*end, "%.200s", text);
    CHECK(SAME(OURS(strtof)(text, &end), strtof(text, NULL)) && !*end, "%.200s", text);
}

static void check_scanf(void) {
    static const char *const words[] = {"12", "-7", "+0x1f", "017", "3.25", "-1e3", "abc", "a-z]",
                                        "%", "", ",", "65537"};
    static const char *const formats[] = {
        "%d", "%i", "%u", "%x", "%o", "%hhd", "%hd", "%ld", "%lld", "%zu", "%f", "%lf", "%lg", "%s",
        "%2s", "%c", " %c", "%[a-c]", "%[^ ,]", "%[]a-]", "%n", "%*d", "%*s", "%%", ",", " ", "%1d",
    };
    char text[100] = "", format[100] = "";
    for (int i = below(4); i; i--)
        strcat(strcat(text, words[below(sizeof words / sizeof *words)]), below(4) ? " " : ",");
    for (int i = 0; i < 3; i++) strcat(format, formats[below(sizeof formats / sizeof *formats)]);
    _Alignas(8) char a[3][64] = {0}, b[3][64] = {0};
    int count = OURS(sscanf)(text, format, a[0], a[1], a[2]);
    CHECK(count == sscanf(text, format, b[0], b[1], b[2]) && !memcmp(a, b, sizeof a), "'%s' '%s'",
          text, format);
}

static void check_console(void) {
    int count, number;
    CHECK(OURS(printf)("%300d%n|", 5, &count) == 301 && count == 300, "%d", count);
    OURS(puts)("line"), OURS(putchar)('c'), OURS(fputs)("text", ours_stdout);
    CHECK(OURS(fwrite)("0123456789", 2, 5, ours_stdout) == 5, "count");
    sprintf(theirs, "%300d|line\nctext0123456789", 5);
    CHECK(!strcmp(console, theirs), "%s", console);
    OURS(sprintf)(ours, "%#g %#.3g %#.0g %#.2g", 1.0, 1e-5, 30.0, 99.9);
    CHECK(!strcmp(ours, "1.00000 1.00e-05 3.e+01 1.0e+02"), "%s", ours);

    keyboard = "\xff 42 first\nsecond line\nlast";
    CHECK(OURS(getchar)() == 0xff && OURS(scanf)("%d", &number) == 1 && number == 42, "%d", number);
    CHECK(!strcmp(OURS(fgets)(ours, 99, ours_stdin), " first\n"), "%s", ours);
    CHECK(!strcmp(OURS(fgets)(ours, 7, ours_stdin), "second"), "%s", ours);
    CHECK(OURS(ungetc)('!', ours_stdin) == '!' && !OURS(feof)(ours_stdin), "pushing back");
    CHECK(OURS(fread)(ours, 2, 9, ours_stdin) == 5, "count");
    CHECK(!memcmp(ours, "! line\nlast", 11), "%s", ours);
    CHECK(OURS(feof)(ours_stdin) && !OURS(fgets)(ours, 99, ours_stdin), "the end");
}

static void run(long rounds) {
    check_console();
    while (rounds--) check_printf(), check_strto(), check_scanf();
}
