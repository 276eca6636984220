// A golden test. EXEC lines call a function in the simulator, and CHECK lines match its assembly.
// `isaforge test --update` writes CHECK lines for a function that has none, and renews stale ones.
//
// RUN: isaforge compile -t ../NAME.yaml %s | FileCheck %s

// EXEC: difference(7, 2) == 5
int difference(int a, int b) {
    return a - b;
}
// CHECK-LABEL: difference:
// CHECK-NEXT:    sub r1, r1, r2
// CHECK-NEXT:    ret
// CHECK-END: difference
