/* A region that copies two large arrays and a smaller one at each entry. All three lie in one
 * allocation, so each shares a page with the next, which replay must allow for as it pins them. */
#include <stdio.h>
#include <stdlib.h>

enum { N = 1500007, FEW = 9001 };

static void blend(const double *restrict in, double *restrict out, const double *restrict weights)
{
#pragma acc parallel loop gang vector num_gangs(2) copyin(in[0:N], weights[0:FEW]) copy(out[0:N])
    for (int i = 0; i < N; i++)
        out[i] += in[i] * weights[i % FEW];
}

int main(void)
{
    double *all = malloc(sizeof *all * (2 * N + FEW)), total = 0.0;
    if (!all)
        return 2;
    for (int i = 0; i < 2 * N + FEW; i++)
        all[i] = i % 13;
    for (int step = 0; step < 4; step++)
        blend(all, all + N, all + 2 * N);
    for (int i = 0; i < N; i++)
        total += all[N + i];
    printf("%.1f\n", total);
    free(all);
    return 0;
}
