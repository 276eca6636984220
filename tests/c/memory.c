/* Bit-fields, packed and unaligned data, volatile, and block copies of every small size. */
#include "show.h"

#include <string.h>

struct fields {
    uint32_t a : 3;
    int32_t b : 13;
    uint32_t c : 15;
    _Bool d : 1;
    int64_t e : 41;
    uint8_t f : 7;
};

struct __attribute__((packed)) packed {
    uint8_t a;
    int16_t b;
    uint32_t c;
    int64_t d;
    int32_t e : 21;
    uint64_t f : 59;
    double g;
};

struct fields fields = {5, -1000, 30000, 1, -0x123456789, 99};
struct packed records[3] = {{1, -2, 3, -4, -5, 6, 7.5}};
static _Alignas(8) uint8_t bytes[96];

static NOINLINE void step_fields(volatile struct fields *f, int32_t n) {
    f->a += n, f->b -= n, f->c ^= n, f->d = !f->d, f->e += (int64_t)n << 20, f->f++;
    mix(f->a), mix(f->b), mix(f->c), mix(f->d), mix(f->e), mix(f->f);
}

static NOINLINE void step_packed(struct packed *to, const struct packed *from) {
    *to = *from;
    to->a += 200, to->b *= 3, to->c = from->c * 0x1010101, to->d *= 0x10001, to->e -= 70000;
    to->f = (uint64_t)from->f << 27 | 5, to->g *= 2;
}

static NOINLINE void refill(void) { EACH(i, bytes) bytes[i] = (uint8_t)(i * 7 + 130); }
static NOINLINE void mix_bytes(void) { EACH(i, bytes) digest += (digest << 3) + bytes[i]; }

#define BLOCK(N) \
    static NOINLINE void block##N(uint8_t *p, int fill) { \
        __builtin_memcpy(p + 48, p, N), __builtin_memmove(p + 3, p, N), mix_bytes(); \
        __builtin_memmove(bytes, bytes + 4, N), __builtin_memset(p + 8, fill, N), mix_bytes(); \
        __builtin_memset(bytes + 8, fill, N), __builtin_memset(bytes + 48, 0xa5, N), mix_bytes(); \
        __builtin_memcpy(bytes, bytes + 56, N), mix(__builtin_memcmp(p, p + 40, N) == 0), mix_bytes(); \
    }
BLOCK(1) BLOCK(2) BLOCK(3) BLOCK(4) BLOCK(7) BLOCK(8) BLOCK(12) BLOCK(15) BLOCK(16) BLOCK(33)
static void (*const blocks[])(uint8_t *, int) = {
    block1, block2, block3, block4, block7, block8, block12, block15, block16, block33,
};

static NOINLINE void unaligned(uint8_t *p) {
    uint64_t wide = 0x8877665544332211 + *p;
    int16_t half;
    __builtin_memcpy(p, &wide, 8), __builtin_memcpy(p + 9, p, 8), __builtin_memcpy(&wide, p + 9, 8);
    p[20] = p[21] = 0x9c;
    __builtin_memcpy(&half, p + 20, 2);
    mix(wide), mix(half), mix((int8_t)p[22]);
    mix(p[30] | (uint32_t)p[31] << 8 | (uint32_t)p[32] << 16 | (uint32_t)p[33] << 24);
}

static NOINLINE void narrow_arrays(int8_t *small, int16_t *middle, int count) {
    for (int i = 1; i < count; i++) small[i] += small[i - 1], middle[i] = middle[i - 1] / 2 + small[i];
}

int main(void) {
    for (int32_t n = 1; n < 100000; n *= 7) step_fields(&fields, n);
    report("bit-fields");
    step_packed(&records[1], &records[0]), step_packed(&records[2], &records[1]);
    EACH(i, records) {
        const struct packed *r = &records[i];
        mix(r->a), mix(r->b), mix(r->c), mix(r->d), mix(r->e), mix(r->f), mix((int32_t)r->g);
    }
    report("packed");
    EACH(i, blocks) for (int at = 0; at < 4; at++) refill(), blocks[i](bytes + at, 0x1c3 + at);
    report("blocks");
    for (int at = 0; at < 8; at++) refill(), unaligned(bytes + at);
    report("unaligned");
    int8_t small[9] = {100, 90, -3, 4, 50, 60, -70, 8, 9};
    int16_t middle[9] = {-3000};
    narrow_arrays(small, middle, HIDE(9));
    EACH(i, small) mix(small[i]), mix(middle[i]);
    report("narrow arrays");
    return 0;
}
