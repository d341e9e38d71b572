/* wasteful STEPS UPDATES: many short kernels on two queues. With UPDATES at 1, each step also copies
 * back an array that changes and one that does not, although the host needs neither. */
#include <stdio.h>
#include <stdlib.h>

#define N (1 << 19)

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int steps = atoi(argv[1]), updates = atoi(argv[2]);
    double *level = calloc(N, sizeof *level), *flow = calloc(N, sizeof *flow), *depth = calloc(N, sizeof *depth);

#pragma acc data copy(level[0:N]) copyin(flow[0:N], depth[0:N])
    for (int step = 0; step < steps; step++) {
#pragma acc parallel loop async(1)
        for (int i = 0; i < N; i++)
            level[i] += 1.0 + depth[i];
#pragma acc parallel loop async(2)
        for (int i = 0; i < N; i++)
            flow[i] += depth[i];
#pragma acc wait
#pragma acc parallel loop
        for (int i = 0; i < N; i++)
            level[i] -= flow[i];
#pragma acc update self(level[0:N], depth[0:N]) if(updates)
    }
    printf("%g\n", level[N - 1]);
    return 0;
}
