/* A region that needs many registers. faults.sh plants faults in it as it is built. */
#include <stdio.h>
#include <stdlib.h>

#define N 262144
#define KEPT 48

int main(int argc, char **argv)
{
    (void)argv;
    float *x = malloc(N * sizeof *x), *y = malloc(N * sizeof *y);
    int passes = argc + 1;
    for (int i = 0; i < N; i++)
        x[i] = 0.001f * (float)(1 + i % 7);

#pragma acc data copyin(x[0:N]) copyout(y[0:N])
    for (int step = 0; step < 4; step++) {
#pragma acc parallel loop gang vector num_gangs(16) present(x[0:N], y[0:N])
        for (int i = 0; i < N; i++) {
            double kept[KEPT], sum = 0.5;
            /* unroll */
            for (int k = 0; k < KEPT; k++)
                kept[k] = x[(i + k) % N];
            for (int pass = 0; pass < passes; pass++) {
                /* unroll */
                for (int k = 0; k < KEPT; k++) {
                    kept[k] = kept[k] * sum;
                    sum = sum + kept[k];
                }
            }
            y[i] = (float)sum;
            /* faults */
        }
    }
    printf("%.5f %.5f\n", y[0], y[N - 1]);
    return 0;
}
