// The host copies a whole std::array.
#include <stdio.h>
#include <stdlib.h>
#include <array>
int main(int argc,char **argv){
int n=atoi(argv[1]);
std::array<double,8> u{},old{}; double *a=u.data();
for (int t=0; t<4; t++){
#pragma acc parallel loop copy(a[0:8])
for (int i=0; i<8; i++) a[i]+=i+n;
if(t==1) old=u;
}
printf("%.0f\n",(double)old[3]);}
