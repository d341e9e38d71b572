#include <stdio.h>
#include <stdlib.h>
#include "g.h"
namespace sim{double u[8];}
using namespace sim;
void step(){
#pragma acc parallel loop
for(int i=0;i<8;i++)u[i]=2*u[i]+i;
}
void show(){printf("%g",u[3]);}
