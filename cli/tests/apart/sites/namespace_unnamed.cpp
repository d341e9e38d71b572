// The procedure that keeps a namespace's array never names it.
#include <stdio.h>
#include <stdlib.h>
namespace sim{double u[8];}
void step(){using namespace sim;
#pragma acc parallel loop
for(int i=0;i<8;i++)u[i]=2*u[i]+i;
}
void show(){printf("%g",sim::u[3]);}
double z[8];
int main(int c,char**v){

for(int t=0;t<3;t++){
step();
show();
}
for(int i=0;i<8;i++)printf("%g\n",z[i]);
return 0;}
