//! The `ptxas info` lines that `-gpu=ptxinfo` adds.

use crate::log::{Format, Log, RemarkedKernel, Resources};
use crate::name::KernelName;
use crate::pattern;

pub(crate) fn read(text: &str, log: &mut Log) {
    let heading = pattern!(r"^([^']+)' for 'sm_([0-9]+)([0-9])");
    for section in text.split("Compiling entry function '").skip(1) {
        let Some(parts) = heading.captures(section) else { continue };
        let Some(index) = kernel_of(&parts[1], log) else { continue };
        log.formats.insert(Format::Ptxas);
        // The first line of each kind is the kernel's; later ones are those of its callees.
        let before = |marker: &str, words: &str| -> Option<u32> {
            let line = section.lines().find(|line| line.contains(marker))?;
            line.split_once(words)?.0.rsplit(' ').next()?.parse().ok()
        };
        let registers = before(": Used ", " registers");
        log.kernels[index].resources.push(Resources {
            compute_capability: format!("{}.{}", &parts[2], &parts[3]),
            registers,
            shared_bytes: before(": Used ", " bytes smem").or(registers.map(|_| 0)),
            local_bytes: before("stack frame", " bytes stack frame"),
            spill_bytes: before("stack frame", " bytes spill stores"),
            occupancy: None,
        });
    }
}

/// `None` for kernels that are not the user's own work.
fn kernel_of(symbol: &str, log: &mut Log) -> Option<usize> {
    let name = KernelName::parse(symbol).unwrap_or_default();
    if name.reduction || name.runtime {
        return None;
    }
    let known = log.kernels.iter().position(|kernel| {
        kernel.id == symbol || Some(kernel.line) == name.line && name.is_in(&kernel.function)
    });
    Some(match (known, name.line) {
        (Some(index), _) => index,
        (None, Some(line)) => log.kernel_at(None, &name.function, line),
        (None, None) => {
            let kernel = RemarkedKernel {
                id: symbol.to_owned(),
                function: name.function,
                ..RemarkedKernel::default()
            };
            log.kernels.push(kernel);
            log.kernels.len() - 1
        }
    })
}
