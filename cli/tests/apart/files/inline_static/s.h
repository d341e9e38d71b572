inline double*buf(){static double b[16];return b;}
