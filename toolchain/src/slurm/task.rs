//! The files through which a task gets its command and hands back its result.

use std::ffi::OsStr;
use std::fs;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::time::Duration;

use acctune_process::{Command, Finished, Status};

/// In bytes, of each stream.
const OUTPUT_LIMIT: u64 = 64 << 20;

fn push_word(script: &mut Vec<u8>, parts: &[&OsStr]) -> io::Result<()> {
    let word: Vec<u8> = parts.iter().flat_map(|part| part.as_bytes()).copied().collect();
    script.push(b' ');
    script.extend(&*shlex::bytes::try_quote(&word).map_err(io::Error::other)?);
    Ok(())
}

fn script(command: &Command) -> io::Result<Vec<u8>> {
    let folder = std::path::absolute(command.get_dir().unwrap_or(Path::new(".")))?;
    let mut script = b"cd".to_vec();
    push_word(&mut script, &[folder.as_os_str()])?;
    script.extend(b" || exit 126\nexec env");
    for (name, _) in command.get_envs().filter(|(_, value)| value.is_none()) {
        script.extend(b" -u");
        push_word(&mut script, &[name])?;
    }
    script.extend(b" --");
    for (name, value) in command.get_envs().filter_map(|(name, value)| Some((name, value?))) {
        push_word(&mut script, &[name, OsStr::new("="), value])?;
    }
    // `env` would take a program with `=` in its path for a variable.
    script.extend(br#" sh -c 'exec "$@"' sh"#);
    push_word(&mut script, &[command.get_program()])?;
    for argument in command.get_args() {
        push_word(&mut script, &[argument])?;
    }
    script.push(b'\n');
    Ok(script)
}

pub(super) fn write(folder: &Path, number: usize, command: &Command) -> io::Result<()> {
    // To `timeout`, 0 means no limit.
    let limit = command.get_deadline().map_or(0.0, |limit| limit.as_secs_f64().max(0.001));
    fs::write(folder.join(format!("{number}.limit")), format!("{limit:.3}\n"))?;
    fs::write(folder.join(format!("{number}.sh")), script(command)?)
}

/// The result and the node's name, if the task has ended.
pub(super) fn read(folder: &Path, number: usize, command: &Command) -> Option<(Finished, String)> {
    let record = fs::read_to_string(folder.join(format!("{number}.done"))).ok()?;
    let mut fields = record.split_whitespace();
    let code: i32 = fields.next()?.parse().ok()?;
    let wall = Duration::from_nanos(fields.next()?.parse().ok()?);
    let late = command.get_deadline().is_some_and(|limit| wall + Duration::from_millis(1) >= limit);
    let status = match code {
        124 | 137 if late => Status::TimedOut,
        // How a shell reports a signal.
        129..160 => Status::Signalled(code - 128),
        _ => Status::Exited(code),
    };
    let mut truncated = false;
    let mut stream = |name: &str| {
        let mut bytes = Vec::new();
        let file = fs::File::open(folder.join(format!("{number}.{name}"))).ok()?;
        truncated |= file.take(OUTPUT_LIMIT).read_to_end(&mut bytes).ok()? as u64 == OUTPUT_LIMIT;
        Some(bytes)
    };
    let (stdout, stderr) = (stream("stdout")?, stream("stderr")?);
    let finished = Finished { status, stdout, stderr, truncated, wall, peak_rss: 0 };
    Some((finished, fields.next().unwrap_or_default().into()))
}
