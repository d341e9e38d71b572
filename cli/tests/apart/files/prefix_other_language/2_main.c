// A Fortran procedure of the program has a name that starts as those of netCDF do.
extern struct { double u[6]; } fld_;
void nc_output_(void);
int main(void) {
  double *u = fld_.u;
  for (int t = 0; t < 3; t++) {
#pragma acc parallel loop copy(u[0:6])
    for (int i = 0; i < 6; i++) u[i] += i;
    nc_output_();
  }
}
