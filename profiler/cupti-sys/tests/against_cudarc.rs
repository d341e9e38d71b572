//! Every number and offset that is typed in here, against cudarc's, which come from NVIDIA's headers.

use std::mem::offset_of;

use cudarc::cupti::sys::CUpti_driver_api_trace_cbid_enum::*;
use cudarc::cupti::sys::*;
use cudarc::driver::sys as cuda;
use cupti_sys::cupti::*;
use cupti_sys::driver;

macro_rules! same_numbers {
    ($($ours:expr => $theirs:expr,)*) => {
        $(assert_eq!($ours as i64, $theirs as i64, stringify!($ours));)*
    };
}

macro_rules! same_offsets {
    ($($ours:ty => $theirs:ty { $($field:ident: $their_field:ident),* })*) => {
        $($(assert_eq!(
            offset_of!($ours, $field),
            offset_of!($theirs, $their_field),
            stringify!($ours::$field)
        );)*)*
    };
}

#[test]
fn each_callback_id_is_that_of_its_driver_call() {
    same_numbers! {
        call::CTX_SYNCHRONIZE => CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize,
        call::MODULE_LOAD_DATA => CUPTI_DRIVER_TRACE_CBID_cuModuleLoadData,
        call::MODULE_GET_FUNCTION => CUPTI_DRIVER_TRACE_CBID_cuModuleGetFunction,
        call::MEM_FREE_HOST => CUPTI_DRIVER_TRACE_CBID_cuMemFreeHost,
        call::MEM_HOST_ALLOC => CUPTI_DRIVER_TRACE_CBID_cuMemHostAlloc,
        call::FUNC_GET_ATTRIBUTE => CUPTI_DRIVER_TRACE_CBID_cuFuncGetAttribute,
        call::EVENT_SYNCHRONIZE => CUPTI_DRIVER_TRACE_CBID_cuEventSynchronize,
        call::STREAM_SYNCHRONIZE => CUPTI_DRIVER_TRACE_CBID_cuStreamSynchronize,
        call::CTX_CREATE => CUPTI_DRIVER_TRACE_CBID_cuCtxCreate_v2,
        call::MODULE_GET_GLOBAL => CUPTI_DRIVER_TRACE_CBID_cuModuleGetGlobal_v2,
        call::MEM_ALLOC => CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2,
        call::MEM_FREE => CUPTI_DRIVER_TRACE_CBID_cuMemFree_v2,
        call::MEMCPY_TO_DEVICE => CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoD_v2,
        call::MEMCPY_TO_DEVICE_ASYNC => CUPTI_DRIVER_TRACE_CBID_cuMemcpyHtoDAsync_v2,
        call::MEMCPY_TO_HOST => CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2,
        call::MEMCPY_TO_HOST_ASYNC => CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoHAsync_v2,
        call::MEMCPY_ON_DEVICE => CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoD_v2,
        call::MEMCPY_ON_DEVICE_ASYNC => CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoDAsync_v2,
        call::MEMCPY_2D => CUPTI_DRIVER_TRACE_CBID_cuMemcpy2D_v2,
        call::MEMCPY_2D_ASYNC => CUPTI_DRIVER_TRACE_CBID_cuMemcpy2DAsync_v2,
        call::MEMCPY_3D => CUPTI_DRIVER_TRACE_CBID_cuMemcpy3D_v2,
        call::MEMCPY_3D_ASYNC => CUPTI_DRIVER_TRACE_CBID_cuMemcpy3DAsync_v2,
        call::MEM_ALLOC_HOST => CUPTI_DRIVER_TRACE_CBID_cuMemAllocHost_v2,
        call::MEMCPY => CUPTI_DRIVER_TRACE_CBID_cuMemcpy,
        call::MEMCPY_ASYNC => CUPTI_DRIVER_TRACE_CBID_cuMemcpyAsync,
        call::LAUNCH_KERNEL => CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
        call::CTX_DESTROY => CUPTI_DRIVER_TRACE_CBID_cuCtxDestroy_v2,
        call::MEM_ALLOC_MANAGED => CUPTI_DRIVER_TRACE_CBID_cuMemAllocManaged,
        call::LINK_ADD_DATA => CUPTI_DRIVER_TRACE_CBID_cuLinkAddData_v2,
        call::OCCUPANCY_MAX_POTENTIAL_BLOCK_SIZE => CUPTI_DRIVER_TRACE_CBID_cuOccupancyMaxPotentialBlockSize,
        call::PRIMARY_CTX_RETAIN => CUPTI_DRIVER_TRACE_CBID_cuDevicePrimaryCtxRetain,
        call::LAUNCH_KERNEL_PER_THREAD_STREAM => CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz,
        call::MEM_ALLOC_ASYNC => CUPTI_DRIVER_TRACE_CBID_cuMemAllocAsync,
        call::MEM_FREE_ASYNC => CUPTI_DRIVER_TRACE_CBID_cuMemFreeAsync,
        call::LAUNCH_KERNEL_EX => CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx,
    }
}

