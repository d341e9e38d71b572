#include <stdio.h>
#include <stdlib.h>
namespace lib{void save(const double*a,int n){printf("%g",a[n-1]);}}
