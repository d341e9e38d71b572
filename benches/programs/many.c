/* A kernel so short that a hundred thousand variants of it are soon measured. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    (void)argv;
    int n = 65536 * argc, *values = calloc(n, sizeof *values);
#pragma acc data copy(values[0:n])
    for (int step = 0; step < 4; step++) {
#pragma acc parallel loop num_gangs(1) present(values[0:n])
        for (int i = 0; i < n; i++)
            values[i] += i % 5;
    }
    printf("%d\n", values[n - 2]);
    return 0;
}
