// CUPTI's profiling calls, compiled against NVIDIA's headers. Each logs its name, and the one that a
// test picks fails. A metric's value is its position.
#include <cuda.h>
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

static std::string calls, failing;
static CUptiResult failure;
static size_t ranges;

static CUptiResult note(const std::string &name)
{
    calls += name + " ";
    return name == failing ? failure : CUPTI_SUCCESS;
}

#define CALL(start, name, parameters, effect) \
    CUptiResult start##name(parameters##_Params *p) { (void)p; effect; return note(#name); }
#define HOST(name, effect) CALL(cuptiProfilerHost, name, CUpti_Profiler_Host_##name, effect)
#define RANGE(name, effect) CALL(cuptiRangeProfiler, name, CUpti_RangeProfiler_##name, effect)

extern "C" {
void prepare(const char *call, int status, size_t counted)
{
    calls.clear();
    failing = call;
    failure = static_cast<CUptiResult>(status);
    ranges = counted;
}
const char *logged() { return calls.c_str(); }

CALL(cupti, ProfilerInitialize, CUpti_Profiler_Initialize, )
CALL(cuptiDevice, GetChipName, CUpti_Device_GetChipName, p->pChipName = "GH100")
CALL(cuptiProfiler, GetCounterAvailability, CUpti_Profiler_GetCounterAvailability, )
HOST(Initialize, )
HOST(Deinitialize, )
HOST(ConfigAddMetrics, )
HOST(GetConfigImageSize, p->configImageSize = 8)
HOST(GetConfigImage, )
HOST(GetNumOfPasses, p->numOfPasses = 1)
HOST(EvaluateToGpuValues, for (size_t i = 0; i < p->numMetrics; i++) p->pMetricValues[i] = i)
RANGE(Enable, )
RANGE(Disable, )
RANGE(GetCounterDataSize, p->counterDataSize = 8)
CALL(cuptiRangeProfiler, CounterDataImageInitialize, CUpti_RangeProfiler_CounterDataImage_Initialize, )
RANGE(SetConfig, if (p->range != CUPTI_AutoRange || p->replayMode != CUPTI_KernelReplay) note("?"))
RANGE(Start, )
RANGE(Stop, )
RANGE(DecodeData, )
RANGE(GetCounterDataInfo, p->numTotalRanges = ranges)
}
