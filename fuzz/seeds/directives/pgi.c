void f(int n, float a[100][100], float *b) {
  int i, j;
#pragma acc data region copyin(b[1:n-1]) local(a[0:99][2:n])
  {
#pragma acc region
    {
#pragma acc for parallel(4) vector(16) unroll(2) independent
      for (i = 0; i < n; i++) {
#pragma acc for host kernel shortloop
        for (j = 0; j < 100; j++) a[i][j] = b[j];
      }
    }
#pragma acc update host(b[0:n])
  }
}
