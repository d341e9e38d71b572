#include <stdio.h>
#include "w.h"
void Writer::attach(const double *p) { q = p; }
void Writer::flush() { printf("%g\n", q[1]); }
