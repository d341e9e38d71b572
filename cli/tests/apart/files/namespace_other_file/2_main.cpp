// A header declares a namespace's array, which main never names.
#include <stdio.h>
#include <stdlib.h>
#include "g.h"
double z[8];
int main(int c,char**v){

for(int t=0;t<3;t++){
step();
show();
}
for(int i=0;i<8;i++)printf("%g\n",z[i]);
return 0;}
