extern int use(volatile void *, int);
extern int table[];

int slots(int a, int b) {
    volatile int small[3];
    volatile char large[3000];
    small[1] = a, large[0] = b, large[2999] = a;
    return use(small, 12345) + use(large, a) + small[2] + b;
}

int far(int a, int b, unsigned c) {
    while (a < b) {
        if (a != table[3]) __asm__ volatile(".space 9000" ::: "memory");
        if (c > 4321) __asm__ volatile(".space 9000");
        a += table[c++];
    }
    return a;
}

int dynamic(int n, int b) {
    if (!n) return b;
    volatile int fixed = b;
    return use(__builtin_alloca(n), b) + fixed + n;
}

int crowded(int a, int b, int c) {
    for (; a < b; a += c)
        if (a != c) __asm__ volatile(".space 9000" : "+r"(a), "+r"(b), "+r"(c));
    return a + b + c;
}
