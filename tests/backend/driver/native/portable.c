/* A plain C program whose output depends on neither word size nor byte order.
 *
 * Built for the host it uses glibc and the hardware; built for another CPU, only our runtime.
 */
#define _GNU_SOURCE
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "random.h"

static void integers(void) {
    uint64_t a = random_pattern(), b = random_pattern();
    if (!(uint16_t)b) b++;
    int count = below(64);
    printf("%" PRIu64 " %#" PRIx64 " %" PRIo64 " %" PRId64 " %" PRId64 "\n", a * b, a / b, a % b,
           (int64_t)(a | 1) / (int64_t)b, (int64_t)(a | 1) % (int64_t)b);
    printf("%" PRIX64 " %" PRIX64 " %" PRId64 " %+" PRId32 " %" PRIu32 " %hd %hhd\n", a << count,
           a >> count, (int64_t)a >> count, (int32_t)(a | 1) / (int32_t)b,
           (uint32_t)a % (uint32_t)b, (int)a, (int)b);
    char text[80];
    sprintf(text, "%lld", (long long)a);
    printf("%llx %llx\n", strtoll(text, NULL, 0), strtoull(text, NULL, 16));
}

/* A NaN's sign is not specified. */
static void show(double x) { printf("%a ", x == x ? x : NAN); }

static void reals(void) {
    double a = random_double(), b = random_double(), c = random_double();
    float x = random_float(), y = random_float();
    uint64_t n = random_pattern();
    show(a + b), show(a - b), show(a * b), show(a / b), show((float)a);
    show(x + y), show(x * y), show(x / y), show(sqrtf(x)), show(fmaf(x, y, (float)c));
    show((double)n), show((float)(int64_t)n), show((int32_t)n), show((float)(uint32_t)n);
    show(sqrt(a)), show(fma(a, b, c)), show(fmod(a, b)), show(floor(a)), show(rint(b));
    show(ldexp(a, (int16_t)n));
    printf("%d%d%d %lld\n", a < b, a >= b, x == y, fabs(a) < 9e18 ? (long long)a : 0);

    char text[400];
    int precision = below(20);
    snprintf(text, sizeof text, "%.*e", precision, a);
    printf("%s %.*f %12g %.3a ", text, precision, b, c, a);
    show(strtod(text, NULL)), show(strtof(text, NULL));
    /* As floats, to hide the last bit, in which two libraries may differ. */
    show((float)sin(a)), show((float)exp(b)), show((float)log(c)), show((float)atan(a));
    show((float)pow(fabs(x), y));
    putchar('\n');
}

#if HAVE_QUAD
static void show_quad(quad x) {
    char text[80];
    if (x != x) x = NAN;
#ifdef __GLIBC__
    strfromf128(text, sizeof text, "%a", x);
#else
    sprintf(text, "%La", x);
#endif
    printf(" %s", text);
}
#endif

static void quads(void) {
#if HAVE_QUAD
    quad a = random_quad(), b = random_quad();
    printf("quad %d %lld ", a < b, a > -9e18 && a < 9e18 ? (long long)a : 0);
    show((double)a), show((float)b);
    show_quad(a + b), show_quad(a * b), show_quad(a / b), show_quad(random_double());
    show_quad((int64_t)random_pattern());
    putchar('\n');
#endif
}

static int by_text(const void *a, const void *b) { return strcmp(a, b); }

static void strings(void) {
    static char words[40][6];
    for (int i = 0; i < 40; i++) sprintf(words[i], "%x", below(30000));
    qsort(words, 40, sizeof *words, by_text);
    memmove(words[1], words[0], 20 * sizeof *words);
    memset(words[30], 'z', 29);
    for (int i = 0; i < 40; i++) fputs(words[i], stdout);
    putchar('\n');
}

static void first(void) { puts("registered first"); }
static void second(void) { puts("registered second"); }
__attribute__((constructor)) static void before(void) { puts("constructor"); }
__attribute__((destructor)) static void after(void) { puts("destructor"); }

int main(int argc, char **argv) {
    atexit(first), atexit(second);
    for (int i = 0; i < 400; i++) integers(), reals();
    strings();
    for (int i = 0; i < 200; i++) quads();
    return argv[argc] != NULL;
}
