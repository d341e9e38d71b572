typedef struct G G;
G*mk(int);void step(G*);double get(G*);
