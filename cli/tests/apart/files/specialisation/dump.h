template <class T> void dump(const T *a, int n) {}
template <> void dump<double>(const double *a, int n);
