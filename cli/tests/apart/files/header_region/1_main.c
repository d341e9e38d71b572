// A function of a header holds a region, and is called from the header and from main.
#include <stdio.h>
#include <stdlib.h>
#include "l.h"
int main(int c,char**v){int n=atoi(v[1])+2;double a[16]={0};run(a,n);more(a,n);printf("%g\n",a[1]);}
