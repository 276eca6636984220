/* What the C library needs to run under QEMU's Linux, and the helpers that only llc calls. */
#include <stddef.h>
#include <stdint.h>

int main(void);

char benchmark_heap[HEAP_SIZE];

#if defined __riscv
#define REGISTERS(place) place(a7, a0, a1, a2, "ecall")
#elif defined __arm__
#define REGISTERS(place) place(r7, r0, r1, r2, "svc #0")
#else
#define REGISTERS(place) place(r6, r0, r1, r2, "trap0(#1)")
#endif

#ifdef __arm__
enum { EXIT = 1, READ = 3, WRITE = 4 };
#else
enum { EXIT = 93, READ = 63, WRITE = 64 };
#endif

#define SYSTEM_CALL(r_number, r_a, r_b, r_c, instruction) \
    register long n __asm__(#r_number) = number;          \
    register long x __asm__(#r_a) = a;                    \
    register long y __asm__(#r_b) = b;                    \
    register long z __asm__(#r_c) = c;                    \
    __asm__ volatile(instruction : "+r"(x) : "r"(n), "r"(y), "r"(z) : "memory");

static long system_call(long number, long a, long b, long c) {
    REGISTERS(SYSTEM_CALL)
    return x;
}

ptrdiff_t __isaforge_write(int fd, const void *data, size_t size) {
    return system_call(WRITE, fd, (long)data, size);
}

ptrdiff_t __isaforge_read(int fd, void *data, size_t size) {
    return system_call(READ, fd, (long)data, size);
}

_Noreturn void __isaforge_exit(int status) {
    for (;;) system_call(EXIT, status, 0, 0);
}

void _start(void) { __isaforge_exit(main()); }

#ifdef __arm__
/* A vector of 16 bytes comes back in r0-r3, where llc expects the quotient and remainder. */
typedef uint64_t both __attribute__((vector_size(16)));
uint64_t __udivdi3(uint64_t, uint64_t), __divdi3(uint64_t, uint64_t);

both __aeabi_uldivmod(uint64_t a, uint64_t b) {
    uint64_t q = __udivdi3(a, b);
    return (both){q, a - q * b};
}

both __aeabi_ldivmod(uint64_t a, uint64_t b) {
    uint64_t q = __divdi3(a, b);
    return (both){q, a - q * b};
}

#define COMPARE(name, test)                                                    \
    int __##name##df2(double, double), __##name##sf2(float, float);            \
    int __aeabi_dcmp##name(double a, double b) { return __##name##df2(a, b) test 0; } \
    int __aeabi_fcmp##name(float a, float b) { return __##name##sf2(a, b) test 0; }
COMPARE(eq, ==)
COMPARE(lt, <)
COMPARE(le, <=)
COMPARE(gt, >)
COMPARE(ge, >=)
#endif
