#define N (8 * 1024)
#define IX(i, j) ((i) * N + (j))
#define STR(x) #x
struct p { double x[3]; struct p *next; };
#pragma acc routine seq
static double sq(double x) { return x * x; }
void f(int n, double *restrict a, const double b[n][N], struct p *q, int *h) {
  double t[4], s = 0; /* sums */
#pragma acc data copy(a[0:n*N]) \
    copyin(b[:n][:N]) create(t)
#if defined(WIDE) && N / 2 > 0x10 || !defined __PGI
#pragma acc parallel loop gang(static:2) tile(8, *) private(t) reduction(max:s) num_gangs(n)
#elif N % 3 ? 1 : 0
#pragma acc region for
#else
#pragma acc kernels
#endif
  for (int i = n - 1; i >= 1; i -= 2)
    for (unsigned j = 0; j != N; ++j) {
#pragma acc cache(b[i:1][j:2])
      t[j & 3] = sq(b[i][j]) + q[i].next->x[1];
      a[IX(i, j)] = j > 2 ? t[0] : a[IX(i - 1, j / 2)];
      if (t[0] < 1e-3f) continue;
      s = s > t[0] ? s : t[0];
#pragma acc atomic update
      h[j % 7]++;
    }
#pragma acc update self(a[0:n]) async
}
