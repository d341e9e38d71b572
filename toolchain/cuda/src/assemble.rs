//! Runs `ptxas` on the parts of a module, on all cores and through a cache.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io, thread};

use acctune_process::{Command, Status};
use serde::{Deserialize, Serialize};

use crate::assemblers::Assembler;
use crate::cache::Cache;
use crate::claim::Claim;
use crate::ptx::Object;
use crate::resources::{Resources, read_log};
use crate::split::{Part, short_hash, split};

/// The largest kernels of real programs take about a minute.
const DEADLINE: Duration = Duration::from_secs(600);

/// How to assemble one kernel and everything that it calls. `None` leaves the assembler's default.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Settings {
    pub assembler: Assembler,
    pub max_registers: Option<u32>,
    pub opt_level: Option<u32>,
    /// Whether `ptxas` may fuse a multiply and an add. It keeps those that the compiler fused.
    pub fmad: Option<bool>,
}

impl Settings {
    /// The assembler's defaults.
    pub fn new(assembler: Assembler) -> Self {
        Self { assembler, max_registers: None, opt_level: None, fmad: None }
    }

    fn flags(&self, arch: (u32, u32)) -> Vec<String> {
        let mut flags = vec!["-c".into(), "-v".into(), format!("-arch=sm_{}{}", arch.0, arch.1)];
        flags.extend(self.max_registers.map(|cap| format!("-maxrregcount={cap}")));
        flags.extend(self.opt_level.map(|level| format!("-O{level}")));
        flags.extend(self.fmad.map(|allowed| format!("-fmad={allowed}")));
        flags
    }
}

/// A module's cubins.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assembled {
    /// Relocatable, in the cache. Link all of them, and none of the PTX.
    pub cubins: Vec<PathBuf>,
    /// By the kernel's name.
    pub entries: BTreeMap<String, Resources>,
    /// How many of the cubins were in the cache already.
    pub cached: usize,
}

#[derive(Debug, thiserror::Error)]
pub enum AssembleError {
    #[error(transparent)]
    Start(#[from] acctune_process::Error),
    #[error("{} {status}: {log}", assembler.display())]
    Refused {
        assembler: PathBuf,
        status: Status,
        /// The kernels that were being assembled; none, if the fault lies in a library.
        entries: Vec<String>,
        log: String,
    },
    #[error(
        "cannot write to {}: {cause}; make room there, or set XDG_CACHE_HOME to another folder",
        folder.display()
    )]
    Cache { folder: PathBuf, cause: io::Error },
    #[error("interrupted")]
    Interrupted,
}

/// Assembles the PTX objects of one module for a GPU of compute capability `arch`.
///
/// `settings` is asked once for each kernel that is kept (with an empty name, if none is). Given
/// `only`, the other kernels keep their names, which the runtime looks up, but trap when launched.
pub fn assemble(
    objects: &[&str],
    arch: (u32, u32),
    settings: &dyn Fn(&str) -> Settings,
    only: Option<&[&str]>,
    cache_dir: &Path,
) -> Result<Assembled, AssembleError> {
    let objects: Vec<_> = objects.iter().map(|ptx| Object::parse(ptx)).collect();
    let only: Option<HashSet<_>> = only.map(|names| names.iter().copied().collect());
    let mut groups: BTreeMap<Settings, Vec<&str>> = BTreeMap::new();
    for entry in objects.iter().flat_map(Object::entries) {
        if only.as_ref().is_none_or(|only| only.contains(entry.name)) {
            groups.entry(settings(entry.name)).or_default().push(entry.name);
        }
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    if groups.is_empty() {
        groups.push((settings(""), Vec::new()));
    }
    groups.sort_by_key(|(_, names)| std::cmp::Reverse(names.len()));
    let mut group_of = HashMap::new();
    for (group, (_, names)) in groups.iter().enumerate() {
        group_of.extend(names.iter().map(|&name| (name, group)));
    }
    let tools: Vec<_> = groups.iter().map(|(settings, _)| Tool::new(settings, arch)).collect();
    let tags: Vec<_> = tools.iter().map(|tool| short_hash(&tool.identity)).collect();
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let parts = split(&objects, &|name| group_of.get(name).copied(), &tags, cores);

    let cache = Cache::open(cache_dir)?;
    let keys: Vec<_> = parts.iter().map(|part| tools[part.group].key(part)).collect();
    let mut missing: Vec<_> = parts.iter().zip(&keys).filter(|(_, key)| !cache.has(key)).collect();
    missing.sort_by_key(|(part, _)| std::cmp::Reverse(part.ptx.len()));
    let mut assembled = Assembled { cached: parts.len(), ..Assembled::default() };
    // What another thread is at is left to it, and only made here if it fails there.
    while !missing.is_empty() {
        let claim = Claim::any_of(missing.iter().map(|(_, key)| cache.file(key, "cubin")));
        let mut own: Vec<_> =
            missing.extract_if(.., |(_, key)| claim.holds(&cache.file(key, "cubin"))).collect();
        own.retain(|(_, key)| !cache.has(key));
        make_all(&own, &tools, cores, &cache)?;
        assembled.cached -= own.len();
    }
    for (part, key) in parts.iter().zip(&keys) {
        assembled.cubins.push(cache.file(key, "cubin"));
        if !part.entries.is_empty() {
            let log = fs::read_to_string(cache.file(key, "log")).map_err(|e| cache.error(e))?;
            let used = read_log(&log);
            let known = part.entries.iter().filter_map(|name| Some((name, used.get(&**name)?)));
            assembled.entries.extend(known.map(|(name, used)| (name.clone(), *used)));
        }
    }
    Ok(assembled)
}

/// Each group's parts are made beside the others'.
fn make_all(
    parts: &[(&Part, &String)],
    tools: &[Tool],
    cores: usize,
    cache: &Cache,
) -> Result<(), AssembleError> {
    thread::scope(|scope| {
        let batches = tools.iter().enumerate().filter_map(|(group, tool)| {
            let own: Vec<_> = parts.iter().copied().filter(|it| it.0.group == group).collect();
            (!own.is_empty()).then(|| scope.spawn(move || tool.make(&own, cores, cache)))
        });
        let batches: Vec<_> = batches.collect();
        batches.into_iter().try_for_each(|batch| batch.join().expect("a batch does not panic"))
    })
}

/// An assembler with its flags.
struct Tool<'a> {
    path: &'a Path,
    flags: Vec<String>,
    /// Everything but the input that decides the output.
    identity: String,
}

