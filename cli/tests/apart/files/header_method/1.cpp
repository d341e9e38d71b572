#include <stdio.h>
#include <stdlib.h>
#include "g.h"
void Field::print()const{printf("%g\n",u[1]);}
