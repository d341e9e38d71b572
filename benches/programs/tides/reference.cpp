// tides.cpp with its seven kernels fused into two, and without its temporary arrays.
#include <cmath>
#include <cstdio>

int main(int argc, char **)
{
    const int nx = 320 + argc, ny = 240 + argc, cells = nx * ny;
    const double dt = 0.05, gravity = 2.0, drag = 0.001;
    double *height = new double[cells], *u = new double[cells](), *v = new double[cells]();
    for (int c = 0; c < cells; c++)
        height[c] = 1 + 0.1 * std::exp(-0.001 * (std::pow(c % nx - 90, 2) + std::pow(c / nx - 70, 2)));

#pragma acc data copy(height[0:cells], u[0:cells], v[0:cells])
    for (int step = 1; step <= 1500; step++) {
#pragma acc parallel loop gang worker vector collapse(2) num_workers(8) num_gangs((cells + 255) / 256)
        for (int j = 0; j < ny; j++)
            for (int i = 0; i < nx; i++) {
                const int c = j * nx + i;
                if (j >= 1 && j < ny - 1 && i >= 1 && i < nx - 1) {
                    u[c] -= dt * gravity * (height[c] - height[c - 1]);
                    v[c] -= dt * gravity * (height[c] - height[c - nx]);
                }
                const double loss = 1 - drag * std::fabs(u[c]) - drag * std::fabs(v[c]);
                u[c] *= loss;
                v[c] *= loss;
            }
#pragma acc parallel loop gang worker vector collapse(2) num_workers(8) num_gangs((cells + 255) / 256)
        for (int j = 0; j < ny; j++)
            for (int i = 0; i < nx; i++) {
                const int c = j * nx + i;
                if (j >= 1 && j < ny - 1 && i >= 1 && i < nx - 1)
                    height[c] -= dt * (u[c + 1] - u[c] + v[c + nx] - v[c]);
                height[c] += 0.0001 * (1 - height[c]);
            }

        if (step % 500 == 0) {
#pragma acc update self(height[70 * nx + 120:1])
            std::printf("step %d height %.8f\n", step, height[70 * nx + 120]);
        }
    }

    double excess = 0, motion = 0;
    for (int c = 0; c < cells; c++) {
        excess += height[c] - 1;
        motion += u[c] * u[c] + v[c] * v[c];
    }
    std::printf("excess %.4f motion %.6f\n", excess, motion);
    delete[] height;
    delete[] u;
    delete[] v;
}
