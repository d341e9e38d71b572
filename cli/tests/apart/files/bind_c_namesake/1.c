#include <stdio.h>
void c_show(float*x,int n){printf("%f\n",x[n-1]);fflush(stdout);x[0]+=1;}
