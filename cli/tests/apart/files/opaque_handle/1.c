#include <stdio.h>
#include <stdlib.h>
#include "g.h"
struct G{int n;double*u;struct G*next;};
G*mk(int n){G*g=calloc(1,sizeof*g);g->n=n;g->u=calloc(n,8);return g;}
void step(G*g){int n=g->n;double*u=g->u;
#pragma acc parallel loop copy(u[0:n])
for(int i=0;i<n;i++) u[i]+=i+1;
}
double get(G*g){return g->u[1];}
