//! `acctune doctor`

use std::env;
use std::fmt::Write;
use std::path::PathBuf;

use acctune_cuda::{CUPTI_VARIABLE, Version, choose_cupti, find_assemblers, find_cupti};
use acctune_profiler::{Gpu, find_gpus, other_users};
use acctune_toolchain::{Compiler, Family, Target, find_compilers};
use serde::Serialize;

use super::finding::{Finding, Status};
use super::self_test::{PROGRAMS, SelfTest};
use super::{Document, bundle, cuda};
use crate::exit::Exit;
use crate::output::Output;

/// What to compile for where there is no GPU to ask.
const COMMON_GPU: (u32, u32) = (8, 0);

#[derive(clap::Args)]
pub struct Arguments {
    /// Run nothing on the GPU
    #[arg(long)]
    no_self_test: bool,
    /// Also write one file to send to acctune's developers, which holds none of your source [default: acctune-doctor.json]
    #[arg(long, value_name = "FILE", num_args = 0..=1, default_missing_value = "acctune-doctor.json")]
    bundle: Option<PathBuf>,
}

#[derive(Serialize)]
struct Diagnosis {
    acctune_version: &'static str,
    /// Whether tuning on a GPU can work.
    ready: bool,
    checks: Vec<Finding>,
    self_tests: Vec<SelfTest>,
}

pub fn run(arguments: Arguments, output: Output) -> anyhow::Result<Exit> {
    acctune_process::install_interrupt_handler()?;
    arguments.bundle.as_deref().map_or(Ok(()), bundle::refuse_to_replace)?;
    let gpus = find_gpus();
    let gpu = gpus.as_ref().ok().and_then(|gpus| gpus.first());
    let mut checks = match &gpus {
        Ok(gpus) => gpus.iter().map(check_gpu).collect(),
        Err(error) => vec![Status::Error.of("gpu", error)],
    };
    checks.extend(check_cuda(gpu));
    checks.extend(check_injection());
    let arch = gpu.map_or(COMMON_GPU, |gpu| gpu.compute_capability);
    let working = check_compilers(Target::Gpu { compute_capability: arch }, &mut checks)?;

    let mut ready = checks.iter().all(|finding| finding.status != Status::Error);
    let mut self_tests = Vec::new();
    if ready && !arguments.no_self_test {
        for (compiler, program) in working.iter().flat_map(|c| PROGRAMS.iter().map(move |p| (c, p)))
        {
            if let Some(driver) = compiler.driver(program.language) {
                eprintln!("Tuning a small {} program with {compiler}", program.language);
                self_tests.push(program.tune(compiler, driver)?);
            }
        }
        ready = self_tests.iter().any(|test| test.passed);
        checks.extend(self_tests.iter().map(|test| {
            let failed = if ready { Status::Warning } else { Status::Error };
            let status = if test.passed { Status::Ok } else { failed };
            status.of("self-test", format!("{}, {}: {}", test.compiler, test.program, test.summary))
        }));
    }
    if acctune_process::interrupted() {
        return Err(Exit::Interrupted.because("interrupted"));
    }
    let diagnosis =
        Diagnosis { acctune_version: env!("CARGO_PKG_VERSION"), ready, checks, self_tests };
    let has_nvhpc = working.iter().any(|compiler| compiler.family == Family::Nvhpc);
    output.emit(&Document::new(&diagnosis), || diagnosis.text(has_nvhpc))?;
    if let Some(path) = &arguments.bundle {
        bundle::write(path, &diagnosis)?;
        eprintln!("\nWrote {}. {}", path.display(), bundle::CONTENTS);
    }
    Ok(if ready { Exit::Done } else { Exit::Lacking })
}

fn check_gpu(gpu: &Gpu) -> Finding {
    let Gpu { name, compute_capability: (major, minor), cuda, .. } = gpu;
    let driver = gpu.driver.as_deref().unwrap_or("of an unknown release");
    let found = format!("{name}, cc {major}.{minor}, driver {driver} (CUDA {}.{})", cuda.0, cuda.1);
    match other_users(gpu) {
        Some(users @ 1..) => Status::Warning.of(
            "gpu",
            format!(
                "{found}; other processes are using it ({users}), which disturbs timings. Wait for \
                 them, or pick a free GPU with CUDA_VISIBLE_DEVICES"
            ),
        ),
        _ => Status::Ok.of("gpu", found),
    }
}

