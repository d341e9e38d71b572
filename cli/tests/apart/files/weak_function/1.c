#include <stdio.h>
#include <stdlib.h>
extern double a[];
void show(void){printf("%g\n",a[1]);}
