/* An OpenACC runtime for programs that GCC compiled, to be preloaded in place of libgomp. It does on
 * the real driver what NVIDIA's runtime is known to do: it carves data and scratch space out of large
 * blocks that it never frees, recycles them, copies through a pinned buffer, ends each reduction with
 * a second kernel, and tells of all that through the profiling interface.
 *
 * It is a test fixture, with one thread, one stream, and only the directives that `self-test` uses.
 * POOLING_RUNTIME=unified makes it call all host memory present, as under unified memory, and
 * POOLING_RUNTIME=secretive leaves the device's addresses out of its events. */
#include <acc_prof.h>
#include <dlfcn.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SLAB_BYTES (64ul << 20)
#define STAGE_BYTES (16ul << 20)
#define MOST 256
#define SCALAR_BYTES 8

typedef uintptr_t address;

/* What GCC registers of a program's kernels and variables. */
struct image {
    const struct { const char *text; size_t bytes; } *objects;
    unsigned object_count;
    const char *const *variables;
    unsigned variable_count;
    const struct { const char *name; unsigned short sizes[3]; } *kernels;
    unsigned kernel_count;
};

/* The low byte of each of GCC's map kinds, with the bit that forces a copy taken off. */
enum { TO = 1, FROM = 2, POINTER = 4, DESCRIPTOR = 5, PRESENT = 6, PRIVATE = 12, EMPTY = 15 };

/* With no users it is free, and keeps its device memory for the next of its size. */
static struct mapping { address host, device; size_t bytes; int users; } mappings[MOST];
static struct construct { size_t count; struct mapping *held[MOST]; int kinds[MOST]; } constructs[8];
static int depth;

static const struct image *image;
static address *const *host_tables;
static void *driver, *kernels[MOST], *reduce;
static address slab, slab_end, scratch;
static char *stage;
static acc_prof_callback callbacks[acc_ev_last];

static const char REDUCE[] =
    ".version 6.0\n.target sm_50\n.address_size 64\n"
    ".visible .entry region_1_gpu__red(.param .u64 part, .param .u64 to, .param .u64 bytes) {\n"
    ".reg .u64 %part, %to, %left; .reg .u32 %byte; .reg .pred %more;\n"
    "ld.param.u64 %part, [part]; ld.param.u64 %to, [to]; ld.param.u64 %left, [bytes];\n"
    "$next: ld.global.u8 %byte, [%part]; st.global.u8 [%to], %byte;\n"
    "add.u64 %part, %part, 1; add.u64 %to, %to, 1; sub.u64 %left, %left, 1;\n"
    "setp.ne.u64 %more, %left, 0; @%more bra $next; ret; }\n";

static void require(int holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "pooling runtime: %s failed\n", what);
        exit(1);
    }
}

/* Every argument of these driver functions fits a word. */
#define CU(name, ...) call(#name, (address[11]){__VA_ARGS__})
static void call(const char *name, const address a[11])
{
    int (*function)(address, address, address, address, address, address, address, address, address,
                    address, address) = dlsym(driver, name);
    require(function && !function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]), name);
}

static int acts(const char *how)
{
    const char *asked = getenv("POOLING_RUNTIME");
    return asked && strcmp(asked, how) == 0;
}

static void enrol(acc_event_t event, acc_prof_callback callback, acc_register_t mode)
{
    if (mode == acc_reg)
        callbacks[event] = callback;
}

static void tell(acc_event_t event, address host, address device, size_t bytes)
{
    acc_prof_info info = {.event_type = event, .valid_bytes = _ACC_PROF_INFO_VALID_BYTES, .async = acc_async_sync};
    acc_event_info details = {.data_event = {.event_type = event,
                                             .valid_bytes = _ACC_DATA_EVENT_INFO_VALID_BYTES,
                                             .bytes = bytes,
                                             .host_ptr = (void *)host,
                                             .device_ptr = acts("secretive") ? NULL : (void *)device}};
    if (callbacks[event])
        callbacks[event](&info, &details, NULL);
}

static address carve(size_t bytes)
{
    bytes = (bytes + 255) & ~255ul;
    require(bytes <= SLAB_BYTES, "a large allocation");
    if (slab + bytes > slab_end) {
        CU(cuMemAlloc_v2, (address)&slab, SLAB_BYTES);
        slab_end = slab + SLAB_BYTES;
    }
    slab += bytes;
    return slab - bytes;
}

