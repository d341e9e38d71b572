//! Whether the machine's CUPTI and assemblers fit its driver and GPU.

use std::fs;

use acctune_cuda::{Assembler, Cupti, Version};

use super::finding::{Finding, Status};

/// The capabilities that the driver lets read counters: CAP_SYS_ADMIN and CAP_PERFMON.
const PROFILING_CAPABILITIES: u64 = 1 << 21 | 1 << 38;

/// The version to install for a driver. CUPTI works with any driver of its own major version.
fn install_command(driver: Version) -> String {
    format!("`acctune toolchains install {}`", driver.max(Cupti::FIRST_WITH_COUNTERS))
}

pub fn counters(cupti: &Cupti, driver: Version, arch: (u32, u32), restricted: bool) -> Finding {
    let install = install_command(driver);
    let gap = if arch < (7, 5) {
        "CUPTI's Range Profiler needs a GPU of compute capability 7.5 or later".into()
    } else if !cupti.has_range_profiler() {
        format!("CUPTI {} has no Range Profiler; run {install}", cupti.version)
    } else if cupti.version.major != driver.major {
        format!("CUPTI {} reads none through a CUDA {driver} driver; run {install}", cupti.version)
    } else if !cupti.path.with_file_name("libnvperf_host.so").exists() {
        format!("libnvperf_host.so is not beside CUPTI; run {install} and set ACCTUNE_CUPTI to it")
    } else if restricted {
        "the driver keeps them for administrators; run as root, or put `options nvidia \
         NVreg_RestrictProfilingToAdminUsers=0` in /etc/modprobe.d/nvidia-profiling.conf and reboot"
            .into()
    } else {
        return Status::Ok.of("counters", "CUPTI has the Range Profiler, and the driver allows it");
    };
    Status::Warning.of("counters", format!("kernels are timed without counters: {gap}"))
}

pub fn counters_are_restricted() -> bool {
    let read = |path| fs::read_to_string(path).unwrap_or_default();
    is_restricted(&read("/proc/driver/nvidia/params"), &read("/proc/self/status"))
}

fn is_restricted(driver_parameters: &str, process_status: &str) -> bool {
    let held = process_status.lines().find_map(|line| line.strip_prefix("CapEff:"));
    let held = held.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok()).unwrap_or(0);
    driver_parameters.lines().any(|line| line.trim() == "RmProfilingAdminOnly: 1")
        && held & PROFILING_CAPABILITIES == 0
}

/// `machine` is the driver's CUDA version and the GPU's compute capability, where there is a GPU.
pub fn assemblers(found: &[Assembler], machine: Option<(Version, (u32, u32))>) -> Finding {
    let suits = |ptxas: &&Assembler| machine.is_none_or(|(driver, arch)| ptxas.suits(driver, arch));
    let (usable, others): (Vec<_>, Vec<_>) = found.iter().partition(suits);
    let list = |all: &[&Assembler]| {
        all.iter().map(|ptxas| ptxas.version.to_string()).collect::<Vec<_>>().join(", ")
    };
    let unusable = match others.is_empty() {
        true => String::new(),
        false => format!(" (not {}: newer than the driver, or not for this GPU)", list(&others)),
    };
    if usable.is_empty() {
        let version = machine.map_or("VERSION".into(), |(driver, _)| driver.to_string());
        return Status::Warning.of(
            "ptxas",
            format!(
                "none found{unusable}, so under GCC tuning is slower and tries no CUDA versions or \
                 register caps; run `acctune toolchains install {version}`"
            ),
        );
    }
    let found = format!("{}{unusable}", list(&usable));
    match machine {
        Some((driver, _)) if usable.iter().all(|ptxas| ptxas.version != driver) => Status::Warning
            .of(
                "ptxas",
                format!(
                    "{found}; under GCC tuning is faster with the driver's own version, so run \
                 `acctune toolchains install {driver}`"
                ),
            ),
        _ => Status::Ok.of("ptxas", found),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const DRIVER: Version = Version::new(13, 0);

    #[test]
    fn each_gap_in_the_counters_has_its_cure() {
        let folder = tempfile::tempdir().unwrap();
        let of = |version: &str, driver, restricted| {
            let path = folder.path().join("libcupti.so");
            counters(&Cupti { path, version: version.parse().unwrap() }, driver, (9, 0), restricted)
        };
        assert!(of("12.4", Version::new(12, 4), false).message.contains("install 12.6"));
        assert!(of("12.8", DRIVER, false).message.contains("install 13.0"));
        assert!(of("13.0", DRIVER, false).message.contains("libnvperf_host.so"));
        fs::write(folder.path().join("libnvperf_host.so"), "").unwrap();
        assert!(of("13.0", DRIVER, true).message.contains("NVreg_RestrictProfilingToAdminUsers=0"));
        assert_eq!(of("13.0", DRIVER, false).status, Status::Ok);
    }

    #[test]
    fn counters_are_restricted_only_for_those_without_the_capability() {
        let (closed, open) = ("RmProfilingAdminOnly: 1\n", "RmProfilingAdminOnly: 0\n");
        assert!(is_restricted(closed, "CapEff:\t00000000a80425fb\n"));
        assert!(!is_restricted(closed, "CapEff:\t000001ffffffffff\n"));
        assert!(!is_restricted(open, "CapEff:\t0000000000000000\n"));
    }

    #[test]
    fn only_the_drivers_own_version_of_ptxas_leaves_no_gap() {
        let status = |major, minor| {
            let found = [Assembler { version: Version::new(major, minor), path: "ptxas".into() }];
            assemblers(&found, Some((DRIVER, (9, 0)))).status
        };
        assert_eq!((status(13, 0), status(12, 9)), (Status::Ok, Status::Warning));
        let newer = [Assembler { version: Version::new(13, 1), path: "ptxas".into() }];
        let finding = assemblers(&newer, Some((DRIVER, (9, 0))));
        assert_eq!(finding.status, Status::Warning);
        assert!(finding.message.contains("not 13.1") && finding.message.contains("install 13.0"));
    }
}
