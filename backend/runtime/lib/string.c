/* string.h, strings.h and ctype.h.
 *
 * Words are accessed only at aligned addresses and never beyond an object's end.
 */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "runtime.h"

typedef unsigned char byte;

enum { WORD = sizeof(word) };

INLINE size_t misalignment(const void *p) { return (uintptr_t)p & (WORD - 1); }

/* Whether stepping both pointers reaches a word boundary in both, with a word left to handle. */
INLINE int words_pay(const void *a, const void *b, size_t n) {
    return n >= 2 * WORD && misalignment(a) == misalignment(b);
}

/* Also right for overlapping ranges when `to` is the lower. */
INLINE void copy_up(byte *to, const byte *from, size_t n) {
    byte *end = to + n;
    if (words_pay(to, from, n)) {
        while (misalignment(to)) *to++ = *from++;
        byte *stop = to + ((size_t)(end - to) & -(size_t)(4 * WORD));
        for (; to != stop; to += 4 * WORD, from += 4 * WORD) {
            ((word *)to)[0] = ((const word *)from)[0];
            ((word *)to)[1] = ((const word *)from)[1];
            ((word *)to)[2] = ((const word *)from)[2];
            ((word *)to)[3] = ((const word *)from)[3];
        }
        for (stop = end - misalignment(end); to != stop; to += WORD, from += WORD)
            *(word *)to = *(const word *)from;
    }
    while (to != end) *to++ = *from++;
}

/* Compilers may copy a struct onto itself with memcpy, which copy_up allows. */
NOINLINE void *memcpy(void *to, const void *from, size_t n) {
    copy_up(to, from, n);
    return to;
}

void *memmove(void *target, const void *source, size_t n) {
    if ((uintptr_t)target - (uintptr_t)source >= n) {
        copy_up(target, source, n);
        return target;
    }
    byte *to = (byte *)target + n;
    const byte *from = (const byte *)source + n;
    if (words_pay(to, from, n)) {
        while (misalignment(to)) *--to = *--from;
        for (byte *stop = (byte *)target + (-(uintptr_t)target & (WORD - 1)); to != stop;) {
            to -= WORD, from -= WORD;
            *(word *)to = *(const word *)from;
        }
    }
    while (to != target) *--to = *--from;
    return target;
}

NOINLINE void *memset(void *target, int c, size_t n) {
    byte *to = target, *end = to + n;
    if (n >= 2 * WORD) {
        while (misalignment(to)) *to++ = c;
        /* Filling the first word bytewise yields the pattern without a multiply or a shift. */
        word pattern = 0;
        if (c) {
            const word *first = (word *)to;
            do *to++ = c;
            while (misalignment(to));
            pattern = *first;
        }
        for (byte *stop = to + ((size_t)(end - to) & -(size_t)(4 * WORD)); to != stop;) {
            ((word *)to)[0] = ((word *)to)[1] = ((word *)to)[2] = ((word *)to)[3] = pattern;
            to += 4 * WORD;
        }
        for (byte *stop = end - misalignment(end); to != stop; to += WORD) *(word *)to = pattern;
    }
    while (to != end) *to++ = c;
    return target;
}

NOINLINE int memcmp(const void *left, const void *right, size_t n) {
    const byte *a = left, *b = right, *end = a + n;
    if (n >= WORD && !(misalignment(a) | misalignment(b))) {
        const byte *stop = end - misalignment(end);
        while (a != stop && *(const word *)a == *(const word *)b) a += WORD, b += WORD;
    }
    for (; a != end; a++, b++)
        if (*a != *b) return *a - *b;
    return 0;
}

void *memchr(const void *s, int c, size_t n) {
    for (const byte *p = s; n; n--, p++)
        if (*p == (byte)c) return (void *)p;
    return NULL;
}

void *mempcpy(void *to, const void *from, size_t n) { return (byte *)memcpy(to, from, n) + n; }
int bcmp(const void *a, const void *b, size_t n) { return memcmp(a, b, n); }
void bzero(void *target, size_t n) { memset(target, 0, n); }

void *memccpy(void *target, const void *source, int c, size_t n) {
    byte *to = target;
    for (const byte *from = source; n; n--)
        if ((*to++ = *from++) == (byte)c) return to;
    return NULL;
}

size_t strlen(const char *s) {
    const char *end = s;
    while (*end) end++;
    return end - s;
}

/* Clang makes calls of this from loops. */
size_t wcslen(const wchar_t *s) {
    const wchar_t *end = s;
    while (*end) end++;
    return end - s;
}

size_t strnlen(const char *s, size_t limit) {
    size_t n = 0;
    while (n != limit && s[n]) n++;
    return n;
}

char *stpcpy(char *to, const char *from) {
    while ((*to = *from++)) to++;
    return to;
}

char *strcpy(char *to, const char *from) {
    stpcpy(to, from);
    return to;
}

