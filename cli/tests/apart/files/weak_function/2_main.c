// A weak function is replaced by one of another file, which reads the array.
#include <stdio.h>
#include <stdlib.h>
double a[16];
__attribute__((weak)) void show(void){}
int main(int argc,char**argv){
int n=atoi(argv[1])+2;

for(int t=0;t<3;t++){
#pragma acc parallel loop copy(a[0:n])
for(int i=0;i<n;i++) a[i]+=i+1;
show();
}
printf("%g\n",a[1]);
return 0;
}
