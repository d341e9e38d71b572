static inline void more(double*a,int n){
#pragma acc parallel loop copy(a[0:n])
for(int i=0;i<n;i++) a[i]+=i+1;
}
static inline void run(double*a,int n){
for(int t=0;t<3;t++)
more(a,n);
}
