/* The heap, between the linker's __heap_start and __heap_end.
 *
 * Blocks lie end to end below `top`, each led by a word that holds its size. A free block repeats
 * its size in its last word, so that both neighbours merge with it at once: no two free blocks
 * touch, and none touches `top`. Free blocks are listed by the power of two of their size.
 */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "runtime.h"

extern char __heap_start[], __heap_end[];

typedef struct __attribute__((may_alias)) block {
    size_t head;
    struct block *next, *previous; /* Only while it is free. */
} block;

enum {
    FREE = 1,
    AFTER_FREE = 2,
    HEAD = sizeof(size_t),
    ALIGN = _Alignof(max_align_t) > 2 * HEAD ? _Alignof(max_align_t) : 2 * HEAD,
    SMALLEST = (sizeof(block) + HEAD + ALIGN - 1) & -ALIGN,
    BINS = WORD_BITS / 2,
    /* Blocks tried in a list before a larger class is, which bounds the usual search. */
    PATIENCE = 8,
};

static block *bins[BINS];
static char *top;

INLINE size_t size_of(const block *b) { return b->head & ~(size_t)(FREE | AFTER_FREE); }
INLINE block *at(void *base, size_t offset) { return (block *)((char *)base + offset); }
INLINE block *block_of(void *data) { return (block *)((char *)data - HEAD); }

static NOINLINE block **bin_for(size_t size) {
    block **bin = bins;
    for (; size >= 2 * SMALLEST && bin != bins + BINS - 1; size >>= 1) bin++;
    return bin;
}

static NOINLINE void unlist(block *b) {
    if (b->next) b->next->previous = b->previous;
    if (b->previous) b->previous->next = b->next;
    else *bin_for(size_of(b)) = b->next;
}

static NOINLINE void release(block *b) {
    size_t size = size_of(b);
    block *after = at(b, size);
    if (b->head & AFTER_FREE) {
        size_t before = ((word *)b)[-1];
        b = (block *)((char *)b - before), size += before;
        unlist(b);
    }
    if ((char *)after == top) {
        top = (char *)b;
        return;
    }
    if (after->head & FREE) {
        unlist(after);
        size += size_of(after), after = at(b, size);
    }
    after->head |= AFTER_FREE;
    ((word *)after)[-1] = size;
    block **bin = bin_for(size);
    b->head = size | FREE, b->previous = NULL, b->next = *bin;
    if (*bin) (*bin)->previous = b;
    *bin = b;
}

/* Give back what a block in use has beyond `size`, and return its data. */
static NOINLINE void *trim(block *b, size_t size) {
    size_t spare = size_of(b) - size;
    if (spare >= SMALLEST) {
        b->head -= spare;
        at(b, size)->head = spare;
        release(at(b, size));
    }
    return at(b, HEAD);
}

static NOINLINE void claim(block *b) {
    unlist(b);
    b->head &= ~(size_t)FREE;
    at(b, size_of(b))->head &= ~(size_t)AFTER_FREE;
}

/* SIZE_MAX, which never fits, stands for a size that overflows. */
static size_t block_size(size_t request) {
    if (request > SIZE_MAX - HEAD - ALIGN) return SIZE_MAX;
    size_t size = (request + HEAD + ALIGN - 1) & -(size_t)ALIGN;
    return size < SMALLEST ? SMALLEST : size;
}

static int grow(size_t size) {
    uintptr_t end = (uintptr_t)__heap_end;
    if ((uintptr_t)top > end || size > end - (uintptr_t)top) return 0;
    top += size;
    return 1;
}

static NOINLINE void *reuse(size_t size, size_t patience) {
    for (block **bin = bin_for(size); bin != bins + BINS; bin++) {
        size_t tries = patience;
        for (block *b = *bin; b && tries; b = b->next, tries--) {
            if (size_of(b) < size) continue;
            claim(b);
            return trim(b, size);
        }
    }
    return NULL;
}

/* Never inlined, so that calloc and realloc use a program's own malloc if it has one. */
NOINLINE void *malloc(size_t request) {
    if (!top) top = __heap_start + (-((uintptr_t)__heap_start + HEAD) & (ALIGN - 1));
    size_t size = block_size(request);
    void *data = reuse(size, PATIENCE);
    if (data) return data;
    block *b = (block *)top;
    if (grow(size)) {
        b->head = size;
        return at(b, HEAD);
    }
    if (!(data = reuse(size, SIZE_MAX))) errno = ENOMEM;
    return data;
}

NOINLINE void free(void *data) {
    if (data) release(block_of(data));
}

void *calloc(size_t count, size_t size) {
    size_t total;
    if (__builtin_mul_overflow(count, size, &total)) total = SIZE_MAX;
    void *data = malloc(total);
    return data ? memset(data, 0, total) : NULL;
}

void *realloc(void *data, size_t request) {
    if (!data) return malloc(request);
    block *b = block_of(data), *after = at(b, size_of(b));
    size_t size = block_size(request), old = size_of(b);
    if (size > old) {
        if ((char *)after == top) {
            if (grow(size - old)) b->head += size - old;
        } else if (after->head & FREE && size_of(after) >= size - old) {
            claim(after);
            b->head += size_of(after);
        }
    }
    if (size <= size_of(b)) return trim(b, size);
    void *moved = malloc(request);
    if (moved) memcpy(moved, data, old - HEAD), free(data);
    return moved;
}

void *aligned_alloc(size_t alignment, size_t request) {
    if (!alignment || alignment & (alignment - 1)) return errno = EINVAL, NULL;
    if (alignment <= ALIGN) return malloc(request);
    size_t size = block_size(request), padded = size + alignment + SMALLEST;
    char *data = malloc(padded < size ? SIZE_MAX : padded);
    if (!data) return NULL;
    size_t lead = SMALLEST + (-((uintptr_t)data + SMALLEST) & (alignment - 1));
    block *front = block_of(data), *b = at(front, lead);
    b->head = size_of(front) - lead;
    front->head -= b->head;
    release(front);
    return trim(b, size);
}
