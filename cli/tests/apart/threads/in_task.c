/* A task fills its own copy of a local array. */
#include <stdio.h>

int main(void)
{
    int a[40] = {0}, b[40] = {0}, n = 3, s = 0;
    for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(a)
        for (int i = 0; i < 40; i++)
            a[i] += i + 1;
#pragma omp task
        for (int i = 0; i < 40; i++)
            a[i] = 0;
    }
    for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(b)
        for (int i = 0; i < 40; i++)
            b[i] += t;
    }
    printf("%d %d %d %d\n", a[7], b[7], n, s);
    return 0;
}
