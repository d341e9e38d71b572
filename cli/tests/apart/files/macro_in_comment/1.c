#include <stdio.h>
#include <stdlib.h>
void step(double*);double*mk(void);
int main(int argc,char**argv){
int n=atoi(argv[1])+2;
/* NX cells */
double*a=mk();
for(int t=0;t<3;t++){step(a);
}
printf("%g\n",a[8]);
return 0;
}
