// The host reads the array through a pointer to void.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
static void wr(const void *buf, size_t bytes) { fwrite(buf, 1, bytes, stdout); }
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  char *s = malloc(n + 1); memset(s, 'a', n + 1);
  for (int t = 0; t < 4; t++) {
#pragma acc parallel loop copy(s[0:n])
    for (int i = 0; i < n; i++) s[i] += i % 2;
    wr(s, n);
  }
}
