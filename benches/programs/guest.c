/* guest [ENDING]: forks, runs regions in threads and makes CUDA calls of its own, and prints all
 * that it learns. It ends with status 0, or as ENDING says: exit, _exit or abort. With GUEST_LOG
 * set, it also adds its output to that file. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define N 1048576
#define THREADS 4

static const char ptx[] = ".version 6.0\n.target sm_50\n.address_size 64\n"
                          ".visible .entry own(.param .u64 p) .maxntid 64, 1, 1 {\n"
                          ".reg .u64 a;\nld.param.u64 a, [p];\nred.add.u32 [a], 1;\nret;\n}\n";

static void say(const char *what, long value)
{
    dprintf(STDOUT_FILENO, "%s %ld\n", what, value);
    FILE *log = getenv("GUEST_LOG") ? fopen(getenv("GUEST_LOG"), "a") : NULL;
    if (log) {
        fprintf(log, "%s %ld\n", what, value);
        fclose(log);
    }
}

static void *driver(const char *name)
{
    return dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
}

#define CALL(name, ...) \
    if (((int (*)())driver(#name))(__VA_ARGS__)) \
        say("failed: " #name, __LINE__)

/* Links, loads and launches a kernel in the current context. */
static void own_kernel(void)
{
    void *link, *image, *module, *kernel, *counter, *arguments[] = {&counter};
    size_t bytes;
    int most = 0, count = 0;
    CALL(cuLinkCreate_v2, 0, NULL, NULL, &link);
    CALL(cuLinkAddData_v2, link, 1, ptx, sizeof ptx, NULL, 0L, NULL, NULL);
    CALL(cuLinkComplete, link, &image, &bytes);
    CALL(cuModuleLoadDataEx, &module, image, 0, NULL, NULL);
    CALL(cuLinkDestroy, link);
    CALL(cuModuleGetFunction, &kernel, module, "own");
    CALL(cuFuncGetAttribute, &most, 0, kernel);
    CALL(cuMemAlloc_v2, &counter, sizeof count);
    CALL(cuMemcpyHtoD_v2, counter, &count, sizeof count);
    CALL(cuLaunchKernel, kernel, 3, 1, 1, most, 1, 1L, 0L, NULL, arguments, NULL);
    CALL(cuMemcpyDtoH_v2, &count, counter, sizeof count);
    CALL(cuMemFree_v2, counter);
    say("own kernel counted", count);
}

static void *in_thread(void *place)
{
    long sum = 0, factor = *(long *)place;
    for (int step = 0; step < 8; step++) {
#pragma acc parallel loop num_gangs(4) reduction(+:sum)
        for (int i = 0; i < N; i++)
            sum += i % 7 * factor;
    }
    *(long *)place = sum;
    return NULL;
}

static void in_child(void)
{
    long sum = 0;
#pragma acc parallel loop num_gangs(4) reduction(+:sum)
    for (int i = 0; i < 1024; i++)
        sum += i;
    say("child's sum", sum);
    exit(3);
}

static void leaves_at_once(void) { _exit(4); }
static void runs_exit_handlers(void) { exit(5); }
static void becomes_a_shell(void) { execlp("sh", "sh", "-c", "exit 6", NULL); }

static void forks(void (*child)(void))
{
    int status = 0;
    if (fork() == 0)
        child();
    wait(&status);
    say("child's status", status);
}

int main(int argc, char **argv)
{
    forks(in_child);

    int *values = calloc(N, sizeof *values);
#pragma acc data copy(values[0:N])
    {
        void *context;
        own_kernel();
        CALL(cuCtxCreate_v2, &context, 0, 0);
        own_kernel();
        CALL(cuCtxDestroy_v2, context);
        for (int step = 0; step < 4; step++) {
#pragma acc parallel loop num_gangs(1) present(values[0:N])
            for (int i = 0; i < N; i++)
                values[i] += i % 5;
        }
    }
    say("last value", values[N - 2]);

    forks(leaves_at_once);
    forks(runs_exit_handlers);
    forks(becomes_a_shell);

    pthread_t threads[THREADS];
    long sums[THREADS];
    for (int t = 0; t < THREADS; t++) {
        sums[t] = t + 1;
        pthread_create(&threads[t], NULL, in_thread, &sums[t]);
    }
    for (int t = 0; t < THREADS; t++) {
        pthread_join(threads[t], NULL);
        say("thread's sum", sums[t]);
    }

    const char *ending = argc > 1 ? argv[1] : "";
    if (!strcmp(ending, "exit"))
        exit(7);
    if (!strcmp(ending, "_exit"))
        _exit(8);
    if (!strcmp(ending, "abort"))
        abort();
    return 0;
}
