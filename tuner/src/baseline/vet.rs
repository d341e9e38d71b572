//! Tells a run that is fit to be measured from one that is not.

use acctune_process::Status;
use acctune_toolchain::{Project, answer};

use crate::Error;
use crate::executor::gist;
use crate::gpu::RunTrace;

/// A Fortran program dies without its usual backtrace when it has run out of stack.
const STACK_HINT: &str = "\nIf it is Fortran, try `ulimit -s unlimited`: with OpenACC, gfortran \
                          puts local arrays on the stack";

/// As [`vet`], for a run in a copy of `project`, which may have failed for what the copy lacks.
pub fn vet_in_copy(
    project: &Project,
    run: &answer::Run,
    seen: Option<&RunTrace>,
    rank: u32,
) -> Result<(), Error> {
    vet(run, seen, rank).map_err(|error| {
        let said = String::from_utf8_lossy(&[&run.stdout[..], &run.stderr].concat()).into_owned();
        let status = run.status;
        match (project.gap(&said).filter(|_| !status.success()), error) {
            (Some(gap), _) if gap.is_the_cause => {
                Error::Input(format!("the program {status}. {gap}:\n{}", gist(&said)))
            }
            (Some(gap), Error::Finding(_)) => Error::Finding(format!(
                "the program as written {status}. {gap}. If it fails in your own folder too, \
                 `acctune lint` may show why:\n{}",
                gist(&said)
            )),
            (_, error) => error,
        }
    })
}

/// Refuses a run that failed, or that should have used a GPU and did not.
pub fn vet(run: &answer::Run, seen: Option<&RunTrace>, rank: u32) -> Result<(), Error> {
    let stderr = String::from_utf8_lossy(&run.stderr);
    if !run.status.success() {
        let said = gist(&if stderr.trim().is_empty() {
            String::from_utf8_lossy(&run.stdout)
        } else {
            stderr
        });
        return Err(if matches!(run.status, Status::Exited(126 | 127)) {
            Error::Input(format!("the run command does not start; check --run:\n{said}"))
        } else if said.contains("device type nvidia not supported") {
            Error::Lacking(format!(
                "the program's OpenACC runtime cannot use the GPU; `acctune doctor` says why:\n{said}"
            ))
        } else {
            let faulted = matches!(run.status, Status::Exited(139) | Status::Signalled(11));
            let stack = if faulted && !said.contains("Backtrace") { STACK_HINT } else { "" };
            Error::Finding(format!(
                "the program as written {}; `acctune lint` may show why:\n{said}{stack}",
                run.status
            ))
        });
    }
    let Some(seen) = seen else { return Ok(()) };
    if seen.cut_off > 0 || seen.traces.iter().any(|(_, trace)| trace.lost > 0) {
        return Err(Error::Finding(
            "the program ended before all its kernels were timed; let it wait for its queues, and \
             leave through `exit` or the end of its main program"
                .into(),
        ));
    }
    if seen.of_rank(rank).all(|trace| trace.kernels.is_empty()) {
        return Err(if seen.traces.iter().any(|(_, trace)| !trace.kernels.is_empty()) {
            Error::Input(format!("MPI rank {rank} launched no kernel; choose another with --rank"))
        } else {
            Error::Finding(
                "the program ran on the host: it launched no GPU kernel. Build it with OpenACC and \
                 offloading (GCC: -fopenacc -foffload=nvptx-none; NVIDIA: -acc=gpu), and see that \
                 this input reaches a compute region"
                    .into(),
            )
        });
    }
    Ok(())
}

#[test]
fn a_fault_without_a_backtrace_may_be_the_stack() {
    let said = |script: &str| {
        let run = acctune_process::Command::shell(script).run().unwrap().into();
        vet(&run, None, 0).unwrap_err().to_string()
    };
    assert!(said("exit 139").contains("ulimit -s"));
    assert!(!said("echo Backtrace for this error >&2; exit 139").contains("ulimit -s"));
    assert!(!said("exit 1").contains("ulimit -s"));
}
