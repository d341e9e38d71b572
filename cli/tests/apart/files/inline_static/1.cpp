#include <stdio.h>
#include <stdlib.h>
#include "s.h"
void show(){double*p=buf();printf("%g\n",p[1]);}
