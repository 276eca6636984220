/* These programs print the same whatever the width of int and pointers, the byte order and the sign
 * of char, so that one native run is the oracle for every target. */
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define NOINLINE __attribute__((noinline))
#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define EACH(i, array) for (int i = 0; i < COUNT(array); i++)

/* The same value, which the optimiser cannot see. */
#define HIDE(x) ({ volatile __typeof__(x) hidden = (x); hidden; })

static uint32_t digest;

static NOINLINE void mix(uint64_t value) {
    digest = (digest << 5) + digest + (digest >> 29) + (uint32_t)value;
    digest = (digest << 3) - digest + (uint32_t)(value >> 32);
}

/* Print a line that depends on everything mixed since the last. */
static NOINLINE void report(const char *name) {
    while (*name) putchar(*name++);
    putchar(' ');
    for (int i = 0; i < 8; i++, digest <<= 4) putchar("0123456789abcdef"[digest >> 28]);
    putchar('\n');
}

#define SHOW(x) (mix((uint64_t)(x)), report(#x))
