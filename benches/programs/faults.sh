#!/bin/sh
# Builds faults.c with faults that some schedules meet, and that acctune cannot see in the source.
set -eu

if grep -q 'vector_length(96)' faults.c; then
    kill -s SEGV $$
fi
cat >faults.inc <<'END'
switch (__builtin_goacc_parlevel_size(0)) {
case 101: y[i + ((long)passes << 38)] = 0.0f; break;
case 102:
    for (int k = 0; i == 0 && k < 1500000000; k++) sum = 0.999 * sum + passes;
    y[i] = (float)sum;
    break;
case 103: x[i] = 0.0f; break;
case 2112: y[i] = 0.0f; break;
}
END
mkdir -p planted
sed -e 's|/\* unroll \*/|_Pragma("GCC unroll 48")|' -e 's|/\* faults \*/|#include "../faults.inc"|' \
    faults.c >planted/faults.c
gcc -O2 -fopenacc planted/faults.c -o app
