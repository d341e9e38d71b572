double a[16]={1};
void init(void){a[1]=2;}
