/* A kernel that calls exp, and so links the device's maths library with its global variables. */
#include <math.h>
#include <stdio.h>

#define N (1 << 20)

static double rate[N], left[N];

int main(void)
{
    for (int i = 0; i < N; i++)
        rate[i] = 1e-3 * (i % 977);

#pragma acc parallel loop num_gangs(64) copyin(rate) copyout(left)
    for (int i = 0; i < N; i++)
        left[i] = exp(-rate[i]) + exp(-2 * rate[i]);

    double sum = 0;
    for (int i = 0; i < N; i++)
        sum += left[i];
    printf("sum %.6e\n", sum);
    return 0;
}
