#ifndef _SETJMP_H
#define _SETJMP_H

/* The compiler defines the size, from the target's `abi`. */
typedef struct {
    _Alignas(long long) char __state[__ISAFORGE_JMP_BUF_SIZE__];
} jmp_buf[1];

#ifdef __ISAFORGE_CELL_BYTES__ /* a pointer counts bytes, and the routine wants its cell */
int __isaforge_setjmp(__SIZE_TYPE__ cell) __attribute__((returns_twice));
#define setjmp(env) __isaforge_setjmp((__SIZE_TYPE__)(env) / __ISAFORGE_CELL_BYTES__)
#else
int setjmp(jmp_buf env) __attribute__((returns_twice));
#endif
_Noreturn void longjmp(jmp_buf env, int value);

#define _setjmp setjmp
#define _longjmp longjmp

#endif
