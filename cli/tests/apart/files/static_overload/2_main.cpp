// A static function overloads one of another file, which reads the array.
#include <stdio.h>
#include <stdlib.h>
double a[16];void show(double);
static void show(int s){printf("%d\n",s);}
int main(int argc,char**argv){
int n=atoi(argv[1])+2;
show(1);
for(int t=0;t<3;t++){
#pragma acc parallel loop copy(a[0:n])
for(int i=0;i<n;i++) a[i]+=i+1;
show(2.0);
}
printf("%g\n",a[1]);
return 0;
}
