#include <stdio.h>
#include <stdlib.h>
#include "g.h"
struct Txt:Out{void write(const double*x)override{printf("%g\n",x[1]);}};
Out*make(){return new Txt;}
