/* What depends on bytes within cells, and on pointers. The status is the first check that fails. */
#include <stdint.h>
#include <string.h>

#define APART __attribute__((noinline))

struct node { struct node *next; char tag; short value; };
struct __attribute__((packed)) tight { char before; const char *text; short number; };

static volatile int one = 1, minus_three = -3;
static char odd[5] = "abcd", after = 'z';
static short squares[8] = {0, 1, 4, 9, 16, 25, 36, 49};
static struct node last = {0, 'c', 300}, middle = {&last, 'b', 20}, first = {&middle, 'a', 1};
static volatile struct tight tight = {7, odd + 3, -2};
static char *volatile inside = &odd[1];

APART int sum_list(const struct node *at) {
    int sum = 0;
    for (; at; at = at->next) sum += at->value + (at->tag - 'a');
    return sum;
}

APART int backwards(const short *end, int count) {
    int sum = 0;
    while (count--) sum += sum + *--end;
    return sum;
}

APART int at_offset(const short *base, int index) { return base[index] + base[-1]; }

/* Neither the pointer nor the count is a whole number of cells, but their sum is. */
APART int meeting(const char *bytes, int count) { return *(const short *)(bytes + count); }

APART void reverse(char *text) {
    for (char *end = text + strlen(text) - 1; text < end; text++, end--) {
        char kept = *text;
        *text = *end, *end = kept;
    }
}

static int twice(int x) { return x + x; }
static int (*volatile action)(int) = twice;

int main(void) {
    if (sum_list(&first) != 324) return 1;
    if (backwards(squares + 8, 2 + one) != 293) return 2;
    if (at_offset(squares + 5 + one, minus_three) != 34) return 3;
    if (meeting((char *)squares + one, 5 * one) != 9) return 4;
    if (*inside != 'b' || inside[minus_three + 2] != 'a' || inside - odd != 1) return 5;
    if (*tight.text != 'd' || tight.number != -2 || tight.before != 7) return 6;
    reverse(inside);
    if (strcmp(odd, "adcb") || after != 'z') return 7;

    union { uint32_t whole; unsigned char bytes[4]; } both = {0x01020304};
    both.bytes[one] = both.bytes[2 * one] = 0x80;
    if (both.whole != 0x01808004) return 8;

    /* A pointer that travels as an integer, and as bytes. */
    volatile uintptr_t number = (uintptr_t)&squares[2];
    number += sizeof(short);
    short *pointer = (short *)number, *copy;
    memcpy(&copy, &pointer, one * sizeof pointer);
    if (*copy != 9 || copy != squares + 3) return 9;

    char local[7] = "......";
    memcpy(local + one, odd, 2 + one);
    if (memcmp(local, ".adc..", 7)) return 10;
    return action(21) == 42 ? 0 : 11;
}
