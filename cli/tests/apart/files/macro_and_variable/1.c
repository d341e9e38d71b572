#include <stdio.h>
#include <stdlib.h>
#define NX 9
void show(double*x){printf("%g\n",x[NX-8]);}
void step(double*a){
#pragma acc parallel loop copy(a[0:NX])
for(int i=0;i<NX;i++) a[i]+=i+1;
}
