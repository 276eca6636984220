/* The C library, as a program uses it. */
#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int descending(const void *a, const void *b) {
    return (*(const long *)a < *(const long *)b) - (*(const long *)a > *(const long *)b);
}

int main(void) {
    char text[48] = "12 -70000 0x7f 99 5", *end = text;
    long *numbers = NULL;
    int count = 0;
    while (*end) {
        numbers = realloc(numbers, (count + 1) * sizeof *numbers);
        assert(numbers);
        numbers[count++] = strtol(end, &end, 0);
    }
    qsort(numbers, count, sizeof *numbers, descending);
    for (int i = 0; i < count; i++) printf("%+8ld|%-5x|", numbers[i], (unsigned)numbers[i] & 0xfff);
    free(numbers);

    snprintf(text, sizeof text, "%s %c %" PRId64, "sum", 'x', INT64_C(-1234567890123));
    for (char *c = text; *c; c++) *c = (char)toupper(*c);
    printf("\n%s %d %d\n", strchr(text, 'X'), (int)strlen(text), strcmp(text, "SUM") > 0);
    volatile double two = 2;
    printf("%.10f %g %e\n", sqrt(two), fmod(100.5, two), floor(-two / 3));
    return 3;
}
