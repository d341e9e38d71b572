/* Row sums of a matrix, with a schedule that leaves most of a GPU idle. */
#include <stdio.h>

#define N 1024

static int cells[N][N], sums[N];

int main(void)
{
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            cells[i][j] = (i * 31 + j * 7) % 101;

#pragma acc parallel loop gang vector num_gangs(2) copyin(cells) copyout(sums)
    for (int i = 0; i < N; i++) {
        int sum = 0;
        for (int j = 0; j < N; j++)
            sum += cells[i][j];
        sums[i] = sum;
    }

    long check = 0;
    for (int i = 0; i < N; i++)
        check += (long)sums[i] * (i + 1);
    printf("check %ld\n", check);
    return 0;
}
