// std::remove compacts the array, unlike the remove of stdio.
#include <algorithm>
#include <cstdio>
#include <vector>
int main() {
  std::vector<int> id = {1, 2, 3, 4, 5, 6, 7, 8};
  int *p = id.data(), n = 8;
  for (int t = 0; t < 3; t++) {
#pragma acc parallel loop copy(p[0:8])
    for (int i = 0; i < n; i++) p[i] = p[i] % 4 == 0 ? -1 : p[i] + 1;
    n = std::remove(p, p + n, -1) - p;
  }
  for (int i = 0; i < n; i++) std::printf("%d ", p[i]);
}
