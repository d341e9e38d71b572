#include <stdio.h>
#include "dump.h"
template <> void dump<double>(const double *a, int n) { printf("%g\n", a[n - 1]); }
