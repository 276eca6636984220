/* Looks at the bytes of objects. Prints the line of each check that fails. */
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#if __BYTE_ORDER__ != __ORDER_BIG_ENDIAN__ || !defined __BIG_ENDIAN__ || defined __LITTLE_ENDIAN__
#error wrong macros
#endif

#define CHECK(test) ((test) ? 0 : printf("line %d\n", __LINE__))
#define HOLDS(object, bytes) CHECK(!memcmp(&(object), bytes, sizeof bytes - 1))
#define APART __attribute__((noinline))

typedef uint8_t four __attribute__((vector_size(4)));
union pun { uint32_t whole; uint16_t half[2]; uint8_t byte[4]; float real; };
struct mixed { char a, b; uint16_t c; uint32_t d; };
struct small { char a, b; };
struct fields { unsigned a : 4, b : 12; };
struct whole { unsigned a : 1, b : 16; long c : 24; char d; enum kind { A, B = 300 } e : 1 ? 16 : 2; };
union views { unsigned all : 16; struct { unsigned low : 8, high : 8; }; };

static const uint16_t table[] = {0x0102, 0x0304};
static const uint16_t wide[] = u"ab";
static const union pun constant = {.byte = {1, 2, 3, 4}};
struct mixed mixed = {1, 2, 0x0304, 0x05060708};
struct fields fields = {0x1, 0x234};
volatile struct whole whole = {1, 0x8234, -0x123456, 7, B};
volatile uint32_t input = 0x01020304;
double real = 1.0;

APART struct small swap(struct small s) { return (struct small){s.b, s.a}; }
APART struct mixed same(struct mixed m) { return m; }

APART void variadic(int n, ...) {
    va_list list;
    va_start(list, n);
    CHECK(va_arg(list, int) == 'x');
    CHECK(va_arg(list, long) == 0x01020304);
    CHECK(va_arg(list, struct small).b == 9);
    CHECK(va_arg(list, long long) == 0x0102030405060708);
    CHECK(va_arg(list, struct mixed).d == 0x05060708);
    CHECK(va_arg(list, double) == 2.5);
    va_end(list);
}

int main(void) {
    union pun folded = {0x01020304}, loaded = {input}, one = {.real = 1.0f};
    CHECK(folded.byte[0] == 1 && folded.half[1] == 0x0304);
    CHECK(loaded.byte[0] == 1 && loaded.half[1] == 0x0304);
    CHECK(one.byte[0] == 0x3f && constant.whole == 0x01020304);
    CHECK(((const uint8_t *)table)[1] == 2);
    CHECK(__builtin_bit_cast(struct small, (uint16_t)0x0102).a == 1);
    CHECK(((four)loaded.whole)[0] == 1);
    HOLDS(wide, "\0a\0b");
    HOLDS(real, "\x3f\xf0\0\0\0\0\0\0");
    HOLDS(mixed, "\1\2\3\4\5\6\7\10");

    uint32_t copy;
    char text[4] = "abc";
    memcpy(&copy, text, 4);
    CHECK(copy == 0x61626300);
    struct mixed back = same(mixed);
    HOLDS(back, "\1\2\3\4\5\6\7\10");
    CHECK(swap((struct small){1, 2}).a == 2);
    variadic(0, 'x', input, (struct small){8, 9}, 0x0102030405060708, mixed, 2.5);

    HOLDS(fields, "\x41\x23");
    CHECK(fields.a == 1 && fields.b == 0x234);
    CHECK(whole.b == 0x8234 && whole.c == -0x123456 && whole.d == 7 && whole.e == B);
    whole.b = 0x1234, whole.c = input, whole.e = A + 1;
    CHECK(whole.a == 1 && whole.b++ == 0x1234 && whole.b == 0x1235);
    CHECK(whole.c == 0x020304 && whole.d == 7 && whole.e == 1);
    union views views;
    views.all = input;
    CHECK(views.low == 4 && views.high == 3 && views.all == 0x0304);

    printf("%d %ld %llx %.2f %s\n", -2, 70000L, 0x123456789abcdef0, 2.5, "text");
}