static void load(void)
{
    address link, linked, bytes, module;
    CU(cuLinkCreate_v2, 0, 0, 0, (address)&link);
    for (unsigned i = 0; i < image->object_count; i++)
        CU(cuLinkAddData_v2, link, 1, (address)image->objects[i].text, image->objects[i].bytes);
    CU(cuLinkComplete, link, (address)&linked, (address)&bytes);
    CU(cuModuleLoadData, (address)&module, linked);
    for (unsigned i = 0; i < image->kernel_count; i++)
        CU(cuModuleGetFunction, (address)&kernels[i], module, (address)image->kernels[i].name);
    for (unsigned i = 0; i < image->variable_count; i++) {
        mappings[i] = (struct mapping){.host = host_tables[2][2 * i], .users = 1};
        CU(cuModuleGetGlobal_v2, (address)&mappings[i].device, (address)&mappings[i].bytes, module,
           (address)image->variables[i]);
    }
    CU(cuModuleLoadData, (address)&module, (address)REDUCE);
    CU(cuModuleGetFunction, (address)&reduce, module, (address) "region_1_gpu__red");
}

static void start(void)
{
    if (driver)
        return;
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    require(driver && image, "starting");
    /* acctune sets no ACC_PROFLIB for a program that GCC compiled, so the agent is found this way. */
    const char *tool = getenv("CUDA_INJECTION64_PATH");
    if (tool) {
        void (*register_library)(acc_prof_reg, acc_prof_reg, acc_prof_lookup_func) =
            dlsym(dlopen(tool, RTLD_NOW), "acc_register_library");
        register_library(enrol, NULL, NULL);
    }
    address context;
    tell(acc_ev_device_init_start, 0, 0, 0);
    CU(cuInit, 0);
    CU(cuDevicePrimaryCtxRetain, (address)&context, 0);
    CU(cuCtxSetCurrent, context);
    CU(cuMemAllocHost_v2, (address)&stage, STAGE_BYTES);
    load();
    scratch = carve(3 * MOST * sizeof(address));
    tell(acc_ev_device_init_end, 0, 0, 0);
}

static struct mapping *find(address host, size_t bytes)
{
    for (struct mapping *it = mappings; it < mappings + MOST; it++)
        if (it->users > 0 && it->host <= host && host + (bytes ? bytes : 1) <= it->host + it->bytes)
            return it;
    return NULL;
}

static address on_device(address host)
{
    struct mapping *it = find(host, 1);
    return it ? it->device + (host - it->host) : 0;
}

static void upload(address host, address device, size_t bytes)
{
    require(bytes <= STAGE_BYTES, "a large copy");
    tell(acc_ev_enqueue_upload_start, host, device, bytes);
    CU(cuMemcpyHtoD_v2, device, (address)memcpy(stage, (void *)host, bytes), bytes);
    tell(acc_ev_enqueue_upload_end, host, device, bytes);
}

static void download(address host, address device, size_t bytes)
{
    require(bytes <= STAGE_BYTES, "a large copy");
    tell(acc_ev_enqueue_download_start, host, device, bytes);
    CU(cuMemcpyDtoH_v2, (address)stage, device, bytes);
    tell(acc_ev_enqueue_download_end, host, device, bytes);
    memcpy((void *)host, stage, bytes);
}

static struct mapping *create(address host, size_t bytes)
{
    struct mapping *it = mappings;
    while (it->device && (it->users > 0 || it->bytes != bytes))
        require(++it < mappings + MOST, "finding room");
    *it = (struct mapping){host, it->device ? it->device : carve(bytes), bytes, 0};
    tell(acc_ev_create, host, it->device, bytes);
    return it;
}

/* Leaves in `table` what a kernel is to get for each address. */
static void map(size_t count, const address *hosts, const size_t *sizes, const unsigned short *kinds, address *table)
{
    require(count <= MOST && depth < 8, "nesting");
    struct construct *construct = &constructs[depth++];
    *construct = (struct construct){.count = count};
    for (size_t i = 0; i < count; i++) {
        int kind = construct->kinds[i] = kinds[i] & 127;
        size_t bytes = kind == POINTER ? sizeof(address) : sizes[i];
        require(kind <= PRESENT || kind == PRIVATE || kind == EMPTY, "a clause");
        if (hosts[i] && bytes > 0 && kind != EMPTY) {
            struct mapping *it = kind == PRIVATE ? NULL : find(hosts[i], bytes);
            if (!it) {
                require(kind != PRESENT, "a present clause");
                it = create(hosts[i], bytes);
                if (kind == PRIVATE || kind & TO)
                    upload(hosts[i], it->device, bytes);
            }
            it->users++;
            construct->held[i] = it;
            table[i] = it->device + (hosts[i] - it->host);
        } else {
            table[i] = on_device(hosts[i]);
        }
        if (kind == POINTER && hosts[i]) {
            address pointer = on_device(*(address *)hosts[i] + sizes[i]) - sizes[i];
            CU(cuMemcpyHtoD_v2, table[i], (address)&pointer, sizeof pointer);
        }
    }
}

