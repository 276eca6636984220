/* Error numbers, with Linux's values. */
#ifndef _ISAFORGE_ERRNO_H
#define _ISAFORGE_ERRNO_H

extern int errno;
#define errno errno

#define ENOENT 2
#define EIO 5
#define EBADF 9
#define EAGAIN 11
#define ENOMEM 12
#define EINVAL 22
#define EDOM 33
#define ERANGE 34
#define ENOSYS 38
#define EOVERFLOW 75
#define EILSEQ 84

#endif
