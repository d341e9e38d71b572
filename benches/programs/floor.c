/* The least that any tool can ask of CUPTI to see a program's kernels and copies: it switches their
 * records on and throws them away. The driver loads it through CUDA_INJECTION64_PATH. */
#include <dlfcn.h>
#include <stdlib.h>

enum { COPIES = 1, KERNELS = 10, BUFFER_BYTES = 256 * 1024 };

static void requested(void **buffer, size_t *bytes, size_t *most_records)
{
    *buffer = malloc(BUFFER_BYTES);
    *bytes = BUFFER_BYTES;
    *most_records = 0;
}

static void completed(void *context, unsigned stream, void *buffer, size_t bytes, size_t valid)
{
    (void)context, (void)stream, (void)bytes, (void)valid;
    free(buffer);
}

int InitializeInjection(void)
{
    void *cupti = dlopen(getenv("FLOOR_CUPTI"), RTLD_NOW);
    if (!cupti)
        abort();
    int (*listen)(__typeof__(&requested), __typeof__(&completed));
    int (*enable)(int);
    *(void **)&listen = dlsym(cupti, "cuptiActivityRegisterCallbacks");
    *(void **)&enable = dlsym(cupti, "cuptiActivityEnable");
    if (listen(requested, completed) || enable(KERNELS) || enable(COPIES))
        abort();
    return 1;
}
