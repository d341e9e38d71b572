// The next loop reads a reduction's result through a reference.
#include <stdio.h>
#include <stdlib.h>
int main(int argc,char**argv){
int n=atoi(argv[1]);
double *a=(double*)malloc((n)*sizeof(double));
for(int q=0;q<n;q++) a[q]=q*3+1;
 double *b=(double*)malloc((n)*sizeof(double));
for(int q=0;q<n;q++) b[q]=q*4+1;
 double *c=(double*)malloc((n)*sizeof(double));
for(int q=0;q<n;q++) c[q]=q*5+1;

int m=n; int&mr=m;
#pragma acc data copy(b[0:m]) copyin(a[0:m])
{
mr=n/2;
#pragma acc parallel loop
for(int i=0;i<m;i++) b[i]=a[i];
}
double s=0; double&sr=s;
#pragma acc parallel loop copy(a[0:n]) reduction(+:s)
for(int i=0;i<n;i++) {
s+=a[i];
}
#pragma acc parallel loop copy(c[0:n])
for(int i=0;i<n;i++) {
c[i]+=sr;
}
for(int q=0;q<n;q++) printf("%g ",(double)a[q]);
puts("");
 for(int q=0;q<n;q++) printf("%g ",(double)b[q]);
puts("");
 for(int q=0;q<n;q++) printf("%g ",(double)c[q]);
puts("");
 return 0;}
