/* launches COUNT FILE: launches COUNT tiny kernels. Writes to FILE the seconds from the second launch
 * to the last, and the process's peak size in kilobytes. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

#define N 32

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    int launches = atoi(argv[1]), counts[N] = {0};
    double start = 0.0, seconds = 0.0;

#pragma acc data copy(counts)
    {
        for (int launch = 0; launch < launches; launch++) {
#pragma acc parallel loop gang vector num_gangs(1) present(counts)
            for (int i = 0; i < N; i++)
                counts[i]++;
            if (launch == 0)
                start = now();
        }
        seconds = now() - start;
    }

    struct rusage usage;
    FILE *figures = fopen(argv[2], "w");
    if (!figures || getrusage(RUSAGE_SELF, &usage) != 0)
        return 2;
    fprintf(figures, "%f %ld\n", seconds, usage.ru_maxrss);
    return fclose(figures) != 0 || counts[N - 1] != launches;
}
