/* Runs the procedures run_N of a batch on fresh data, and prints a line of digests for each.
 *
 *   driver TURNS ORDERS N[:HUGE]...
 *
 * The first line is "ready", once the device has loaded the kernels. A process on a GPU then waits for
 * the lock on the file TURNS, since processes that launch at the same time all crawl.
 * Each runs at every size, in the first ORDERS orders of iterations. HUGE is one more value of n, at
 * which a right procedure does not end in time, so the digest says only whether it did. */
#include <dlfcn.h>
#include <fcntl.h>
#include <openacc.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <unistd.h>

typedef void Run(int n, int m, void *a, void *b, void *c, void *u, void *v, void *f, void *x, void *d,
                 void *out);

enum { ARRAYS = 9, SIDE = 40, SQUARE = SIDE * SIDE, ROOM = 3 * SQUARE };
/* In words of four bytes. The last array stays on the host. */
static const size_t LENGTHS[ARRAYS] = {SQUARE, SQUARE, SQUARE, SIDE, SIDE, SQUARE, SIDE, 2 * SQUARE, 16};
/* For one procedure at all sizes on a GPU, which takes milliseconds. */
enum { GPU_SECONDS = 10 };
static const int SIZES[][2] = {{13, 7}, {0, 0}, {1, 1}, {0, 5}, {5, 0}, {2, 13}, {3, 37}};

static int *fresh[ARRAYS], *arrays[ARRAYS];
static int order;
/* For a GPU the arrays lie in one block, since each transfer waits for whoever else uses the device. */
static int *block;
static size_t block_bytes;
static sigjmp_buf too_long;

long shuffled(long index, long first, long last, long step);
void spoil(long address, long bytes);
void check_gangs(long count);

/* A value that the loop should not have stays as it is, and does its harm. */
long shuffled(long index, long first, long last, long step) {
  if (order == 0 || (step > 0 ? index < first || index > last : index > first || index < last))
    return index;
  long count = (last - first) / step + 1, place = (index - first) / step;
  long stride = count % 7 ? 7 : count % 11 ? 11 : 1;
  return first + step * (order == 1 ? count - 1 - place : (place * stride + 3) % count);
}

void spoil(long address, long bytes) { memset((void *)address, 0x11, (size_t)bytes); }

void check_gangs(long count) {
  if (count < 1) {
    fprintf(stderr, "error: a launch has %ld gangs\n", count);
    exit(1);
  }
}

static void fill(void) {
  acc_init(acc_get_device_type());
  if (acc_get_device_type() != acc_device_host) {
    block_bytes = (ARRAYS - 1) * ROOM * sizeof(int);
    block = calloc(block_bytes, 1);
    acc_create(block, block_bytes);
  }
  size_t bytes = ARRAYS * ROOM * sizeof(int);
  int *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (int own = 0; own < ARRAYS; own++) {
    fresh[own] = pages + own * ROOM;
    arrays[own] = block && own < ARRAYS - 1 ? block + own * ROOM : calloc(LENGTHS[own], sizeof(int));
  }
  for (int e = 0; e < SQUARE; e++) {
    fresh[0][e] = e * 37 % 23 * 41;
    fresh[1][e] = e * 53 % 997;
    fresh[2][e] = e * 29 % 7 * 150;
    fresh[3][e % SIDE] = e * 13 % 983;
    fresh[4][e % SIDE] = e * 17 % 5 * 200;
    fresh[5][e] = e * 71 % 991;
    fresh[6][e % SIDE] = e * e % 11;
    ((double *)fresh[7])[e] = e * 19 % 17;
  }
  /* A procedure that writes out of bounds must not change the input of those after it. */
  mprotect(pages, bytes, PROT_READ);
}

static unsigned long digest(Run *run, int n, int m) {
  int **at = arrays;
  for (int own = 0; own < ARRAYS; own++)
    memcpy(at[own], fresh[own], LENGTHS[own] * sizeof(int));
  if (block)
    acc_update_device(block, block_bytes);
  run(n, m, at[0], at[1], at[2], at[3], at[4], at[5], at[6], at[7], at[8]);
  acc_wait_all();
  if (block)
    acc_update_self(block, block_bytes);
  unsigned long sum = 0;
  for (int own = 0; own < ARRAYS; own++)
    for (size_t e = 0; e < LENGTHS[own]; e++)
      sum = sum * 1000003 + (unsigned)at[own][e];
  return sum;
}

static void leave(int signal) { siglongjmp(too_long, signal); }

/* Time is the process's own, so a busy machine changes nothing. */
static void allow(long microseconds) {
  struct itimerval timer = {.it_value = {microseconds / 1000000, microseconds % 1000000}};
  setitimer(ITIMER_VIRTUAL, &timer, NULL);
}

static void report(const char *argument, int orders) {
  char name[32], *huge;
  snprintf(name, sizeof name, "run_%ld", strtol(argument, &huge, 10));
  Run *run = (Run *)dlsym(dlopen(NULL, RTLD_NOW), name);
  signal(SIGVTALRM, SIG_DFL);
  allow(block ? 0 : 500000);
  alarm(block ? GPU_SECONDS : 0);
  for (order = 0; order < orders; order++)
    for (size_t size = 0; size < sizeof SIZES / sizeof *SIZES; size++)
      printf("n=%d,m=%d,order=%d:%lx ", SIZES[size][0], SIZES[size][1], order,
             digest(run, SIZES[size][0], SIZES[size][1]));
  order = 0;
  if (*huge == ':') {
    signal(SIGVTALRM, leave);
    if (sigsetjmp(too_long, 1) == 0) {
      allow(20000);
      digest(run, atoi(huge + 1), 7);
      allow(0);
      printf("n=%s:ended", huge + 1);
    } else {
      printf("n=%s:runs", huge + 1);
    }
  }
  printf("\n");
  fflush(stdout);
}

int main(int count, char **arguments) {
  fill();
  printf("ready\n");
  fflush(stdout);
  int turns = block ? open(arguments[1], O_RDONLY) : -1;
  if (block && flock(turns, LOCK_EX) != 0) {
    perror("error: cannot wait for the GPU");
    return 1;
  }
  for (int own = 3; own < count; own++)
    report(arguments[own], atoi(arguments[2]));
  alarm(0);
  if (block)
    close(turns);
  return 0;
}
