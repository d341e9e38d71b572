// A clause names an array by its namespace.
#include <cstdio>
#include <cstdlib>
namespace field { double w[8]; }
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(field::w)
    for (int i = 0; i < n; i++) field::w[i] += i + 1;
#pragma acc parallel loop copy(field::w[0:8])
    for (int i = 0; i < n; i++) field::w[i] *= 2;
    printf("%.0f\n", field::w[0]);
    field::w[1] += 1;
  }
}
