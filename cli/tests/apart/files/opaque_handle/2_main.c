// The time loop holds only a handle to a structure that another file defines.
#include <stdio.h>
#include <stdlib.h>
#include "g.h"
int main(int argc,char**argv){
int n=atoi(argv[1])+2;
G*f=mk(n);
for(int t=0;t<3;t++){step(f);
}
printf("%g\n",get(f));
return 0;
}
