// A virtual method has a body in the header, and its override in another file reads the array.
#include <stdio.h>
#include <stdlib.h>
#include "g.h"
int main(int argc,char**argv){
int n=atoi(argv[1])+2;
Out*o=make();double*a=new double[16]();
for(int t=0;t<3;t++){
#pragma acc parallel loop copy(a[0:n])
for(int i=0;i<n;i++) a[i]+=i+1;
o->write(a);
}
printf("%g\n",a[1]);
return 0;
}
