// The file with the time loop declares the array without its size.
#include <stdio.h>
#include <stdlib.h>
extern double a[];void init(void);
int main(int argc,char**argv){
int n=atoi(argv[1])+2;
init();
for(int t=0;t<3;t++){
#pragma acc parallel loop copy(a[0:n])
for(int i=0;i<n;i++) a[i]+=i+1;
printf("%g\n",a[1]);
}
printf("%g\n",a[1]);
return 0;
}
