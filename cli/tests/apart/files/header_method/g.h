struct Grid{int n;
void print()const{printf("%d\n",n);}};
struct Field{double*u;
void print()const;};
