#ifndef _SETJMP_H
#define _SETJMP_H

/* The compiler defines the size, from the target's `abi`. */
typedef struct {
    _Alignas(long long) char __state[__ISAFORGE_JMP_BUF_SIZE__];
} jmp_buf[1];

int setjmp(jmp_buf env) __attribute__((returns_twice));
_Noreturn void longjmp(jmp_buf env, int value);

#define _setjmp setjmp
#define _longjmp longjmp

#endif