#[test]
fn the_constants_are_nvidias() {
    same_numbers! {
        ERROR_MULTIPLE_SUBSCRIBERS => CUptiResult::CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED,
        ACTIVITY_MEMCPY => CUpti_ActivityKind::CUPTI_ACTIVITY_KIND_MEMCPY,
        ACTIVITY_CONCURRENT_KERNEL => CUpti_ActivityKind::CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        ACTIVITY_MARKER => CUpti_ActivityKind::CUPTI_ACTIVITY_KIND_MARKER,
        MARKER_START => CUpti_ActivityFlag::CUPTI_ACTIVITY_FLAG_MARKER_START,
        MARKER_END => CUpti_ActivityFlag::CUPTI_ACTIVITY_FLAG_MARKER_END,
        FLUSH_FORCED => CUpti_ActivityFlag::CUPTI_ACTIVITY_FLAG_FLUSH_FORCED,
        COPY_TO_DEVICE => CUpti_ActivityMemcpyKind::CUPTI_ACTIVITY_MEMCPY_KIND_HTOD,
        COPY_TO_HOST => CUpti_ActivityMemcpyKind::CUPTI_ACTIVITY_MEMCPY_KIND_DTOH,
        DOMAIN_DRIVER => CUpti_CallbackDomain::CUPTI_CB_DOMAIN_DRIVER_API,
        DOMAIN_STATE => CUpti_CallbackDomain::CUPTI_CB_DOMAIN_STATE,
        STATE_FATAL_ERROR => CUpti_CallbackIdState::CUPTI_CBID_STATE_FATAL_ERROR,
        SITE_ENTER => CUpti_ApiCallbackSite::CUPTI_API_ENTER,
        driver::JIT_MAX_REGISTERS => cuda::CUjit_option::CU_JIT_MAX_REGISTERS,
        driver::JIT_INPUT_CUBIN => cuda::CUjitInputType::CU_JIT_INPUT_CUBIN,
        driver::JIT_INPUT_PTX => cuda::CUjitInputType::CU_JIT_INPUT_PTX,
        driver::FUNCTION_MAX_THREADS_PER_BLOCK =>
            cuda::CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
        driver::FUNCTION_LOCAL_SIZE_BYTES =>
            cuda::CUfunction_attribute::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES,
        driver::DEVICE_MULTIPROCESSOR_COUNT =>
            cuda::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
        driver::DEVICE_L2_CACHE_SIZE => cuda::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE,
        driver::POINTER_MEMORY_TYPE => cuda::CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        driver::MEMORY_TYPE_DEVICE => cuda::CUmemorytype::CU_MEMORYTYPE_DEVICE,
    }
}

#[test]
fn records_and_parameters_are_read_where_cupti_writes_them() {
    same_offsets! {
        KernelRecord => CUpti_ActivityKernel9 {
            registers: registersPerThread, start: start, end: end, stream: streamId, grid: gridX,
            block: blockX, static_shared: staticSharedMemory, dynamic_shared: dynamicSharedMemory,
            local_per_thread: localMemoryPerThread, correlation: correlationId, name: name
        }
        CopyRecord => CUpti_ActivityMemcpy6 {
            direction: copyKind, bytes: bytes, start: start, end: end, stream: streamId,
            correlation: correlationId
        }
        MarkerRecord => CUpti_ActivityMarker2 { flags: flags, time: timestamp, id: id, name: name }
        CallbackData => CUpti_CallbackData {
            site: callbackSite, params: functionParams, status: functionReturnValue,
            context: context, correlation: correlationId
        }
        StateData => CUpti_StateData__bindgen_ty_1__bindgen_ty_1 { status: result }
        CtxDestroyParams => cuCtxDestroy_v2_params { context: ctx }
        MemAllocParams => cuMemAlloc_v2_params { pointer: dptr, bytes: bytesize }
        MemFreeParams => cuMemFree_v2_params { pointer: dptr }
        MemcpyToDeviceParams => cuMemcpyHtoD_v2_params { source: srcHost, bytes: ByteCount }
        MemcpyToDeviceParams => cuMemcpyHtoDAsync_v2_params { source: srcHost, bytes: ByteCount }
        MemcpyToHostParams => cuMemcpyDtoH_v2_params { destination: dstHost, bytes: ByteCount }
        MemcpyToHostParams => cuMemcpyDtoHAsync_v2_params { destination: dstHost, bytes: ByteCount }
        ModuleLoadDataParams => cuModuleLoadData_params { image: image }
        ModuleGetFunctionParams => cuModuleGetFunction_params { function: hfunc, name: name }
        ModuleGetGlobalParams => cuModuleGetGlobal_v2_params { pointer: dptr, bytes: bytes }
        FuncGetAttributeParams => cuFuncGetAttribute_params {
            value: pi, attribute: attrib, function: hfunc
        }
        LinkAddDataParams => cuLinkAddData_v2_params { input: type_, data: data, bytes: size }
        OccupancyParams => cuOccupancyMaxPotentialBlockSize_params { function: func }
        LaunchKernelParams => cuLaunchKernel_params {
            function: f, grid: gridDimX, block: blockDimX, shared_bytes: sharedMemBytes
        }
    }
}
