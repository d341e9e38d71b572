/* Holds more than half of the GPU's free memory, so that no snapshot fits beside it. */
#include <openacc.h>
#include <stdio.h>
#include <stdlib.h>

#define N 1048576

int main(void)
{
    size_t free_bytes = acc_get_property(0, acc_device_nvidia, acc_property_free_memory);
    int *values = calloc(N, sizeof *values);
    if (!acc_malloc(free_bytes / 5 * 3))
        return 2;
#pragma acc parallel loop num_gangs(1) copy(values[0:N])
    for (int i = 0; i < N; i++)
        values[i] += i % 5;
    printf("%d\n", values[N - 2]);
    return 0;
}
