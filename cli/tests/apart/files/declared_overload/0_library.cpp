void smooth(double*a,double n,double*o){a[7]=n;}
