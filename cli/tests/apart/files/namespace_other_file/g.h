namespace sim{extern double u[8];}
void step();void show();
