/* No `data` construct may hold an OpenMP loop, and no `update` may part the loop from its directive. */
#include <stdio.h>

int main(void)
{
    int a[40] = {0}, s = 0;
    for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(a)
        for (int i = 0; i < 40; i++)
            a[i] += i;
#pragma omp parallel for \
    reduction(+:s)
        /* Adds
           up. */
        for (int i = 0; i < 40; i++)
            s += a[i];
    }
    printf("%d %d\n", a[7], s);
    return 0;
}
