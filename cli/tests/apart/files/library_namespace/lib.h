namespace lib{void save(const double*,int);}
