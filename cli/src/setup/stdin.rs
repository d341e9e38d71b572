//! Reads acctune's standard input once, so that every run of the program gets the same.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;

use acctune_toolchain::Project;
use anyhow::Context;
use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::exit::Exit;

const MOST_BYTES: u64 = 1 << 30;

/// Many callers leave a pipe open and never write to it, so its first byte is not awaited for ever.
const FIRST_BYTE: Timespec = Timespec { tv_sec: 3, tv_nsec: 0 };

const INSTEAD: &str = "give it a file, as in `acctune ... < FILE` or --run './app < FILE'";

pub fn pass_on(project: &mut Project) -> anyhow::Result<()> {
    let stdin = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let kind = stdin.metadata().context("cannot inspect stdin")?.file_type();
    let is_pipe = kind.is_fifo() || kind.is_socket();
    let wanted = project.wants_stdin();
    let ready_within = |wait: &Timespec| {
        poll(&mut [PollFd::new(&stdin, PollFlags::IN)], Some(wait)).is_ok_and(|ready| ready > 0)
    };
    let warning = if kind.is_file() {
        // Whoever shares the file, such as a shell's loop over its lines, finds it as it was.
        let start = (&stdin).stream_position()?;
        project.set_stdin(read(&stdin)?);
        (&stdin).seek(io::SeekFrom::Start(start))?;
        return Ok(());
    } else if is_pipe && wanted && ready_within(&FIRST_BYTE) {
        project.set_stdin(read(&stdin)?);
        return Ok(());
    } else if wanted && (is_pipe || stdin.is_terminal()) {
        "the program seems to read stdin, and every run finds it empty"
    } else if is_pipe && rustix::io::ioctl_fionread(&stdin).is_ok_and(|waiting| waiting > 0) {
        // It may be the rest of the script that called acctune.
        "what is piped to stdin is not passed on, since the sources do not seem to read it"
    } else {
        return Ok(());
    };
    project.warnings.push(format!("{warning}; if the program needs input there, {INSTEAD}"));
    Ok(())
}

fn read(stdin: &File) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stdin.take(MOST_BYTES + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
    if bytes.len() as u64 > MOST_BYTES {
        return Err(Exit::Usage.because("stdin holds over 1 GiB; use --run './app < FILE'"));
    }
    Ok(bytes)
}
