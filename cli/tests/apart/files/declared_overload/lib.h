void smooth(double*,double,double*);
