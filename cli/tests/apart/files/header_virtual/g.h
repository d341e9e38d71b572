struct Out{virtual void write(const double*x){}};
Out*make();
