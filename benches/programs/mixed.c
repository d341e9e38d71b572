/* mixed STEPS: four kernels whose times are noisy in different ways. The last takes a time in
 * proportion to STEPS, and is the longest. */
#include <stdio.h>
#include <stdlib.h>

#define SMALL (1 << 12)
#define CACHED (1 << 22)
#define LARGE (1 << 25)
#define THREADS (1 << 20)
#define ROUNDS 30

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    int steps = atoi(argv[1]);
    float *a = malloc(LARGE * sizeof *a);

#pragma acc data create(a[0:LARGE])
    {
        for (int round = 0; round < ROUNDS; round++) {
#pragma acc parallel loop gang vector vector_length(128) num_gangs(LARGE / 1024)
            for (int i = 0; i < LARGE; i++)
                a[i] = (float)(i % 7 + round);

#pragma acc parallel loop gang vector vector_length(128) num_gangs(CACHED / 1024)
            for (int i = 0; i < CACHED; i++)
                a[i] += a[i + CACHED];

#pragma acc parallel loop gang vector vector_length(128) num_gangs(SMALL / 128)
            for (int i = 0; i < SMALL; i++)
                a[i] *= 0.5f;

#pragma acc parallel loop gang vector vector_length(128) num_gangs(THREADS / 128)
            for (int i = 0; i < THREADS; i++) {
                float x = a[i];
                for (int step = 0; step < steps; step++)
                    x = (x * 0.999f + 0.5f) * 0.999f + 0.25f;
                a[i] = x;
            }
        }
#pragma acc update self(a[0:1])
    }
    printf("%.2f\n", a[0]);
    free(a);
    return 0;
}
