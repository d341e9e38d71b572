"""Times Kernel Tuner 1.5 on 96 schedules of the row product in cases/atax.

Needs a GPU and an offloading g++. The last line of its output is the result, as JSON.
kernel_tuner_atax.toml gives acctune the same schedules.
"""

import ctypes
import json
import os
import sys
import time
from importlib import import_module

SIDE = 4096
ACC_DEVICE_NVIDIA = 5
ROW_PER_LANE, ROW_PER_GANG, ROW_PER_WORKER = range(3)

KERNEL = f"""
#define SIDE {SIDE}
#define CELLS {SIDE * SIDE}
#pragma tuner start product matrix(float*:CELLS) x(float*:SIDE) result(float*:SIDE)
#if layout == {ROW_PER_WORKER}
#pragma acc parallel loop gang worker num_gangs(gangs) num_workers(workers) vector_length(lanes)
#elif layout == {ROW_PER_GANG}
#pragma acc parallel loop gang num_gangs(gangs) vector_length(lanes)
#else
#pragma acc parallel loop gang vector num_gangs(gangs) vector_length(lanes)
#endif
for (int row = 0; row < SIDE; row++) {{
    float sum = 0.0f;
#if layout != {ROW_PER_LANE}
#pragma acc loop vector reduction(+:sum)
#endif
    for (int column = 0; column < SIDE; column++)
        sum += matrix[row * SIDE + column] * x[column];
    result[row] = sum;
}}
#pragma tuner stop
"""

PARAMETERS: dict[str, list[int]] = {
    "layout": [ROW_PER_LANE, ROW_PER_GANG, ROW_PER_WORKER],
    "gangs": [132, 264, 528, 1056, 2048, 4096],
    "workers": [1, 2, 4],
    "lanes": [32, 64, 128, 256],
}

FLAGS = [
    "-O2",
    "-fopenacc",
    "-foffload=nvptx-none",
    "-foffload-options=nvptx-none=-misa=sm_80",
    "-foffload-options=nvptx-none=-Wa,--no-verify",
    "-fcf-protection=none",
    "-fno-stack-protector",
]


def main() -> None:
    """Runs the search with Kernel Tuner's defaults, and has it check every output."""
    os.environ["ACC_DEVICE_TYPE"] = "nvidia"
    # Kernel Tuner imports PyTorch where it can, whose own libgomp cannot offload.
    libgomp = ctypes.CDLL("libgomp.so.1")
    try:
        kernel_tuner = import_module("kernel_tuner")
        directives = import_module("kernel_tuner.utils.directives")
    except ImportError as error:
        sys.exit(f"{error}; run `python3 -m pip install kernel_tuner==1.5.0`")

    language = directives.Code(directives.OpenACC(), directives.Cxx())
    sources, arguments = directives.process_directives(language, KERNEL)
    matrix, x, _ = arguments["product"]
    expected = matrix.reshape(SIDE, SIDE) @ x

    start = time.perf_counter()
    results, _ = kernel_tuner.tune_kernel(
        "product",
        sources["product"],
        0,
        arguments["product"],
        PARAMETERS,
        restrictions=[f"(layout == {ROW_PER_WORKER}) == (workers > 1)"],
        answer=[None, None, expected],
        atol=0.1,
        lang="C",
        compiler="g++",
        compiler_options=FLAGS,
        quiet=True,
    )
    seconds = time.perf_counter() - start
    if libgomp.acc_get_device_type() != ACC_DEVICE_NVIDIA:
        sys.exit("the kernels did not run on an NVIDIA GPU")

    timed = [result for result in results if isinstance(result.get("time"), float)]
    fastest = min(timed, key=lambda result: result["time"])
    best = {name: int(fastest[name]) for name in PARAMETERS}
    print(json.dumps({"variants": len(timed), "seconds": seconds, "best": best}))


if __name__ == "__main__":
    main()
