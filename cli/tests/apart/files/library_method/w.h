struct Writer { void attach(const double *p); void flush(); const double *q; };
