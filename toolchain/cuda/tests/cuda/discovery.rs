use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;

use acctune_cuda::{
    Assembler, Cupti, Environment, Version, best_cupti, find_assemblers_in, find_cupti_in,
};
use tempfile::TempDir;

struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn file(&self, path: &str, text: &str) -> PathBuf {
        let path = self.0.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, text).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    fn ptxas(&self, path: &str, version: &str) -> PathBuf {
        self.file(path, &format!("#!/bin/sh\necho 'Cuda compilation tools, release {version}, V0'"))
    }

    fn with(&self, variables: &[(&str, &str)]) -> Environment {
        let root = self.0.path();
        let variables = variables.iter().map(|(name, path)| (name.into(), root.join(path).into()));
        Environment { variables: variables.collect(), root: root.to_owned() }
    }
}

#[test]
fn assemblers_are_found_wherever_they_are_installed() {
    let machine = Machine::new();
    let packages = "venv/lib/python3.12/site-packages";
    machine.file("venv/bin/python3", "");
    machine.ptxas("usr/local/cuda-13.0/bin/ptxas", "13.0");
    machine.ptxas(&format!("{packages}/nvidia/cu13/bin/ptxas"), "13.1");
    machine.ptxas(&format!("{packages}/triton/backends/nvidia/bin/ptxas"), "12.8");
    machine.ptxas(&format!("{packages}/triton/backends/nvidia/bin/ptxas-blackwell"), "12.9");
    machine.ptxas("usr/local/lib/python3.11/dist-packages/nvidia/cuda_nvcc/bin/ptxas", "12.1");
    machine.ptxas("opt/nvidia/hpc_sdk/Linux_x86_64/23.9/cuda/11.8/bin/ptxas", "11.8");
    machine.ptxas("conda/bin/ptxas", "12.2");
    machine.ptxas("home/.local/share/acctune/cuda/12.4/nvidia/cuda_nvcc/bin/ptxas", "12.4");
    machine.ptxas("home/.local/share/acctune/cuda/.unfinished/bin/ptxas", "12.5");
    machine.file("opt/cuda/bin/ptxas", "#!/bin/sh\nexit 1");
    let named = machine.ptxas("toolkit/bin/ptxas", "13.0");
    let variables = [
        ("PATH", "venv/bin"),
        ("HOME", "home"),
        ("CONDA_PREFIX", "conda"),
        ("CUDA_HOME", "toolkit"),
    ];
    let found = find_assemblers_in(&machine.with(&variables));
    let versions: Vec<_> = found.iter().map(|found| found.version.to_string()).collect();
    assert_eq!(versions, ["13.1", "13.0", "12.9", "12.8", "12.4", "12.2", "12.1", "11.8"]);
    assert_eq!(found[1].path, named.canonicalize().unwrap());
}

#[test]
fn cupti_tells_its_version_by_its_name_or_its_header() {
    let machine = Machine::new();
    let real = machine.file("usr/local/cuda/extras/CUPTI/lib64/libcupti.so.2025.3.1", "");
    symlink(&real, real.with_file_name("libcupti.so.13")).unwrap();
    let packages = "venv/lib/python3.12/site-packages";
    machine.file(&format!("{packages}/nvidia/cuda_cupti/lib/libcupti.so.12"), "");
    let header = format!("{packages}/nvidia/cuda_cupti/include/cupti_version.h");
    machine.file(&header, "#define CUPTI_API_VERSION 24\n");
    machine.file(&format!("{packages}/triton/backends/nvidia/lib/cupti/libcupti.so"), "");
    machine.file(&format!("{packages}/triton/backends/nvidia/lib/cupti/libcupti.so.2025.1.1"), "");
    machine.file("libraries/libcupti.so.12", "");
    let environment = machine.with(&[("VIRTUAL_ENV", "venv"), ("LD_LIBRARY_PATH", "libraries")]);
    let found = find_cupti_in(&environment);
    let versions: Vec<_> = found.iter().map(|found| found.version.to_string()).collect();
    assert_eq!(versions, ["13.0", "12.8", "12.6", "12.0"]);
}

#[test]
fn the_cupti_chosen_has_the_drivers_major_version_and_never_a_newer_one() {
    let chosen = |found: &[&str], driver: &str| {
        let cupti = |text: &&str| Cupti { path: PathBuf::new(), version: text.parse().unwrap() };
        let found: Vec<_> = found.iter().map(cupti).collect();
        best_cupti(&found, driver.parse().unwrap()).map(|best| best.version.to_string())
    };
    assert_eq!(chosen(&["13.1", "13.0", "12.9"], "13.0").unwrap(), "13.0");
    assert_eq!(chosen(&["13.1", "12.9"], "13.0").unwrap(), "13.1");
    assert_eq!(chosen(&["12.6", "12.9"], "13.0").unwrap(), "12.9");
    assert_eq!(chosen(&["12.9", "12.6", "12.4"], "12.4").unwrap(), "12.6");
    assert_eq!(chosen(&["13.0", "11.8"], "12.8"), None);
}

#[test]
fn an_assembler_suits_only_the_gpus_that_it_knows_and_drivers_as_new_as_itself() {
    let of = |major, minor| Assembler { version: Version::new(major, minor), path: PathBuf::new() };
    let driver = Version::new(13, 0);
    assert!(of(11, 8).suits(driver, (9, 0)));
    assert!(!of(11, 7).suits(driver, (9, 0)));
    assert!(!of(13, 0).suits(driver, (7, 0)));
    assert!(!of(13, 1).suits(driver, (9, 0)));
    assert!(!of(12, 6).suits(driver, (12, 0)));
}

#[test]
fn the_first_cupti_13_is_taken_only_if_there_is_no_other() {
    let machine = Machine::new();
    let first = machine.file("toolkit/lib64/libcupti.so.2025.3.0", "");
    let chosen = || {
        let found = find_cupti_in(&machine.with(&[("CUDA_HOME", "toolkit")]));
        best_cupti(&found, Version::new(13, 0)).unwrap().path.file_name().unwrap().to_owned()
    };
    assert_eq!(chosen(), first.file_name().unwrap());
    machine.file("usr/local/cuda-13.1/lib64/libcupti.so.2025.4.0", "");
    assert_eq!(chosen(), "libcupti.so.2025.4.0");
    machine.file("usr/local/cuda-13.0/lib64/libcupti.so.2025.3.1", "");
    assert_eq!(chosen(), "libcupti.so.2025.3.1");
}
