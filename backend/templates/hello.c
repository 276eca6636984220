#include <stdio.h>

int main(void) {
    long factorial = 1;
    for (volatile int n = 1; n <= 10; n++) factorial *= n;
    printf("Hello from NAME: 10! is %ld\n", factorial);
    return 0;
}
