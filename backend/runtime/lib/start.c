/* The first and last C code of a program. Requires a valid stack, and nothing else of RAM. */
#include <stdlib.h>

#include "runtime.h"

typedef void (*hook)(void);

extern hook __preinit_array_start[], __init_array_end[]; /* two tables that adjoin */
extern hook __fini_array_start[], __fini_array_end[];
extern volatile size_t __bss_start[], __bss_end[];
extern volatile size_t __data_start[], __data_end[], __data_load[]; /* only with a ROM */
int main(int argc, char **argv);

hook __isaforge_run_atexit;

void exit(int status) {
    if (__isaforge_run_atexit) __isaforge_run_atexit();
    for (hook *at = __fini_array_end; at != __fini_array_start;) (*--at)();
    __isaforge_exit(status);
}

__attribute__((noinline)) _Noreturn void __isaforge_start(void) {
    static char *argv[1];
    for (volatile size_t *at = __bss_start; at != __bss_end; at++) *at = 0;
    for (hook *at = __preinit_array_start; at != __init_array_end; at++) (*at)();
    exit(main(0, argv));
}

_Noreturn void __isaforge_start_from_rom(void) {
    volatile size_t *from = __data_load;
    for (volatile size_t *at = __data_start; at != __data_end; at++) *at = *from++;
    __isaforge_start();
}
