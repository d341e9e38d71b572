// The call means an overload whose body is in a library.
#include <stdio.h>
#include <stdlib.h>
#include "lib.h"
double u[8];
void smooth(const double*a,int n,double*o){o[0]=a[0];}
int main(int c,char**v){

for(int t=0;t<3;t++){
#pragma acc parallel loop
for(int i=0;i<8;i++)u[i]=2*u[i]+i;
smooth(u,8.0,u);
}
for(int i=0;i<8;i++)printf("%g\n",u[i]);
return 0;}
