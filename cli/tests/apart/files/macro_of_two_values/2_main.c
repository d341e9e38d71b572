// Two files define N differently, and one allocates N elements.
#include <stdio.h>
#include <stdlib.h>
#define N 2
extern double*a;void init(void);
int main(int argc,char**argv){
int n=atoi(argv[1])+2;
init();
for(int t=0;t<3;t++){
#pragma acc parallel loop copy(a[0:n])
for(int i=0;i<n;i++) a[i]+=i+1;
printf("%g %d\n",a[1],N);
}
printf("%g\n",a[1]);
return 0;
}
