//! Flags for each family, and finding compilers.

use std::os::unix::fs::PermissionsExt;

use acctune_toolchain::{Compiler, ErrorKind, Family, Settings, find_compilers};

use super::*;

const HOPPER: Target = Target::Gpu { compute_capability: (9, 0) };

fn compiler(family: Family, version: &str) -> Compiler {
    Compiler { family, version: version.into(), offloads: true, drivers: Default::default() }
}

/// Puts a script into a folder that a test adds to PATH.
fn install(scene: &Scene, name: &str, script: &str) -> [(&'static str, String); 1] {
    scene.write(name, format!("#!/bin/sh\n{script}\n"));
    fs::set_permissions(scene.root.join(name), fs::Permissions::from_mode(0o755)).unwrap();
    [("PATH", format!("{}:{}", scene.root.display(), std::env::var("PATH").unwrap()))]
}

#[test]
fn gcc_gets_the_newest_instruction_set_that_it_and_the_device_have() {
    let flags = |version, compute_capability| {
        compiler(Family::Gcc, version).flags(Target::Gpu { compute_capability }).join(" ")
    };
    assert_says(flags("12.2.0", (9, 0)), "-foffload-options=nvptx-none=-misa=sm_80");
    assert_says(flags("14.1.0", (7, 2)), "-misa=sm_70");
    assert_says(flags("11.4.0", (9, 0)), "-foffload=nvptx-none=-misa=sm_35");
}

#[test]
fn nvhpc_gets_its_documented_flags() {
    let nvc = compiler(Family::Nvhpc, "24.5");
    assert_eq!(nvc.flags(HOPPER), ["-O2", "-acc=gpu", "-gpu=cc90"]);
    let settings = Settings {
        cuda: Some("12.4".into()),
        max_registers: Some(64),
        opt_level: Some(3),
        fma: Some(false),
        fast_math: Some(true),
        compiler: None,
    };
    let gpu = "-gpu=cuda12.4,maxregcount:64,nofma,fastmath";
    assert_eq!(nvc.settings_flags(&settings), ["-O3", "-Mnofma", gpu]);
}

#[test]
fn nvhpc_is_known_by_its_banner() {
    let banner =
        "printf '\\nnvc 24.5-1 64-bit target on x86-64 Linux\\nNVIDIA Compilers and Tools\\n'";
    let tools = Scene::new(&[]);
    let path = install(&tools, "nvc", banner);
    if in_own_process("compilers::nvhpc_is_known_by_its_banner", &[], &path) {
        assert_eq!(find_compilers()[0].to_string(), "NVHPC 24.5");
    }
}

#[test]
fn a_ptxas_that_refuses_old_targets_does_not_break_a_gpu_build() {
    let tools = Scene::new(&[]);
    let path = install(&tools, "ptxas", "exit 1");
    let test = "compilers::a_ptxas_that_refuses_old_targets_does_not_break_a_gpu_build";
    if !in_own_process(test, &[], &path) {
        return;
    }
    let scene = Scene::new(&[("sum.c", SUM)]);
    let build = "gcc -fopenacc -foffload=nvptx-none sum.c -o app";
    scene.shell(&format!("! {build}"));
    for options in [commands(build, "./app"), folder()] {
        let project = scene.resolve(&ProjectOptions { compiler: Some("gcc".into()), ..options });
        let mut slot =
            Workspace::new(&project.unwrap(), scene.folder.path(), HOPPER).unwrap().slot();
        assert_eq!(slot.build(&Overlay::new(), &BuildOptions::default()).unwrap(), Build::Built);
        let program = String::from_utf8_lossy(&fs::read(&slot.binaries()[0]).unwrap()).into_owned();
        assert!(program.contains(".entry main$_omp_fn$0") && program.contains(".loc "));
        let command = slot.run_command().unwrap();
        assert!(
            command.get_envs().any(|v| v == ("ACC_DEVICE_TYPE".as_ref(), Some("nvidia".as_ref())))
        );
    }
}

#[test]
fn a_compiler_that_cannot_do_the_job_is_named_with_the_cure() {
    let scene = Scene::new(&[("sum.c", SUM), ("p.f90", "!$acc wait\nend\n")]);
    install(&scene, "gcc-9", "echo 'gcc (GCC) 9.5.0'; echo Free Software Foundation");
    let error = |source, compiler: &str| {
        let options = ProjectOptions { compiler: Some(compiler.into()), ..files(&[source]) };
        let project = scene.resolve(&options).unwrap();
        Workspace::new(&project, scene.folder.path(), HOPPER).err().unwrap()
    };
    assert_says(error("sum.c", "./gcc-9"), "apt install gcc-9-offload-nvptx");
    assert_says(error("p.f90", "./gcc-9"), "GCC 9.5.0 has no Fortran compiler");
    assert_eq!(error("sum.c", "gcc-1").kind, ErrorKind::Lacking);
    assert_eq!(error("sum.c", "sh").kind, ErrorKind::Input);
}

#[test]
fn a_family_is_known_by_its_drivers_and_its_title() {
    let names = ["/usr/bin/x86_64-linux-gnu-gfortran-12", "nvc++", "pgf90", "nvcc", "mpif90"];
    let (gcc, nvhpc) = (Some(Family::Gcc), Some(Family::Nvhpc));
    assert_eq!(names.map(Family::of_driver), [gcc, nvhpc, nvhpc, None, None]);
    assert_eq!(["GCC 12.2.0", "NVHPC 24.5", ""].map(Family::of_title), [gcc, nvhpc, None]);
}

#[test]
fn nvidias_cuda_versions_are_found_beside_the_compiler_whatever_its_folder_is_called() {
    let home = tempfile::tempdir().unwrap();
    let release = home.path().join("NVHPC/24.5-CUDA-12.4/Linux_x86_64/24.5");
    for folder in ["compilers/bin", "cuda/12.4", "cuda/11.8", "cuda/bin"] {
        std::fs::create_dir_all(release.join(folder)).unwrap();
    }
    let driver = release.join("compilers/bin/nvc");
    std::fs::write(&driver, "").unwrap();
    let drivers = [(acctune_toolchain::Language::C, driver)].into();
    let nvc = Compiler { drivers, ..compiler(Family::Nvhpc, "24.5") };
    assert_eq!(nvc.bundled_cuda(), ["11.8", "12.4"]);
    assert!(Compiler { family: Family::Gcc, ..nvc }.bundled_cuda().is_empty());
}
