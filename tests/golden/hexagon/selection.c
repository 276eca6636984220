// RUN: isaforge compile -t hexagon %s | FileCheck %s

typedef unsigned u32;
typedef unsigned long long u64;

// EXEC: accumulate_product(1, -3, 0x40000000) == -0xbfffffff
long long accumulate_product(long long sum, int a, int b) { return sum + (long long)a * b; }
// CHECK-LABEL: accumulate_product:
// CHECK-NEXT:    { r1:0 += mpy(r3,r2)
// CHECK-NEXT:    jumpr r31 }
// CHECK-END: accumulate_product

// EXEC: wide_product(0xffffffff, 0xffffffff) == 0xfffffffe00000001
u64 wide_product(u32 a, u32 b) { return (u64)a * b; }
// CHECK-LABEL: wide_product:
// CHECK-NEXT:    { r1:0 = mpyu(r1,r0)
// CHECK-NEXT:    jumpr r31 }
// CHECK-END: wide_product

// EXEC: signed_field(0x01ffe000) == -1
int signed_field(u32 a) { return (int)(a << 7) >> 20; }
// CHECK-LABEL: signed_field:
// CHECK-NEXT:    { r0 = extract(r0,#12,#13)
// CHECK-NEXT:    jumpr r31 }
// CHECK-END: signed_field

// EXEC: set_field(0xffff, 0x112) == 0xf12f
u32 set_field(u32 a, u32 b) { return (a & ~0xff0) | (b & 0xff) << 4; }
// CHECK-LABEL: set_field:
// CHECK-NEXT:    { r0 = insert(r1,#8,#4)
// CHECK-NEXT:    jumpr r31 }
// CHECK-END: set_field

// EXEC: or_shifted(1, 3, 30) == 0xc0000001
u32 or_shifted(u32 a, u32 b, int n) { return a | b << n; }
// CHECK-LABEL: or_shifted:
// CHECK-NEXT:    { r0 |= asl(r1,r2)
// CHECK-NEXT:    jumpr r31 }
// CHECK-END: or_shifted

// EXEC: ones(0x8000000100000003) == 4
int ones(u64 a) { return __builtin_popcountll(a); }
// CHECK-LABEL: ones:
// CHECK-NEXT:    { r0 = popcount(r1:0)
// CHECK-NEXT:    jumpr r31 }
// CHECK-END: ones

// EXEC: leading_zeros(0x100) == 55
int leading_zeros(u64 a) { return __builtin_clzll(a); }
// CHECK-LABEL: leading_zeros:
// CHECK-NEXT:    { r0 = cl0(r1:0)
// CHECK-NEXT:    jumpr r31 }
// CHECK-END: leading_zeros

// EXEC: saturate(-40000) == -32768
int saturate(int a) { return a < -32768 ? -32768 : a > 32767 ? 32767 : a; }
// CHECK-LABEL: saturate:
// CHECK-NEXT:    { r0 = sath(r0)
// CHECK-NEXT:    jumpr r31 }
// CHECK-END: saturate

// EXEC: choose(3, 4, 9) == 100000
// EXEC: choose(4, 3, 9) == 9
int choose(int a, int b, int c) { return a < b ? 100000 : c; }
// CHECK-LABEL: choose:
// CHECK-NEXT:    p0 = cmp.gt(r1,r0)
// CHECK-NEXT:    { r0 = mux(p0,##100000,r2)
// CHECK-NEXT:    jumpr r31 }
// CHECK-END: choose

int table[8] = {1, 2, 3, 4, 5, 6, 7, 8};

// EXEC: lookup(5) == 6
int lookup(int i) { return table[i]; }
// CHECK-LABEL: lookup:
// CHECK-NEXT:    { r0 = memw(r0<<#2+##table)
// CHECK-NEXT:    jumpr r31 }
// CHECK-END: lookup
// CHECK-LABEL: table:
// CHECK-NEXT:    .ascii "\001\000\000\000\002\000\000\000\003\000\000\000\004\000\000\000\005\000\000\000\006\000\000\000\007\000\000\000\010\000\000\000"
// CHECK-END: table
