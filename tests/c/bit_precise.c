/* Integers of odd and great widths. The oracle is native clang. */
#include "show.h"

static const volatile uint64_t corners[] = {0, 5, 0x8000000000000000, -1, 0xfedcba9876543211};

#define WIDTH(N) \
    typedef unsigned _BitInt(N) u##N; \
    typedef _BitInt(N) s##N; \
    static NOINLINE void mix##N(u##N x) { \
        for (int done = 0; done < N; done += 64) mix((uint64_t)(x >> done)); \
    } \
    static NOINLINE u##N make##N(int i) { \
        return (u##N)corners[i] << (N > 64 ? N - 64 : 0) ^ (u##N)corners[i * 3 % COUNT(corners)]; \
    } \
    static NOINLINE void operate##N(u##N a, u##N b, int n) { \
        mix##N(a + b), mix##N(a - b), mix##N(a * b), mix##N(a << n), mix##N(a >> n); \
        mix##N((s##N)a >> n), mix##N((s##N)a >> (N / 2 + 1)), mix((int64_t)(s##N)a); \
        mix((a < b) + 2 * ((s##N)a <= (s##N)b) + 4 * (a == b)); \
        if (b) mix##N(a / b), mix##N(a % b); \
        if (b && (s##N)b != -1) mix##N((s##N)a / (s##N)b), mix##N((s##N)a % (s##N)b); \
    } \
    static void all##N(void) { \
        EACH(i, corners) EACH(j, corners) operate##N(make##N(i), make##N(j), (i * 37 + j * 11) % N); \
        report("width " #N); \
    }

WIDTH(5)
WIDTH(24)
WIDTH(33)
WIDTH(65)
WIDTH(128)

static NOINLINE void convert(u128 wide) {
    union { double real; uint64_t bits; } d = {(double)wide}, e = {(double)(s128)wide};
    union { float real; uint32_t bits; } f = {(float)(s65)wide};
    mix(d.bits), mix(e.bits), mix(f.bits);
    mix128((u128)(d.real / 2)), mix128((s128)(e.real / 3)), mix65((s65)(f.real / 2));
}

int main(void) {
    all5(), all24(), all33(), all65(), all128();
    EACH(i, corners) convert(make128(i)), convert(make128(i) >> 40);
    report("conversions");
    return 0;
}
