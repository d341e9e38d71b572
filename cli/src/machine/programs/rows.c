/* Row sums of a matrix, with a schedule that leaves most of a GPU idle. It also has a data
   construct, a queue, a global on the device and a reduction. All values are small whole numbers,
   so that no order of sums rounds. */
#include <stdio.h>

#define N 1024

static float cells[N][N], sums[N];
static double weights[N];
#pragma acc declare create(weights)

int main(void)
{
    double check = 0;
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            cells[i][j] = (float)((i * 31 + j * 7) % 101);

#pragma acc data copyin(cells) create(sums)
    for (int step = 1; step <= 3; step++) {
#pragma acc parallel loop gang vector num_gangs(2) present(cells, sums)
        for (int i = 0; i < N; i++) {
            float sum = 0;
            for (int j = 0; j < N; j++)
                sum += cells[i][j];
            sums[i] = sum;
        }
#pragma acc parallel loop async(1)
        for (int i = 0; i < N; i++)
            weights[i] = i + step;
#pragma acc wait(1)
#pragma acc parallel loop reduction(+:check) present(sums)
        for (int i = 0; i < N; i++)
            check += sums[i] * weights[i];
    }
    printf("check %.0f\n", check);
    return 0;
}
