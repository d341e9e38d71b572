//! Completes the renames of an `apply` that is killed in the middle of them.
//!
//! No call renames several files at once, and a process cannot outlive SIGKILL. So a shell in a
//! process group of its own waits on a pipe, which closes when acctune dies. This is the one child
//! that must survive its parent, and it then lives for a few milliseconds.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// The arguments are pairs of a staged file and its target. Before a first line arrives, the staged
/// files are to be removed; after it, renamed.
const SCRIPT: &str = r#"
trap '' HUP INT TERM
armed=
while read -r line; do armed=yes; done
while [ $# -gt 0 ]; do
    if [ -z "$armed" ]; then
        command -p rm -f -- "$1"
    elif [ -e "$1" ]; then
        command -p mv -f -- "$1" "$2"
    fi
    shift 2
done
"#;

/// Dropping it stops it, with nothing done.
pub(super) struct Finisher(Child);

impl Finisher {
    /// `None` where no shell can be started; then applying again is what finishes the job.
    pub fn start<'a>(renames: impl Iterator<Item = [&'a Path; 2]>) -> Option<Self> {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SCRIPT, "acctune-apply"]).args(renames.flatten());
        command.env_clear().stdin(Stdio::piped()).stdout(Stdio::null()).process_group(0);
        command.spawn().ok().map(Self)
    }

    /// From here on, a kill leads to every file being changed rather than none.
    pub fn arm(&mut self) {
        if let Some(pipe) = &mut self.0.stdin {
            let _ = pipe.write_all(b"\n");
        }
    }
}

impl Drop for Finisher {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// The contents of a folder after a kill, where the first of two renames was made if `armed`.
    fn after_a_kill(armed: bool) -> Vec<String> {
        let folder = tempfile::tempdir().unwrap();
        let paths = ["a", "a.c", "b $(x)", "-b '.c"].map(|name| folder.path().join(name));
        for (path, text) in paths.iter().zip(["new", "old"].iter().cycle()) {
            fs::write(path, text).unwrap();
        }
        let renames = paths.chunks(2).map(|pair| [pair[0].as_path(), pair[1].as_path()]);
        let mut finisher = Finisher::start(renames).unwrap();
        if armed {
            finisher.arm();
            fs::rename(&paths[0], &paths[1]).unwrap();
        }
        // Waiting closes the pipe, as the death of this process would.
        finisher.0.wait().unwrap();
        paths.iter().map(|path| fs::read_to_string(path).unwrap_or_default()).collect()
    }

    #[test]
    fn a_kill_changes_no_file_before_arming_and_every_file_after() {
        assert_eq!(after_a_kill(false), ["", "old", "", "old"]);
        assert_eq!(after_a_kill(true), ["", "new", "", "new"]);
    }
}
