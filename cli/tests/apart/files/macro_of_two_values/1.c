#include <stdlib.h>
#define N 9
double*a;
void init(void){a=calloc(N,sizeof(double));}
