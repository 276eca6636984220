/* Stack allocation. */
#ifndef _ISAFORGE_ALLOCA_H
#define _ISAFORGE_ALLOCA_H

#include <stddef.h>

#define alloca(size) __builtin_alloca(size)

#endif
