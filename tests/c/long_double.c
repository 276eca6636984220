/* Long double and complex numbers, on values that every format holds exactly. */
#include "show.h"

#include <stdarg.h>

static NOINLINE long double blend(int a, long double b, long double c) { return (a + b) * c / 4 - b; }
static NOINLINE float _Complex turn(float _Complex a, float _Complex b) { return a * b + a; }

static NOINLINE long double total(int count, ...) {
    va_list list;
    long double sum = 0;
    va_start(list, count);
    while (count--) sum += va_arg(list, long double);
    va_end(list);
    return sum;
}

int main(void) {
    long double x = HIDE(2.5), y = HIDE(-1024.0f);
    SHOW((int64_t)(blend(HIDE(3), x, y) * 16));
    SHOW((x < y) + 2 * (x > y) + 4 * (x == x));
    SHOW((int32_t)(double)total(3, x, y, -x * 3));
    float _Complex z = turn(__builtin_complex((float)x, 2.0f), __builtin_complex(4.0f, (float)y));
    SHOW((int32_t)__real__ z), SHOW((int32_t)__imag__ z);
    return 0;
}
