/* A little of everything, with the same output whatever the width of int. */
#include <stdint.h>
#include <stdio.h>

#define KEEP __attribute__((noinline))

#define MIX(name, U, S)                                                          \
    KEEP static U name(U a, U b) {                                               \
        U sum = (U)(a + b) ^ (U)(a - b);                                         \
        sum += (a | b) - (a & (U)~b);                                            \
        sum ^= (U)(1u * a << (b & 7)) + (a >> (b & 7)) + (U)((S)a >> (b & 7));   \
        sum += (U)((S)a >> 3) + (a >> 5);                                        \
        sum += (a < b) + 2 * ((S)a < (S)b) + 4 * (a == b) + 8 * ((S)a >= -3);    \
        return sum + (U)(1u * a * b) + a / (b | 1) + (U)((S)a % (S)((b & 63) + 2)); \
    }
MIX(mix8, uint8_t, int8_t)
MIX(mix16, uint16_t, int16_t)
MIX(mix32, uint32_t, int32_t)
MIX(mix64, uint64_t, int64_t)

static volatile int8_t bytes[5] = {1, -2, 3, -4, 5};
static volatile int16_t halves[3] = {-300, 2, 7000};
static volatile uint32_t seed = 0x9e3779b9;

KEEP static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

KEEP static int step(int code, int x) {
    switch (code) {
    case 0: return x + 3;
    case 1: return x * 5;
    case 2: return x - fibonacci(3);
    case 3: return x >> 1;
    case 4: return -x;
    case 5: return x ^ 0x155;
    case 90: return x | 8;
    default: return x;
    }
}

KEEP static int many(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j) {
    volatile int16_t room[1200];
    room[a] = (int16_t)j, room[1199] = (int16_t)i;
    return step(a, b) - c + step(d, e) * f - g + h + room[a] - room[1199];
}

static int (*volatile pointer)(int, int) = step;

int main(void) {
    uint64_t a = seed, b = 7;
    for (int i = 0; i < 4; i++) {
        a = a * 0x10003 + mix64(a, b), b = mix32((uint32_t)b, (uint32_t)a) + (a << 32);
        printf("%u %u %lx %llx\n", mix8((uint8_t)a, (uint8_t)b), mix16((uint16_t)a, (uint16_t)b),
               (unsigned long)(uint32_t)b, (unsigned long long)a);
    }
    int x = 11;
    for (int i = 0; i < 7; i++) x = pointer(i, x);
    for (int i = 0; i < 3; i++) {
        bytes[i + 1] = (int8_t)(bytes[i] - bytes[i + 2]);
        halves[i] = (int16_t)(halves[i] + bytes[i + 1]);
        printf("%d %d %u ", bytes[i + 1], halves[i], (uint16_t)halves[i]);
    }
    printf("%s %d %d %d\n", "done", x, fibonacci(10), many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10));
    return 3;
}
