// A pointer member has another member as its default value.
#include <stdio.h>
#include <stdlib.h>
struct S{double u[16]={};double*v=u;
void run(int n){double*a=u;
for(int t=0;t<3;t++){
#pragma acc parallel loop copy(a[0:n])
for(int i=0;i<n;i++) a[i]+=i+1;
printf("%g\n",v[1]);
}
}};
int main(int c,char**v){S s;s.run(atoi(v[1])+2);}
