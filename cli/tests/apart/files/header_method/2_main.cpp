// Two classes have a method print, one defined in the header and one in another file.
#include <stdio.h>
#include <stdlib.h>
#include "g.h"
int main(int argc,char**argv){
int n=atoi(argv[1])+2;
Field f;f.u=new double[16]();double*a=f.u;
for(int t=0;t<3;t++){
#pragma acc parallel loop copy(a[0:n])
for(int i=0;i<n;i++) a[i]+=i+1;
f.print();
}
printf("%g\n",a[1]);
return 0;
}
