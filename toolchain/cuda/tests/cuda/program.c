/* Everything that makes a module hard to split: variables, routines, shared buffers and libm. */
#include <math.h>
#include <stdio.h>

float table[8] = {1, 2, 3, 4, 5, 6, 7, 8};
#pragma acc declare copyin(table)
static double totals[16];
#pragma acc declare create(totals)

#pragma acc routine seq
static __attribute__((noinline)) float weigh(float x)
{
    static const float weights[4] = {1, 5, 3, 9};
    return sinf(x) * weights[(int)x & 3] + table[1];
}

#pragma acc routine vector
__attribute__((noinline)) float sum(const float *a, int n)
{
    float s = 0;
#pragma acc loop vector reduction(+:s)
    for (int i = 0; i < n; i++)
        s += a[i];
    return s;
}

float a[4096], b[4096];

int main(int argc, char **argv)
{
    (void)argv;
    int n = argc * 64;
    double s = 0;
    _Complex double z = 0;
#pragma acc parallel loop
    for (int i = 0; i < n; i++)
        totals[i & 15] = weigh(a[i]) + pow(a[i], b[i]);
#pragma acc parallel loop gang worker reduction(+:s) num_workers(4) vector_length(128)
    for (int i = 0; i < n; i++) {
#pragma acc loop vector reduction(+:s)
        for (int j = 0; j < n; j++)
            s += a[i * n + j] * totals[j & 15];
    }
#pragma acc parallel loop gang
    for (int i = 0; i < n; i++) {
        float row[100];
#pragma acc loop vector
        for (int j = 0; j < 100; j++)
            row[j] = a[j] + (float)i;
        b[i] = sum(row, 100) + weigh(row[3]);
    }
#pragma acc parallel loop reduction(+:z)
    for (int i = 0; i < n; i++)
        z += a[i];
#pragma acc parallel loop
    for (int i = 0; i < n; i++)
        if (a[i] < 0)
            printf("%d is negative\n", i);
    printf("%f %f\n", s, __real__ z);
    return 0;
}