impl<'a> Tool<'a> {
    fn new(settings: &'a Settings, arch: (u32, u32)) -> Self {
        let Assembler { version, path } = &settings.assembler;
        let flags = settings.flags(arch);
        // Updates of one release share its number, and differ in size.
        let size = fs::metadata(path).map_or(0, |file| file.len());
        let identity = format!("{version} {size} {}\n", flags.join(" "));
        Self { path, flags, identity }
    }

    fn key(&self, part: &Part) -> String {
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.identity.as_bytes()).update(part.ptx.as_bytes());
        hasher.finalize().to_hex()[..32].to_owned()
    }

    /// Takes the parts in order, and starts no more once one has failed. `xargs` starts the assemblers,
    /// since a process as large as acctune takes longer to fork than a small part takes to assemble.
    fn make(
        &self,
        parts: &[(&Part, &String)],
        cores: usize,
        cache: &Cache,
    ) -> Result<(), AssembleError> {
        let scratch = cache.scratch()?;
        let file =
            |number: usize, extension: &str| scratch.path().join(format!("{number}.{extension}"));
        let mut numbers = String::new();
        for (number, (part, _)) in parts.iter().enumerate() {
            fs::write(file(number, "ptx"), &part.ptx).map_err(|e| cache.error(e))?;
            numbers += &format!("{number}\n");
        }
        fs::write(scratch.path().join("numbers"), numbers).map_err(|e| cache.error(e))?;
        let assembler = std::path::absolute(self.path).map_err(|e| cache.error(e))?;
        let finished = Command::new("xargs")
            .args(["-a", "numbers", "-P", &cores.to_string(), "-I", "@number@"])
            .args(["sh", "-c", include_str!("assemble.sh"), "assemble.sh", "@number@"])
            .arg(assembler)
            .args(&self.flags)
            .dir(scratch.path())
            .deadline(DEADLINE * parts.len().div_ceil(cores) as u32)
            .run()?;
        if finished.status == Status::Interrupted {
            return Err(AssembleError::Interrupted);
        }
        for (number, (part, key)) in parts.iter().enumerate() {
            let code = fs::read_to_string(file(number, "status")).ok();
            let status = code.and_then(|it| it.trim().parse().ok()).map(Status::Exited);
            if status != Some(Status::Exited(0)) {
                let log = fs::read_to_string(file(number, "log")).unwrap_or_default();
                let text = log.replace(&format!("{number}.ptx"), "PTX") + &finished.stderr_text();
                let complaints = text.lines().filter(|line| !line.starts_with("ptxas info"));
                return Err(AssembleError::Refused {
                    assembler: self.path.to_owned(),
                    status: status.unwrap_or(finished.status),
                    entries: part.entries.clone(),
                    log: complaints.take(10).collect::<Vec<_>>().join("\n"),
                });
            }
            for extension in ["log", "cubin"] {
                let moved = fs::rename(file(number, extension), cache.file(key, extension));
                moved.map_err(|e| cache.error(e))?;
            }
        }
        Ok(())
    }
}
