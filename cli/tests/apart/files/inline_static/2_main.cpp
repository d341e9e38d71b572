// Two files reach one static array of an inline function.
#include <stdio.h>
#include <stdlib.h>
#include "s.h"
void show();
int main(int argc,char**argv){
int n=atoi(argv[1])+2;
double*a=buf();
for(int t=0;t<3;t++){
#pragma acc parallel loop copy(a[0:n])
for(int i=0;i<n;i++) a[i]+=i+1;
show();
}
printf("%g\n",a[1]);
return 0;
}