fn check_cuda(gpu: Option<&Gpu>) -> Vec<Finding> {
    let usable = |(major, minor)| Version::new(major, minor);
    let machine = gpu.map(|gpu| (usable(gpu.newest_cuda()), gpu.compute_capability));
    let newest = || find_cupti().first().map(|cupti| cupti.version).filter(|v| v.major >= 12);
    let is_named = env::var_os(CUPTI_VARIABLE).is_some_and(|path| !path.is_empty());
    // Without a driver, any CUPTI that some driver could use will do.
    let driver = machine.map(|machine| machine.0).or_else(newest);
    let mut findings = Vec::new();
    match driver.or(is_named.then_some(Version::new(12, 0))).map(choose_cupti) {
        Some(Ok(cupti)) => {
            findings.push(
                Status::Ok.of("cupti", format!("{}, {}", cupti.version, cupti.path.display())),
            );
            findings.extend(machine.map(|(driver, arch)| {
                cuda::counters(&cupti, driver, arch, cuda::counters_are_restricted())
            }));
        }
        Some(Err(error)) => findings.push(Status::Error.of("cupti", error)),
        None => findings.push(Status::Error.of(
            "cupti",
            "none of CUDA 12 or later was found; run `acctune toolchains install VERSION` with the \
             CUDA version that nvidia-smi shows on the GPU machine",
        )),
    }
    findings.push(cuda::assemblers(&find_assemblers(), machine));
    findings
}

fn check_injection() -> Option<Finding> {
    env::var_os("CUDA_INJECTION64_PATH").filter(|path| !path.is_empty())?;
    Some(Status::Warning.of(
        "injection",
        "CUDA_INJECTION64_PATH is set, as under ncu or nsys, and CUPTI serves one tool at a time; \
         run acctune outside the other tool",
    ))
}

/// Returns the first compiler of each family that builds for the GPU.
fn check_compilers(target: Target, checks: &mut Vec<Finding>) -> anyhow::Result<Vec<Compiler>> {
    let mut working: Vec<Compiler> = Vec::new();
    for compiler in find_compilers() {
        if !working.iter().any(|known| known.family == compiler.family) {
            let (works, finding) = check_compiler(&compiler, target)?;
            checks.push(finding);
            working.extend(works.then_some(compiler));
        }
    }
    if working.is_empty() {
        checks.push(Status::Error.of(
            "compiler",
            "none builds for NVIDIA GPUs; load NVIDIA's HPC SDK, or install GCC with offloading (on \
             Debian or Ubuntu: apt install gcc g++ gfortran gcc-offload-nvptx)",
        ));
    }
    Ok(working)
}

fn check_compiler(compiler: &Compiler, target: Target) -> anyhow::Result<(bool, Finding)> {
    let warning = |gap: &str| Status::Warning.of("compiler", format!("{compiler} {gap}"));
    if !compiler.offloads {
        let package = format!("gcc-{}-offload-nvptx", compiler.major_version());
        let gap = format!(
            "has no offload compiler; install it (on Debian or Ubuntu: apt install {package})"
        );
        return Ok((false, warning(&gap)));
    }
    let (mut built, mut gaps) = (Vec::new(), Vec::new());
    for program in &PROGRAMS {
        let language = program.language;
        match compiler
            .driver(language)
            .map(|driver| program.compile(compiler, driver, target))
            .transpose()?
        {
            Some(Ok(())) => built.push(language.to_string()),
            Some(Err(log)) => gaps
                .push(format!("cannot build {language} for the GPU; mend or reinstall it:\n{log}")),
            None => {
                gaps.push(format!("has no {language} compiler; install it if your code needs one"))
            }
        }
    }
    let finding = match gaps.is_empty() {
        true => Status::Ok
            .of("compiler", format!("{compiler} builds {} for the GPU", built.join(" and "))),
        false => warning(&gaps.join("\nIt ")),
    };
    Ok((!built.is_empty(), finding))
}

impl Diagnosis {
    fn text(&self, has_nvhpc: bool) -> String {
        let mut text = String::new();
        for Finding { name, status, message } in &self.checks {
            let message = message.replace('\n', &format!("\n{:19}", ""));
            let _ = writeln!(text, "{:8}{name:11}{message}", status.word());
        }
        if !self.self_tests.is_empty()
            && (has_nvhpc || self.self_tests.iter().any(|test| !test.passed))
        {
            for SelfTest { compiler, program, details, .. } in &self.self_tests {
                let _ = write!(
                    text,
                    "\nacctune {}, {compiler}, {program}\n{details}",
                    self.acctune_version
                );
            }
            text += if has_nvhpc {
                "\nacctune's developers cannot run NVIDIA's compilers. Please send them the file that \
                 `acctune doctor --bundle` writes, whether this passed or not.\n"
            } else {
                "\nIf the lines above name no cure, send acctune's developers the file that `acctune doctor --bundle` writes.\n"
            };
        }
        text + match self.ready {
            true => "\nThis machine can tune on its GPU.\n",
            false => "\nThis machine cannot tune on a GPU until the errors above are mended.\n",
        }
    }
}
