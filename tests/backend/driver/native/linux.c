/* The runtime's primitives as Linux system calls, for programs that have no other library. */
#include <stddef.h>

#if defined __riscv
enum { READ = 63, WRITE = 64, EXIT = 93 };
#define CALL "ecall"
#define PICK(riscv, mips, x86) riscv
#elif defined __mips64
enum { READ = 5000, WRITE = 5001, EXIT = 5058 };
#define CALL "syscall"
#define PICK(riscv, mips, x86) mips
#else
enum { READ = 3, WRITE = 4, EXIT = 1 };
#define CALL "int $0x80"
#define PICK(riscv, mips, x86) x86
#endif

__asm__(".pushsection .bss; .globl __heap_start, __heap_end\n"
        "__heap_start: .skip 262144; __heap_end: .popsection");

/* Not inlined, so that the kernel may change any register that a call may. */
__attribute__((noinline)) static long system_call(long number, long a, long b, long c) {
    register long n __asm__(PICK("a7", "$2", "eax")) = number;
    register long x __asm__(PICK("a0", "$4", "ebx")) = a;
    register long y __asm__(PICK("a1", "$5", "ecx")) = b;
    register long z __asm__(PICK("a2", "$6", "edx")) = c;
    register long result __asm__(PICK("a0", "$2", "eax"));
    __asm__ volatile(CALL : "=r"(result) : "r"(n), "r"(x), "r"(y), "r"(z) : "memory");
    return result;
}

/* The casts are for the 16-bit build, whose arguments have nothing in their upper halves. */
ptrdiff_t __isaforge_read(int fd, void *data, size_t size) {
    return system_call(READ, (short)fd, (long)data, (unsigned short)size);
}

ptrdiff_t __isaforge_write(int fd, const void *data, size_t size) {
    return system_call(WRITE, (short)fd, (long)data, (unsigned short)size);
}

void __isaforge_exit(int status) { system_call(EXIT, status, 0, 0); }

void __isaforge_start(void);

#ifdef __i386__
__attribute__((force_align_arg_pointer))
#endif
void enter(void) { __isaforge_start(); }
