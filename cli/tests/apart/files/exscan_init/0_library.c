static double*a,*b;
void mpi_exscan_init_(double*x,double*y){a=x;b=y;}
void mpi_start_(void){}
void mpi_wait_(void){b[0]=a[0];}
