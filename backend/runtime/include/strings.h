/* The BSD string functions. */
#ifndef _ISAFORGE_STRINGS_H
#define _ISAFORGE_STRINGS_H

#include <string.h>

int bcmp(const void *, const void *, size_t);
void bzero(void *, size_t);

#endif
