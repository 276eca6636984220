/* Console input and output. The only streams are stdin, stdout and stderr. */
#ifndef _ISAFORGE_STDIO_H
#define _ISAFORGE_STDIO_H

#include <stddef.h>

#define EOF (-1)
#define BUFSIZ 256
#define _IOFBF 0
#define _IOLBF 1
#define _IONBF 2

typedef struct __isaforge_file FILE;

extern FILE *stdin, *stdout, *stderr;
#define stdin stdin
#define stdout stdout
#define stderr stderr

#define __PRINTS(text, rest) __attribute__((__format__(__printf__, text, rest)))
#define __SCANS(text, rest) __attribute__((__format__(__scanf__, text, rest)))

int printf(const char *__restrict, ...) __PRINTS(1, 2);
int fprintf(FILE *__restrict, const char *__restrict, ...) __PRINTS(2, 3);
int sprintf(char *__restrict, const char *__restrict, ...) __PRINTS(2, 3);
int snprintf(char *__restrict, size_t, const char *__restrict, ...) __PRINTS(3, 4);
int vprintf(const char *__restrict, __builtin_va_list) __PRINTS(1, 0);
int vfprintf(FILE *__restrict, const char *__restrict, __builtin_va_list) __PRINTS(2, 0);
int vsprintf(char *__restrict, const char *__restrict, __builtin_va_list) __PRINTS(2, 0);
int vsnprintf(char *__restrict, size_t, const char *__restrict, __builtin_va_list) __PRINTS(3, 0);

int scanf(const char *__restrict, ...) __SCANS(1, 2);
int fscanf(FILE *__restrict, const char *__restrict, ...) __SCANS(2, 3);
int sscanf(const char *__restrict, const char *__restrict, ...) __SCANS(2, 3);
int vscanf(const char *__restrict, __builtin_va_list) __SCANS(1, 0);
int vfscanf(FILE *__restrict, const char *__restrict, __builtin_va_list) __SCANS(2, 0);
int vsscanf(const char *__restrict, const char *__restrict, __builtin_va_list) __SCANS(2, 0);

#undef __PRINTS
#undef __SCANS

int putchar(int);
int putc(int, FILE *);
int fputc(int, FILE *);
int puts(const char *);
int fputs(const char *__restrict, FILE *__restrict);
size_t fwrite(const void *__restrict, size_t, size_t, FILE *__restrict);
void perror(const char *);

int getchar(void);
int getc(FILE *);
int fgetc(FILE *);
int ungetc(int, FILE *);
char *fgets(char *__restrict, int, FILE *__restrict);
size_t fread(void *__restrict, size_t, size_t, FILE *__restrict);

int feof(FILE *);
int ferror(FILE *);
void clearerr(FILE *);
int fflush(FILE *);
void setbuf(FILE *__restrict, char *__restrict);
int setvbuf(FILE *__restrict, char *__restrict, int, size_t);

#endif
