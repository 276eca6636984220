/* What the runtime's files share, and the three primitives that each target supplies. */
#ifndef _ISAFORGE_RUNTIME_H
#define _ISAFORGE_RUNTIME_H

#include <limits.h>
#include <stddef.h>
#include <stdint.h>

#define WORD_BITS (__SIZEOF_SIZE_T__ * 8)
#define NOINLINE __attribute__((noinline))
#define INLINE static inline __attribute__((always_inline))

#define PASTE(a, b, c) a##b##c
#define JOIN(a, b, c) PASTE(a, b, c)

/* Where byte `index`, counted from the least significant, lies in a number of `size` bytes. */
#define BYTE_AT(index, size) \
    (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? (size) - 1 - (index) : (index))

/* A machine word that may overlay any object. */
typedef size_t __attribute__((may_alias)) word;

ptrdiff_t __isaforge_write(int fd, const void *data, size_t size);
ptrdiff_t __isaforge_read(int fd, void *data, size_t size);
_Noreturn void __isaforge_exit(int status);

/* The critical section of an atomic operation. The first gives a state for the second to restore. */
size_t __isaforge_atomic_enter(void);
void __isaforge_atomic_leave(size_t state);

/* Set by atexit, so that programs which never call it link none of it. */
extern void (*__isaforge_run_atexit)(void);

INLINE int is_digit(int c) { return (unsigned)c - '0' < 10; }
INLINE int is_space(int c) { return c == ' ' || (unsigned)c - '\t' < 5; }

/* The value of a digit in bases up to 36, and 36 for anything else. */
INLINE unsigned digit_value(int c) {
    unsigned letter = (unsigned)(c | 32) - 'a';
    return is_digit(c) ? (unsigned)c - '0' : letter < 26 ? letter + 10 : 36;
}

#endif
