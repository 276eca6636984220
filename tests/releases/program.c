/* What a release compiles, to print its machine IR. f(40) is the same whatever the width of int.
   Printed machine IR holds no data, so there is none here. */
#include <stdarg.h>
#include <stdint.h>

#define KEEP __attribute__((noinline))

KEEP uint16_t twice(uint16_t *p) { return *p * 2u; }

KEEP uint16_t onward(uint16_t *p) { return twice(p + 1); }

KEEP unsigned last(int count, ...) {
    va_list list;
    va_start(list, count);
    unsigned value = 0;
    while (count--) value = 3 * value ^ va_arg(list, unsigned);
    va_end(list);
    return value;
}

KEEP uint64_t wide(uint64_t a, uint16_t n) { return (a << 17) + (a ^ 0x123456789abcdef) - n; }

KEEP uint16_t growing(uint16_t n) {
    uint16_t room[n + 2];
    room[1] = n;
    return onward(room);
}

uint16_t f(uint16_t n) {
    uint16_t cells[8], sum = 0;
    for (int i = 0; i < 8; i++) *(volatile uint16_t *)&cells[i] = i;
    for (uint16_t i = 0; i < n; i++) {
        switch (i & 7) {
        case 0: sum += 0x1234; break;
        case 1: sum ^= twice(&cells[sum & 7]); break;
        case 2: cells[i >> 3 & 7] = sum; break;
        case 3: sum = sum > 999 ? sum - 999 : sum * 5u; break;
        case 4: sum += last(7, 1u, 2u, 3u, 4u, 5u, 0u + sum, 0u + i); break;
        case 5: __asm__ volatile("" : "+r"(sum)); break;
        case 6: sum += wide(sum, i) >> 24; break;
        default: sum -= growing(i);
        }
    }
    return sum;
}
