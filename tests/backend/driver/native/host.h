/* What the runtime needs from a target, supplied by the host, and the means of comparing the two.
 *
 * The runtime is linked in with `ours_` before every name. A harness takes a number of rounds.
 */
#define _GNU_SOURCE
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "random.h"

/* Our function of the same name and type as the host's, or of the given type. */
#define OURS(name) ({ extern __typeof__(name) ours_##name; ours_##name; })
#define TYPED(name, result, ...) ({ extern result ours_##name(__VA_ARGS__); ours_##name; })

/* The runtime's int and size_t, which are narrower than the host's in its 16-bit build. */
#ifdef WORD_16
typedef int16_t our_int;
typedef uint16_t our_word;
#else
typedef int our_int;
typedef size_t our_word;
#endif

#define HEAP_SIZE 262144
__asm__(".bss; .globl ours___heap_start, ours___heap_end; .balign 16; .skip 3\n"
        "ours___heap_start: .skip 262144; ours___heap_end: .text");

static char console[4096];
static size_t console_size;
static const char *keyboard = "";

/* Both primitives move few bytes at a time, as they may. */
ssize_t ours___isaforge_write(int fd, const void *data, size_t size) {
    (void)fd;
    if (size > 7) size = 7;
    memcpy(console + console_size, data, size);
    console[console_size += size] = 0;
    return size;
}

ssize_t ours___isaforge_read(int fd, void *data, size_t size) {
    (void)fd;
    size = strnlen(keyboard, size > 3 ? 3 : size);
    memcpy(data, keyboard, size);
    keyboard += size;
    return size;
}

void ours___isaforge_exit(int status) { _exit(status); }
void (*ours___isaforge_run_atexit)(void);

static long checks, failures;

#define CHECK(claim, ...) \
    do { \
        checks++; \
        if (!(claim) && failures++ < 30) \
            printf("line %d: %.60s: ", __LINE__, #claim), printf(__VA_ARGS__), puts(""); \
    } while (0)

/* Equal bit for bit, or both NaN. */
#define SAME(x, y) \
    ({ \
        __typeof__(x) ours_ = (x), theirs_ = (y); \
        ours_ != ours_ ? theirs_ != theirs_ : !memcmp(&ours_, &theirs_, sizeof ours_); \
    })

static void run(long rounds);

int main(int argc, char **argv) {
    run(atol(argv[argc - 1]));
    printf("%ld checks, %ld failures\n", checks, failures);
    return 0;
}