char *strncpy(char *to, const char *from, size_t n) {
    for (char *p = to; n; n--)
        if ((*p++ = *from)) from++;
    return to;
}

char *strcat(char *to, const char *from) {
    stpcpy(to + strlen(to), from);
    return to;
}

char *strncat(char *to, const char *from, size_t n) {
    char *p = to + strlen(to);
    for (; n && *from; n--) *p++ = *from++;
    *p = 0;
    return to;
}

char *strndup(const char *s, size_t limit) {
    size_t n = strnlen(s, limit);
    char *copy = malloc(n + 1);
    if (!copy) return NULL;
    copy[n] = 0;
    return memcpy(copy, s, n);
}

char *strdup(const char *s) { return strndup(s, SIZE_MAX); }

int strcmp(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return (byte)*a - (byte)*b;
}

int strncmp(const char *a, const char *b, size_t n) {
    for (; n; n--, a++, b++)
        if (*a != *b || !*a) return (byte)*a - (byte)*b;
    return 0;
}

int strncasecmp(const char *a, const char *b, size_t n) {
    for (; n; n--, a++, b++) {
        int order = tolower((byte)*a) - tolower((byte)*b);
        if (order || !*a) return order;
    }
    return 0;
}

int strcasecmp(const char *a, const char *b) { return strncasecmp(a, b, SIZE_MAX); }
int strcoll(const char *a, const char *b) { return strcmp(a, b); }

size_t strxfrm(char *to, const char *from, size_t size) {
    size_t n = strlen(from);
    if (n < size) stpcpy(to, from);
    return n;
}

char *strchr(const char *s, int c) {
    for (; *s != (char)c; s++)
        if (!*s) return NULL;
    return (char *)s;
}

char *strrchr(const char *s, int c) {
    const char *last = NULL;
    do
        if (*s == (char)c) last = s;
    while (*s++);
    return (char *)last;
}

char *strstr(const char *text, const char *needle) {
    for (;; text++) {
        size_t i = 0;
        while (needle[i] && needle[i] == text[i]) i++;
        if (!needle[i]) return (char *)text;
        if (!text[i]) return NULL;
    }
}

size_t strspn(const char *s, const char *accept) {
    size_t n = 0;
    while (s[n] && strchr(accept, s[n])) n++;
    return n;
}

size_t strcspn(const char *s, const char *reject) {
    size_t n = 0;
    while (!strchr(reject, s[n])) n++;
    return n;
}

char *strpbrk(const char *s, const char *accept) {
    s += strcspn(s, accept);
    return *s ? (char *)s : NULL;
}

char *strtok_r(char *s, const char *separators, char **rest) {
    if (!s && !(s = *rest)) return NULL;
    s += strspn(s, separators);
    char *end = s + strcspn(s, separators);
    *rest = *end ? end + 1 : end;
    if (*end) *end = 0;
    return end == s ? NULL : s;
}

char *strtok(char *s, const char *separators) {
    static char *rest;
    return strtok_r(s, separators, &rest);
}

char *strerror(int number) {
    static const struct {
        int number;
        const char *text;
    } messages[] = {
        {0, "Success"},
        {ENOENT, "No such file or directory"},
        {EIO, "Input/output error"},
        {EBADF, "Bad file descriptor"},
        {EAGAIN, "Resource temporarily unavailable"},
        {ENOMEM, "Cannot allocate memory"},
        {EINVAL, "Invalid argument"},
        {EDOM, "Numerical argument out of domain"},
        {ERANGE, "Numerical result out of range"},
        {ENOSYS, "Function not implemented"},
        {EOVERFLOW, "Value too large for defined data type"},
        {EILSEQ, "Invalid or incomplete multibyte or wide character"},
    };
    for (size_t i = 0; i < sizeof messages / sizeof *messages; i++)
        if (messages[i].number == number) return (char *)messages[i].text;
    return (char *)"Unknown error";
}

int isdigit(int c) { return is_digit(c); }
int isspace(int c) { return is_space(c); }
int islower(int c) { return (unsigned)c - 'a' < 26; }
int isupper(int c) { return (unsigned)c - 'A' < 26; }
int isalpha(int c) { return islower(c | 32); }
int isalnum(int c) { return isalpha(c) || is_digit(c); }
int isascii(int c) { return (unsigned)c < 128; }
int isblank(int c) { return c == ' ' || c == '\t'; }
int iscntrl(int c) { return (unsigned)c < ' ' || c == 127; }
int isgraph(int c) { return (unsigned)c - '!' < 94; }
int isprint(int c) { return (unsigned)c - ' ' < 95; }
int ispunct(int c) { return isgraph(c) && !isalnum(c); }
int isxdigit(int c) { return digit_value(c) < 16; }
int tolower(int c) { return isupper(c) ? c + 32 : c; }
int toupper(int c) { return islower(c) ? c - 32 : c; }
