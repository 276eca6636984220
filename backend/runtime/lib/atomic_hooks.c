/* What a machine with interrupts or several processors replaces. They are in a file of their own so
 * that clang cannot inline them. */
#include "runtime.h"

size_t __isaforge_atomic_enter(void) { return 0; }
void __isaforge_atomic_leave(size_t state) { (void)state; }

void fence(void) __asm__("__sync_synchronize");
void fence(void) {}
