// Members lie in the order of their slots, and all words but the last carry the mark 01.
// RUN: isaforge asm -t hexagon %s | FileCheck %s

start:
  { memw(r5+#0) = r0.new; r3 = memw(r4+#8); r0 = add(r1,r2) }
  {
    r1:0 |= rol(r3:2,#7)
    r4 = ##0x12345678
  }
  { if (!p0.new) jump:t start; p0 = cmp.gtu(r0,#511) }
  { r2 = memub(r1++#1); if (cmp.eq(r2.new,#0)) jump:nt start }
  { if (p1) r0 = #1; if (!p1) r0 = #-1; jumpr r31 }
// CHECK-LABEL: start:
// CHECK-NEXT:    00 42 01 f3 43 40 84 91 { memw(r5+#0) = r0.new; r3 = memw(r4+#8); r0 = add(r1,r2) }
// CHECK-NEXT:    00 d4 a5 a1
// CHECK-NEXT:    e0 47 42 82 59 51 23 01 { r1:0 |= rol(r3:2,#7); r4 = ##0x12345678 }
// CHECK-NEXT:    04 c7 00 78
// CHECK-NEXT:    f4 78 ff 5c e0 ff 80 75 { if (!p0.new) jump:t start; p0 = cmp.gtu(r0,#511) }
// CHECK-NEXT:    22 40 21 9b f0 c0 32 24 { r2 = memub(r1++#1); if (cmp.eq(r2.new,#0)) jump:nt start }
// CHECK-NEXT:    20 40 20 7e 00 40 9f 52 { if (p1) r0 = #1; if (!p1) r0 = #-1; jumpr r31 }
// CHECK-NEXT:    e0 df af 7e
// CHECK-END: start
