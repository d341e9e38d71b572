// NX is a macro in one file and a variable in the other.
#include <stdio.h>
#include <stdlib.h>
void show(double*),step(double*);
int main(int argc,char**argv){
int n=atoi(argv[1])+2;
int NX=n-1;double*a=calloc(9+n,8);
for(int t=0;t<3;t++){step(a);show(a);
}
printf("%g %d\n",a[8],NX);
return 0;
}
