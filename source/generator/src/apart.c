/* A device for GCC's OpenACC runtime that runs on the CPU, with its memory apart from the host's.
 *
 * Built as libgomp-plugin-nvptx.so.1 in a folder on LD_LIBRARY_PATH, it takes the place of the runtime's
 * own plugin. A program that was compiled with -foffload=disable then maps, copies and queues as it would
 * for a GPU. New and freed memory holds rubbish, and a queue does nothing until something waits for it.
 * Each region runs on one thread, which can still reach the host's memory.
 *
 * The runtime takes only a plugin of its own INTERFACE, which is 1 for GCC 12. */
#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifndef INTERFACE
#define INTERFACE 1
#endif

/* The runtime calls each function with more arguments than it needs. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { RUNS_HOST_CODE = 1 << 1, HAS_OPENACC = 1 << 3, NVIDIA = 5, RUBBISH = 0x5a, ALIGNMENT = 256 };

typedef void Action(void *);

typedef struct Task {
  Action *action;
  void *data;
  struct Task *next;
} Task;

typedef struct {
  Task *first, *last;
  size_t added, done;
} Queue;

static void add(Queue *queue, Action *action, void *data) {
  Task *task = malloc(sizeof *task);
  *task = (Task){action, data, NULL};
  *(queue->first ? &queue->last->next : &queue->first) = task;
  queue->last = task;
  queue->added++;
}

static bool work_until(Queue *queue, size_t count) {
  while (queue->done < count) {
    Task task = *queue->first;
    free(queue->first);
    queue->first = task.next;
    queue->done++;
    task.action(task.data);
  }
  return true;
}

static bool finish(Queue *queue) { return work_until(queue, queue->added); }

static void *saved(const void *value, size_t bytes) { return memcpy(malloc(bytes), value, bytes); }

typedef struct {
  void *to;
  const void *from;
  size_t bytes;
} Copy;

static void copy(void *data) {
  Copy *own = data;
  memcpy(own->to, own->from, own->bytes);
  free(own);
}

static bool copy_later(Copy own, Queue *queue) {
  add(queue, copy, saved(&own, sizeof own));
  return true;
}

typedef struct {
  Queue *queue;
  size_t count;
} Wait;

static void wait_for(void *data) {
  Wait *own = data;
  work_until(own->queue, own->count);
  free(own);
}

/* What is passed by value has no address on the device. */
static void **arguments(size_t count, void **on_host, void **on_device) {
  void **all = calloc(count + 1, sizeof *all);
  for (size_t at = 0; at < count; at++)
    all[at] = on_device[at] ? on_device[at] : on_host[at];
  return all;
}

unsigned GOMP_OFFLOAD_version(void) { return INTERFACE; }
const char *GOMP_OFFLOAD_get_name(void) { return "nvptx"; }
unsigned GOMP_OFFLOAD_get_caps(void) { return RUNS_HOST_CODE | HAS_OPENACC; }
int GOMP_OFFLOAD_get_type(void) { return NVIDIA; }
int GOMP_OFFLOAD_get_num_devices(void) { return 1; }
bool GOMP_OFFLOAD_init_device(void) { return true; }
bool GOMP_OFFLOAD_fini_device(void) { return true; }
int GOMP_OFFLOAD_load_image(void) { return 0; }
bool GOMP_OFFLOAD_unload_image(void) { return true; }
void *GOMP_OFFLOAD_openacc_create_thread_data(void) { return NULL; }
void GOMP_OFFLOAD_openacc_destroy_thread_data(void) {}
size_t GOMP_OFFLOAD_openacc_get_property(void) { return 0; }

void *GOMP_OFFLOAD_alloc(int device, size_t bytes) {
  void *memory = memalign(ALIGNMENT, bytes);
  return memory ? memset(memory, RUBBISH, bytes) : NULL;
}

bool GOMP_OFFLOAD_free(int device, void *memory) {
  /* Through a volatile pointer, since a compiler may drop a store before `free`. */
  void *volatile spoilt = memory;
  memset(spoilt, RUBBISH, malloc_usable_size(memory));
  free(memory);
  return true;
}

bool GOMP_OFFLOAD_dev2host(int device, void *to, const void *from, size_t bytes) {
  memcpy(to, from, bytes);
  return true;
}

bool GOMP_OFFLOAD_host2dev(int device, void *to, const void *from, size_t bytes) {
  memcpy(to, from, bytes);
  return true;
}

void GOMP_OFFLOAD_openacc_exec(Action *region, size_t count, void **on_host, void **on_device) {
  void **all = arguments(count, on_host, on_device);
  region(all);
  free(all);
}

Queue *GOMP_OFFLOAD_openacc_async_construct(void) { return calloc(1, sizeof(Queue)); }
bool GOMP_OFFLOAD_openacc_async_destruct(Queue *queue) { return finish(queue); }
int GOMP_OFFLOAD_openacc_async_test(Queue *queue) { return finish(queue); }
bool GOMP_OFFLOAD_openacc_async_synchronize(Queue *queue) { return finish(queue); }

bool GOMP_OFFLOAD_openacc_async_serialize(Queue *earlier, Queue *later) {
  Wait own = {earlier, earlier->added};
  add(later, wait_for, saved(&own, sizeof own));
  return true;
}

void GOMP_OFFLOAD_openacc_async_queue_callback(Queue *queue, Action *action, void *data) {
  add(queue, action, data);
}

void GOMP_OFFLOAD_openacc_async_exec(Action *region, size_t count, void **on_host, void **on_device,
                                     unsigned *sizes, void *mapping, Queue *queue) {
  void **all = arguments(count, on_host, on_device);
  add(queue, region, all);
  add(queue, free, all);
}

bool GOMP_OFFLOAD_openacc_async_dev2host(int device, void *to, const void *from, size_t bytes,
                                         Queue *queue) {
  return copy_later((Copy){to, from, bytes}, queue);
}

/* CUDA reads the host's bytes at once, and GCC's runtime passes it some that are soon gone. */
bool GOMP_OFFLOAD_openacc_async_host2dev(int device, void *to, const void *from, size_t bytes,
                                         Queue *queue) {
  void *staged = saved(from, bytes);
  copy_later((Copy){to, staged, bytes}, queue);
  add(queue, free, staged);
  return true;
}

/* Newer runtimes ask for these two as well. */
bool GOMP_OFFLOAD_dev2dev(int device, void *to, const void *from, size_t bytes) {
  memcpy(to, from, bytes);
  return true;
}

bool GOMP_OFFLOAD_openacc_async_dev2dev(int device, void *to, const void *from, size_t bytes,
                                        Queue *queue) {
  return copy_later((Copy){to, from, bytes}, queue);
}
