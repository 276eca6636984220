// RUN: isaforge compile -t arm --verify %s | FileCheck %s
// RUN: isaforge compile -t rv32im --verify %s | FileCheck %s --check-prefix SPLIT

unsigned read_big(const unsigned char *p) { return (unsigned)p[0] << 24 | p[1] << 16 | p[2] << 8 | p[3]; }
// CHECK-LABEL: read_big:
// CHECK-NEXT:    ldr r0, [r0]
// CHECK-NEXT:    rev r0, r0
// CHECK-NEXT:    bx lr
// CHECK-END: read_big

void write_little(unsigned char *p, unsigned x) { p[0] = x, p[1] = x >> 8, p[2] = x >> 16, p[3] = x >> 24; }
// CHECK-LABEL: write_little:
// CHECK-NEXT:    str r1, [r0]
// CHECK-NEXT:    bx lr
// CHECK-END: write_little

// Where words must be aligned, copied bytes are never put together.
// SPLIT-LABEL: copy_word:
// SPLIT-NOT: {{slli|srli}}
// SPLIT: ret
void copy_word(char *to, const char *from) { __builtin_memcpy(to, from, 4); }
// CHECK-LABEL: copy_word:
// CHECK-NEXT:    ldr r1, [r1]
// CHECK-NEXT:    str r1, [r0]
// CHECK-NEXT:    bx lr
// CHECK-END: copy_word
