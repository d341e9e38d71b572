// The call means a library's function, whose namesake is in another namespace.
#include <stdio.h>
#include <stdlib.h>
#include "lib.h"
double u[8];
namespace app{void save(const double*a,int n){printf("%d",n);}}
int main(int c,char**v){

for(int t=0;t<3;t++){
#pragma acc parallel loop
for(int i=0;i<8;i++)u[i]=2*u[i]+i;
lib::save(u,8);
}
for(int i=0;i<8;i++)printf("%g\n",u[i]);
return 0;}
