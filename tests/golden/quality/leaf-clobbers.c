// A value stays in a temporary across a call to a local leaf, but not across one that may change.
// RUN: isaforge compile -t rv32im %s | FileCheck %s

__attribute__((noinline)) static int leaf(int x) { return x * x + 1; }
__attribute__((noinline, weak)) int replaceable(int x) { return x * x + 1; }
// CHECK-LABEL: replaceable:
// CHECK-NEXT:    mul a0, a0, a0
// CHECK-NEXT:    addi a0, a0, 1
// CHECK-NEXT:    ret
// CHECK-END: replaceable

// EXEC: known(3, 5) == 15
int known(int a, int b) { return leaf(a) + b; }
// CHECK-LABEL: {{^}}known:
// CHECK-NEXT:    addi sp, sp, -16
// CHECK-NEXT:    sw ra, 12(sp)
// CHECK-NEXT:    jal leaf
// CHECK-NEXT:    add a0, a0, a1
// CHECK-NEXT:    lw ra, 12(sp)
// CHECK-NEXT:    addi sp, sp, 16
// CHECK-NEXT:    ret
// CHECK-END: known
// CHECK-LABEL: leaf:
// CHECK-NEXT:    mul a0, a0, a0
// CHECK-NEXT:    addi a0, a0, 1
// CHECK-NEXT:    ret
// CHECK-END: leaf

// EXEC: unknown(3, 5) == 15
int unknown(int a, int b) { return replaceable(a) + b; }
// CHECK-LABEL: unknown:
// CHECK-NEXT:    addi sp, sp, -16
// CHECK-NEXT:    sw ra, 12(sp)
// CHECK-NEXT:    sw a1, 0(sp)
// CHECK-NEXT:    jal replaceable
// CHECK-NEXT:    lw a1, 0(sp)
// CHECK-NEXT:    add a0, a0, a1
// CHECK-NEXT:    lw ra, 12(sp)
// CHECK-NEXT:    addi sp, sp, 16
// CHECK-NEXT:    ret
// CHECK-END: unknown
