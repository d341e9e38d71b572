//! Builds `apart.c`, the stand-in for a GPU that has a memory of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use acctune_process::Command;
use anyhow::{bail, ensure};

const PLUGIN: &str = include_str!("apart.c");
const PROBE: &str = "#include <openacc.h>\nint main(void) { acc_init(acc_device_nvidia); }\n";

/// The runtime does not say which version of its plugins' interface it has.
const INTERFACES: [u32; 4] = [1, 2, 3, 4];

const DEADLINE: Duration = Duration::from_secs(300);

/// Builds it under `parent`, and gives the folder that holds it.
pub fn build(parent: &Path) -> anyhow::Result<PathBuf> {
    let folder = parent.join("apart");
    fs::create_dir(&folder)?;
    fs::write(folder.join("apart.c"), PLUGIN)?;
    fs::write(folder.join("probe.c"), PROBE)?;
    let compile = |arguments: &str| {
        let command = Command::new("gcc").dir(&folder).args(arguments.split(' '));
        let built = command.deadline(DEADLINE).run()?;
        ensure!(built.success(), "gcc cannot compile the stand-in for a GPU: {}", built.tail(6));
        Ok(())
    };
    compile("-fopenacc -foffload=disable probe.c -o probe")?;
    for interface in INTERFACES {
        compile(&format!(
            "-O2 -shared -fPIC -DINTERFACE={interface} apart.c -o libgomp-plugin-nvptx.so.1"
        ))?;
        let probe = Command::new(folder.join("probe")).deadline(DEADLINE);
        if on_it(probe, &folder).run()?.success() {
            return Ok(folder);
        }
    }
    bail!("this GCC's runtime does not take the stand-in for a GPU; use GCC 12")
}

/// Makes a program use the stand-in that lies in `folder`.
pub fn on_it(command: Command, folder: &Path) -> Command {
    let mut path = folder.as_os_str().to_owned();
    if let Some(others) = std::env::var_os("LD_LIBRARY_PATH") {
        path.extend([":".as_ref(), others.as_os_str()]);
    }
    command.env("ACC_DEVICE_TYPE", "nvidia").env("LD_LIBRARY_PATH", path)
}
