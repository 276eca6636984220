// RUN: isaforge compile -t rv32im -DFACTOR=8 %s | FileCheck %s

// EXEC: scale(5) == 40
int scale(int x) {
  return x * FACTOR;
}
// CHECK-LABEL: scale:
// CHECK-NEXT:    slli a0, a0, 3
// CHECK-NEXT:    ret
// CHECK-END: scale
