#include <stdio.h>
#define N 24
static int a[N][N], rows[N];

int main(void) {
#pragma acc parallel loop copyout(a)
    for (int i = 0; i < N; i++)
        for (int j = 0; j < N; j++)
            a[i][j] = 3 * i + SCALE * j;
#pragma acc parallel loop copyin(a) copyout(rows)
    for (int i = 0; i < N; i++) {
        rows[i] = 0;
        for (int j = 0; j < N; j++)
            rows[i] += a[i][j];
    }
    printf("rows %d %d\n", rows[0], rows[N - 1]);
}
