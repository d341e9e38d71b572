/* Sums the rows of a matrix in single precision, with far too few gangs. Sharing a row among lanes
 * adds in another order, so with a tight tolerance those variants are wrong. */
#include <stdio.h>
#include <stdlib.h>

#define ROWS 4096
#define COLUMNS 2048

static void sum_rows(const float (*restrict a)[COLUMNS], float *restrict sums)
{
#pragma acc parallel loop gang vector num_gangs(4) present(a[0:ROWS], sums[0:ROWS])
    for (int i = 0; i < ROWS; i++) {
        float sum = 0.0f;
        for (int j = 0; j < COLUMNS; j++)
            sum += a[i][j];
        sums[i] = sum;
    }
}

int main(void)
{
    float (*a)[COLUMNS] = malloc(ROWS * sizeof *a), sums[ROWS];

    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++)
            a[i][j] = (float)((i * 31 + j * 7) % 101 + 1) / 303;
#pragma acc data copyin(a[0:ROWS]) copyout(sums)
    for (int step = 0; step < 5; step++)
        sum_rows(a, sums);

    for (int i = 0; i < ROWS; i += ROWS / 4)
        printf("sums[%d] = %.12f\n", i, sums[i]);
    return 0;
}
