// A whole program, and also a test of what it prints.
//
// RUN: isaforge run -t NAME.yaml %s | FileCheck %s
// CHECK: 10! is 3628800

#include <stdio.h>

int main(void) {
    long factorial = 1;
    for (volatile int n = 1; n <= 10; n++) factorial *= n;
    printf("Hello from %s: 10! is %ld\n", "NAME", factorial);
    return 0;
}
