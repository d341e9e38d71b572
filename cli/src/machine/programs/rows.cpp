// The C program's kernels, in a namespace and a template, on the storage of vectors.
#include <cstdio>
#include <vector>

namespace grid {
constexpr int n = 1024;
static double weights[n];
#pragma acc declare create(weights)

template <class Real> double weigh(const Real *__restrict cells, Real *__restrict sums)
{
    double check = 0;
#pragma acc data copyin(cells[0:n * n]) create(sums[0:n])
    for (int step = 1; step <= 3; step++) {
#pragma acc parallel loop gang vector num_gangs(2) present(cells[0:n * n], sums[0:n])
        for (int i = 0; i < n; i++) {
            Real sum = 0;
            for (int j = 0; j < n; j++)
                sum += cells[i * n + j];
            sums[i] = sum;
        }
#pragma acc parallel loop async(1)
        for (int i = 0; i < n; i++)
            weights[i] = i + step;
#pragma acc wait(1)
#pragma acc parallel loop reduction(+:check) present(sums[0:n])
        for (int i = 0; i < n; i++)
            check += sums[i] * weights[i];
    }
    return check;
}
}

int main()
{
    using grid::n;
    std::vector<float> cells(n * n), sums(n);
    for (int i = 0; i < n * n; i++)
        cells[i] = static_cast<float>((i / n * 31 + i % n * 7) % 101);
    std::printf("check %.0f\n", grid::weigh(cells.data(), sums.data()));
}
