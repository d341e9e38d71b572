// An extern declaration in a function names a static array of its file.
#include <stdio.h>
#include <stdlib.h>
static double a[16];
void show(void){extern double a[];printf("%g\n",a[1]);}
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
