// Shallow water on a grid, written one operator at a time. The data is resident, and each of the
// seven kernels of a step costs less than its launch. The flow needs its neighbours' heights and the
// heights their neighbours' flow, so two kernels remain. Bounds and names differ from loop to loop.
#include <cmath>
#include <cstdio>

int main(int argc, char **)
{
    const int nx = 320 + argc, ny = 240 + argc, cells = nx * ny;
    const double dt = 0.05, gravity = 2.0, drag = 0.001;
    double *height = new double[cells], *u = new double[cells](), *v = new double[cells]();
    double *slope = new double[cells](), *outflow = new double[cells]();
    for (int c = 0; c < cells; c++)
        height[c] = 1 + 0.1 * std::exp(-0.001 * (std::pow(c % nx - 90, 2) + std::pow(c / nx - 70, 2)));

#pragma acc data copy(height[0:cells], u[0:cells], v[0:cells]) create(slope[0:cells], outflow[0:cells])
    for (int step = 1; step <= 1500; step++) {
#pragma acc parallel loop collapse(2)
        for (int j = 1; j < ny - 1; j++)
            for (int i = 1; i < nx - 1; i++)
                slope[j * nx + i] = height[j * nx + i] - height[j * nx + i - 1];
#pragma acc parallel loop collapse(2)
        for (int j = 1; j < ny - 1; j++)
            for (int i = 1; i < nx - 1; i++)
                u[j * nx + i] -= dt * gravity * slope[j * nx + i];
#pragma acc parallel loop collapse(2)
        for (int row = 1; row < ny - 1; row++)
            for (int column = 1; column < nx - 1; column++) {
                const int c = row * nx + column;
                v[c] -= dt * gravity * (height[c] - height[c - nx]);
            }

        // Friction.
#pragma acc parallel loop collapse(2)
        for (int j = 0; j < ny; j++)
            for (int i = 0; i < nx; i++) {
                const int c = j * nx + i;
                const double loss = 1 - drag * std::fabs(u[c]) - drag * std::fabs(v[c]);
                u[c] *= loss;
                v[c] *= loss;
            }

#pragma acc parallel loop collapse(2)
        for (int j = 1; j < ny - 1; j++)
            for (int i = 1; i < nx - 1; i++) {
                const int c = j * nx + i;
                outflow[c] = u[c + 1] - u[c] + v[c + nx] - v[c];
            }
#pragma acc parallel loop collapse(2)
        for (int j = 1; j < ny - 1; j++)
            for (int i = 1; i < nx - 1; i++)
                height[j * nx + i] -= dt * outflow[j * nx + i];

        // The level relaxes towards that of the sea.
#pragma acc parallel loop collapse(2)
        for (int j = 0; j < ny; j++)
            for (int i = 0; i < nx; i++)
                height[j * nx + i] += 0.0001 * (1 - height[j * nx + i]);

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
    delete[] slope;
    delete[] outflow;
}
