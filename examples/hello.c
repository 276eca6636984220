#include <stdio.h>

static unsigned gcd(unsigned a, unsigned b) { return b ? gcd(b, a % b) : a; }

int main(void) {
    volatile unsigned a = 1071, b = 462;
    printf("Hello from a %d-bit machine: gcd(%u, %u) = %u\n", (int)(8 * sizeof(void *)), a, b, gcd(a, b));
    return 0;
}
