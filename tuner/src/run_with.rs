//! `acctune run`: runs a patched program with the assemblers that tuning chose for its kernels.

use std::time::Duration;

use acctune_process::Status;
use acctune_results::Report;
use acctune_toolchain::Family;
use acctune_wire::Setup;

use crate::Error;
use crate::machine::Machine;

/// How the program ended, and what was done for it.
pub struct Ran {
    pub status: Status,
    /// For each kernel that has settings of its own: its symbol, and whether the program had it.
    pub kernels: Vec<(String, bool)>,
    /// With `timed`, the time of all its kernels.
    pub kernel_ns: Option<u64>,
}

/// `words` are the program and its arguments. It gets our own streams.
pub fn run_with(
    report: &Report,
    words: &[String],
    agent: &[u8],
    timed: bool,
) -> Result<Ran, Error> {
    let machine = Machine::find(agent, 0)?;
    let choices = report.confirmation.iter().flat_map(|confirmation| &confirmation.toolchains);
    let mut kernels = Vec::new();
    for choice in
        choices.filter(|choice| choice.flags.is_empty() && choice.toolchain.compiler.is_none())
    {
        let settings = machine.assembling(&choice.toolchain).ok_or_else(|| {
            let version = choice.toolchain.cuda.clone().or_else(|| machine.device().cuda).unwrap_or_default();
            Error::Lacking(format!("the report needs the ptxas of CUDA {version}; run `acctune toolchains install {version}`"))
        })?;
        kernels.extend(choice.symbols.iter().map(|symbol| (symbol.clone(), settings.clone())));
    }
    let symbols: Vec<String> = kernels.iter().map(|(symbol, _)| symbol.clone()).collect();
    let assembly = (!kernels.is_empty()).then(|| machine.assembly(kernels)).flatten();
    let (command, setup) =
        (machine.command(words).inherit_streams(), Setup { trace: timed, ..Setup::default() });
    let (finished, seen) = machine
        .launcher(0, Family::Gcc.capabilities())
        .start(command, setup, assembly)?
        .finish(Duration::MAX)?;
    let entries: Vec<_> = seen.objects.iter().flat_map(|ptx| acctune_cuda::entries(ptx)).collect();
    let had = |symbol: String| {
        let found = entries.iter().any(|entry| entry.name == symbol);
        (symbol, found)
    };
    Ok(Ran {
        status: finished.status,
        kernels: symbols.into_iter().map(had).collect(),
        kernel_ns: timed.then(|| crate::survey::program(&seen, 0, finished.wall).kernel_ns),
    })
}
