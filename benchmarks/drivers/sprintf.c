/* Integers, strings and doubles through the system's stb_sprintf.h. */
#include <limits.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#define STB_SPRINTF_IMPLEMENTATION
#define STB_SPRINTF_NOUNALIGNED
/* The header takes int to have 32 bits, so all that it is passed below has 32 too. Its constant
 * shifts still overflow a 16-bit int, but only the ' flag, which is not used here, reads them. */
#if INT_MAX < INT32_MAX
#pragma GCC diagnostic ignored "-Wformat"
#pragma GCC diagnostic ignored "-Wshift-count-overflow"
#define int long
#endif
#include <stb/stb_sprintf.h>
#undef int

int main(void) {
    static const char *const words[] = {"fetch", "decode", "execute", "write back"};
    static const double corners[] = {0.0, -0.5, 1e15, 123456789.125, 2.5e-300, 1.7e308};
    char line[256];

    for (size_t i = 0; i < sizeof corners / sizeof *corners; i++) {
        stbsp_snprintf(line, sizeof line, "%g %.17g %e %a", corners[i], corners[i], corners[i],
                       corners[i]);
        puts(line);
    }

    uint64_t n = 1;
    double x = 3.141592653589793e-9;
    for (int32_t i = 0; i < 24; i++) {
        n = n * 6364136223846793005u + 1442695040888963407u;
        int32_t small = (int32_t)(n >> 32) >> i;
        stbsp_snprintf(line, sizeof line, "%-10s|%.3s|%c|%+12d|%-9i|%#010x|%o|%llu|%llX",
                       words[i % 4], words[i % 3], 'a' + i, small, small, (uint32_t)small,
                       (uint32_t)i, (unsigned long long)n, (unsigned long long)n >> i);
        puts(line);
        stbsp_snprintf(line, sizeof line, "%f|%24.10f|%.*e|%g|%.15G", x, x, i % 12, x, x, 1 / x);
        puts(line);
        x *= -7.25;
    }
    return 0;
}
