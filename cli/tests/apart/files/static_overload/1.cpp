#include <stdio.h>
#include <stdlib.h>
extern double a[16];
void show(double s){printf("%g\n",s*a[1]);}
