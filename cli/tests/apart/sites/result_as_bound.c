// The next loop's bound is a reduction's result, through a pointer.
#include <stdio.h>
#include <stdlib.h>
int main(int argc,char**argv){
int n=atoi(argv[1]);
double a[16]={0},b[16]={0}; int m=0,*pm=&m;
#pragma acc parallel loop reduction(+:m)
for(int i=0;i<n;i++) {
a[i]=i; m+=i>2;
}
#pragma acc parallel loop
for(int i=0;i<*pm;i++)b[i]=1;
for(int q=0;q<16;q++) printf("%g ",(double)b[q]);
puts("");
 return 0;}
