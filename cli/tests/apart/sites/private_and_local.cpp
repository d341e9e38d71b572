// A local variable has the name of a private member.
#include <stdio.h>
#include <stdlib.h>
#include <vector>
class Heat{
public:
Heat(int m):n(m),u(m){}
void step(){
int n=this->n;
double*a=u.data();
#pragma acc parallel loop copy(a[0:n])
for(int i=0;i<n;i++) a[i]+=i+1;
}
void run(){
for(int t=0;t<3;t++)
step();
}
double at(int i)const{return u[i];}
private:
int n;
std::vector<double> u;
};int main(int c,char**v){Heat h(atoi(v[1])+2);
int u=1,n=2;printf("%d %d\n",u,n);
h.run();
h.step();
printf("%g\n",h.at(1));
}
