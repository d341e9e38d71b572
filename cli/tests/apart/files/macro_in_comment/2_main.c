// NX is a macro in one file, and only a word of a comment in the other.
#include <stdio.h>
#include <stdlib.h>
#define NX 9
double*mk(void){return calloc(NX,8);}
void step(double*a){
#pragma acc parallel loop copy(a[0:NX])
for(int i=0;i<NX;i++) a[i]+=i+1;
}