static void unmap(void)
{
    struct construct *construct = &constructs[--depth];
    for (size_t i = 0; i < construct->count; i++) {
        struct mapping *it = construct->held[i];
        if (!it || --it->users > 0)
            continue;
        if (construct->kinds[i] == FROM || construct->kinds[i] == (TO | FROM))
            download(it->host, it->device, it->bytes);
        tell(acc_ev_delete, it->host, it->device, it->bytes);
    }
}

void GOMP_offload_register_ver(unsigned version, address *const *tables, int type, const address *data)
{
    (void)type;
    /* From GCC 13 on, a word of OpenMP's comes first. */
    image = (const struct image *)(data + (version >> 16 > 1));
    host_tables = tables;
}

void GOMP_offload_unregister_ver(void) {}

void GOACC_parallel_keyed(int flags, address function, size_t count, address *hosts, size_t *sizes,
                          unsigned short *kinds, ...)
{
    (void)flags;
    start();
    tell(acc_ev_compute_construct_start, 0, 0, 0);
    unsigned kernel = 0, shape[3] = {256, 4, 32}, queued = 0;
    while (host_tables[0][kernel] != function)
        require(++kernel < image->kernel_count, "finding the kernel");
    va_list tags;
    va_start(tags, kinds);
    for (unsigned tag; (tag = va_arg(tags, unsigned));) {
        require(tag >> 28 == 1 || (tag >> 28 == 2 && (tag & 0xFFFF) != 0xFFFF), "a clause");
        queued |= tag >> 28 == 2;
        for (int level = 0; level < 3 && tag >> 28 == 1; level++) {
            unsigned size = tag >> level & 1 ? va_arg(tags, unsigned) : 0;
            shape[level] = size ? size : shape[level];
        }
    }
    va_end(tags);
    for (int level = 0; level < 3; level++)
        if (image->kernels[kernel].sizes[level])
            shape[level] = image->kernels[kernel].sizes[level];

    /* The scratch space holds the arguments, each reduction's part, and the launch's shape, so that
     * what is left there differs from one right schedule to the next. */
    address table[MOST], results[MOST] = {0}, parts = scratch + sizeof table;
    map(count, hosts, sizes, kinds, table);
    for (size_t i = 0; i < count; i++)
        if ((kinds[i] & 127) == (TO | FROM) && sizes[i] > 0 && sizes[i] <= SCALAR_BYTES) {
            results[i] = table[i];
            table[i] = parts + i * SCALAR_BYTES;
            CU(cuMemcpyDtoD_v2, table[i], results[i], sizes[i]);
        }
    CU(cuMemcpyHtoD_v2, scratch, (address)table, count * sizeof *table);
    CU(cuMemcpyHtoD_v2, parts + sizeof table, (address)shape, sizeof shape);
    void *argument[] = {&scratch};
    CU(cuLaunchKernel, (address)kernels[kernel], shape[0], 1, 1, shape[2], shape[1], 1, 0, 0, (address)argument);
    for (size_t i = 0; i < count; i++) {
        void *arguments[] = {&table[i], &results[i], &sizes[i]};
        if (results[i])
            CU(cuLaunchKernel, (address)reduce, 1, 1, 1, 1, 1, 1, 0, 0, (address)arguments);
    }
    if (!queued)
        CU(cuStreamSynchronize, 0);
    unmap();
    tell(acc_ev_compute_construct_end, 0, 0, 0);
}

void GOACC_data_start(int flags, size_t count, address *hosts, size_t *sizes, unsigned short *kinds)
{
    (void)flags;
    address table[MOST];
    start();
    tell(acc_ev_enter_data_start, 0, 0, 0);
    map(count, hosts, sizes, kinds, table);
    tell(acc_ev_enter_data_end, 0, 0, 0);
}

void GOACC_data_end(void)
{
    tell(acc_ev_exit_data_start, 0, 0, 0);
    unmap();
    tell(acc_ev_exit_data_end, 0, 0, 0);
}

void GOACC_update(int flags, size_t count, address *hosts, size_t *sizes, unsigned short *kinds)
{
    (void)flags;
    start();
    tell(acc_ev_update_start, 0, 0, 0);
    for (size_t i = 0; i < count; i++)
        if ((kinds[i] & 127) == TO || (kinds[i] & 127) == FROM)
            ((kinds[i] & TO) ? upload : download)(hosts[i], on_device(hosts[i]), sizes[i]);
    tell(acc_ev_update_end, 0, 0, 0);
}

void acc_wait_all(void)
{
    start();
    CU(cuStreamSynchronize, 0);
}

void GOACC_wait(void)
{
    acc_wait_all();
}

int acc_is_present(void *host, size_t bytes)
{
    start();
    return acts("unified") || find((address)host, bytes) != NULL;
}

void *acc_deviceptr(void *host)
{
    return (void *)on_device((address)host);
}
