/* The variable of a maximum lives on the device, and a clause of the region says so. */
#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int n = atoi(argv[argc - 1]);
  double a[8] = {1, 5, 2, 7, 3, 9, 4, 6}, most = 2;
#pragma acc enter data copyin(a, most)
#pragma acc parallel loop reduction(max:most) present(a, most)
  for (int i = 0; i < n; i++) most = a[i] > most ? a[i] : most;
#pragma acc exit data copyout(most)
  printf("%g\n", most);
}
