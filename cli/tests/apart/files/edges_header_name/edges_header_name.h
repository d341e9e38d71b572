static int part = 7;
#define OFFSET (part * 10)
