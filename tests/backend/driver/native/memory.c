/* Strings, character classes, sorting and the heap. */
#include "host.h"

#include <ctype.h>

static int sign(int n) { return (n > 0) - (n < 0); }

#define AGREE(f, ...) CHECK(OURS(f)(__VA_ARGS__) == (f)(__VA_ARGS__), "%s, %s", a, b)
#define ORDER(f, ...) CHECK(sign(OURS(f)(__VA_ARGS__)) == sign((f)(__VA_ARGS__)), "%s, %s", a, b)

/* Run both on copies of one buffer, which the arguments call `m`. */
#define WRITES(f, ...) \
    do { \
        _Alignas(16) char ours[320], theirs[320], *m; \
        memcpy(ours, noise, sizeof ours), memcpy(theirs, noise, sizeof ours); \
        m = ours; \
        char *result = OURS(f)(__VA_ARGS__); \
        m = theirs; \
        char *expected = (f)(__VA_ARGS__); \
        CHECK((result ? theirs + (result - ours) : NULL) == expected && \
              !memcmp(ours, theirs, sizeof ours), #f " %d, %d, %zu", i, j, n); \
    } while (0)

static void random_text(char *text, int length) {
    while (length--) *text++ = "aabA,\xe9"[below(6)];
    *text = 0;
}

static void check_strings(void) {
    char a[20], b[20], noise[320];
    random_text(a, below(12)), random_text(b, below(4));
    for (size_t k = 0; k < sizeof noise; k++) noise[k] = random_bits();
    noise[99] = 0;
    int i = below(40), j = below(40), c = below(5) ? b[0] : below(512);
    size_t n = below(100), few = below(8);
    WRITES(memcpy, m + i, m + 160 + j, n); WRITES(memmove, m + i, m + j, n);
    WRITES(memset, m + i, c, n); WRITES(memccpy, m + i, m + 160, noise[170], n);
    WRITES(strcpy, m + i, a); WRITES(stpcpy, m + i, a); WRITES(strncpy, m + i, a, few);
    WRITES(strcat, m + i, a); WRITES(strncat, m + i, a, few);
    memmove(noise + 160 + j, noise + i, below(100));
    ORDER(memcmp, noise + i, noise + 160 + j, n);
    ORDER(strcmp, a, b); ORDER(strncmp, a, b, few); ORDER(strcasecmp, a, b);
    AGREE(memchr, noise, c, n); AGREE(strlen, a); AGREE(strnlen, a, few); AGREE(strchr, a, c);
    AGREE(strrchr, a, c); AGREE(strstr, a, b); AGREE(strspn, a, b); AGREE(strcspn, a, b);
    AGREE(strpbrk, a, b);

    char *copy = OURS(strdup)(a), *x = OURS(strtok)(copy, b), *y = strtok(a, b);
    while (x && y && !strcmp(x, y)) x = OURS(strtok)(NULL, b), y = strtok(NULL, b);
    CHECK(!x && !y, "%s", b);
    OURS(free)(copy);
}

#define CLASS(f) CHECK(!OURS(f)(c) == !f(c), "%d", c)

static void check_characters(int c) {
    CLASS(isalnum); CLASS(isalpha); CLASS(isblank); CLASS(iscntrl); CLASS(isdigit); CLASS(isgraph);
    CLASS(islower); CLASS(isprint); CLASS(ispunct); CLASS(isspace); CLASS(isupper); CLASS(isxdigit);
    CHECK(OURS(tolower)(c) == tolower(c) && OURS(toupper)(c) == toupper(c), "%d", c);
}

static size_t element_size;
static int by_bytes(const void *a, const void *b) { return memcmp(a, b, element_size); }

static void check_sort(void) {
    static char ours[8000], theirs[8000];
    size_t count = below(200), size = element_size = 1 + below(24);
    int range = 1 + below(below(2) ? 3 : 256);
    for (size_t i = 0; i < count * size; i++) ours[i] = theirs[i] = below(range);
    OURS(qsort)(ours, count, size, by_bytes), qsort(theirs, count, size, by_bytes);
    CHECK(!memcmp(ours, theirs, count * size), "%zu of %zu", count, size);
    char *key = theirs + below(count + 2) * size;
    char *found = OURS(bsearch)(key, ours, count, size, by_bytes);
    CHECK(found ? !by_bytes(found, key) : !bsearch(key, ours, count, size, by_bytes), "%zu", count);
}

/* Values are decided only when two open ones meet, and the likely pivot is made the smaller. This
 * drives any plain quicksort to quadratic time. */
enum { HOSTILE = 4000 };
static int values[HOSTILE], decided, suspect, comparisons;

static int hostile(const void *left, const void *right) {
    int a = *(const int *)left, b = *(const int *)right;
    comparisons++;
    if (values[a] == HOSTILE && values[b] == HOSTILE) values[a == suspect ? a : b] = decided++;
    suspect = values[a] == HOSTILE ? a : values[b] == HOSTILE ? b : suspect;
    return values[a] - values[b];
}

static void check_worst_sort(void) {
    static int order[HOSTILE];
    for (int i = 0; i < HOSTILE; i++) order[i] = i, values[i] = HOSTILE;
    OURS(qsort)(order, HOSTILE, sizeof *order, hostile);
    CHECK(comparisons < HOSTILE * 12 * 5, "%d", comparisons);
    for (int i = 1; i < HOSTILE; i++) CHECK(values[order[i - 1]] <= values[order[i]], "%d", i);
}

static void check_heap(long rounds) {
    enum { SLOTS = 200 };
    extern unsigned char ours___heap_start[], ours___heap_end[];
    static unsigned char *blocks[SLOTS];
    static size_t sizes[SLOTS];
    while (rounds--) {
        int slot = below(SLOTS), way = below(5);
        size_t size = below(below(8) ? 100 : 40000), kept = 0, alignment = 2 * sizeof(size_t);
        unsigned char *p = blocks[slot];
        if (way == 0) {
            if (!(p = OURS(realloc)(p, size))) continue;
            kept = size < sizes[slot] ? size : sizes[slot];
        } else {
            size_t intact = 0;
            while (intact < sizes[slot] && p[intact] == slot) intact++;
            CHECK(intact == sizes[slot], "slot %d", slot);
            OURS(free)(p);
            if (way == 1) p = OURS(calloc)(size, 1);
            else if (way == 2) p = OURS(aligned_alloc)(alignment <<= below(6), size);
            else p = OURS(malloc)(size);
        }
        blocks[slot] = p, sizes[slot] = p ? size : 0;
        if (!p) continue;
        CHECK((size_t)p % alignment == 0, "%p", p);
        CHECK(p >= ours___heap_start && p + size <= ours___heap_end, "%p", p);
        if (kept) CHECK(p[0] == slot && !memcmp(p, p + 1, kept - 1), "realloc");
        if (way == 1 && size) CHECK(p[0] == 0 && !memcmp(p, p + 1, size - 1), "calloc");
        memset(p, slot, size);
    }
    for (int slot = 0; slot < SLOTS; slot++) OURS(free)(blocks[slot]);
    CHECK(!OURS(malloc)(HEAP_SIZE) && !OURS(malloc)(SIZE_MAX - 3), "too much");
    CHECK(!OURS(calloc)(SIZE_MAX / 2 + 2, 2), "overflow");
    CHECK(OURS(malloc)(HEAP_SIZE - 64), "everything freed is one block again");
}

static void run(long rounds) {
    for (int c = EOF; c < 256; c++) check_characters(c);
    for (long i = 0; i < rounds; i++) check_strings();
    for (long i = 0; i < rounds / 16; i++) check_sort();
    check_worst_sort();
    check_heap(4 * rounds);
}
