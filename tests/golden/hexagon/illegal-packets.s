// RUN: not isaforge asm -t hexagon %s 2>&1 | FileCheck %s

  { r0 = ##1; r1 = ##2; nop }
// CHECK: error: this packet has 5 words, 2 of them for constants, and the limit is 4
  { r0 = memw(r3+#0); r1 = memw(r3+#4); r2 = memw(r3+#8) }
// CHECK: error: there is no slot for each instruction: 'loadw.offset' takes 1 or 0,
  { r1 = #1; r1:0 = add(r3:2,r5:4) }
// CHECK: error: r1 is written twice in one packet
  { r0 = #1; memw(r1+#0) = r2.new }
// CHECK: error: nothing else in this packet gives r2 a new value
  { r6 = #93; trap0(#1) }
// CHECK: error: 'trap0' must be alone in its packet
