/* Stands in for an OpenACC runtime in a test: one region that launches and then copies out. */
#include <acc_prof.h>
#include <string.h>

typedef void (*start_tool)(acc_prof_reg, acc_prof_reg, acc_prof_lookup_func);

static acc_prof_callback callbacks[acc_ev_last];

static void enrol(acc_event_t event, acc_prof_callback callback, acc_register_t mode)
{
    if (mode == acc_reg)
        callbacks[event] = callback;
}

static void tell(acc_event_t event, acc_event_info details, const char *file, int line)
{
    acc_prof_info info = {.event_type = event,
                          .valid_bytes = _ACC_PROF_INFO_VALID_BYTES,
                          .src_file = file,
                          .line_no = line};
    details.event_type = event;
    if (callbacks[event])
        callbacks[event](&info, &details, NULL);
}

void region(start_tool start, char *host, size_t bytes, void (*copy_to_buffer)(void))
{
    const char *file = "/src/solver.f90";
    acc_event_info launch = {.launch_event = {.valid_bytes = _ACC_LAUNCH_EVENT_INFO_VALID_BYTES,
                                              .kernel_name = "solve_43_gpu"}};
    acc_event_info data = {.data_event = {.valid_bytes = _ACC_DATA_EVENT_INFO_VALID_BYTES,
                                          .bytes = bytes,
                                          .host_ptr = host}};
    start(enrol, NULL, NULL);
    tell(acc_ev_enqueue_launch_start, launch, file, 41);
    launch.launch_event.kernel_name = "without_a_source";
    tell(acc_ev_enqueue_launch_start, launch, NULL, -1);
    tell(acc_ev_enqueue_download_start, data, file, 50);
    copy_to_buffer();
    tell(acc_ev_enqueue_download_end, data, file, 50);
    memset(host, 1, bytes);
}
