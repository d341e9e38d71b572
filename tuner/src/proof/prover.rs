//! Builds and runs the probed and altered programs, and says what they show.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use acctune_loops::Dialect;
use acctune_process::{Status, Stopwatch};
use acctune_source::{Edit, SourceFile, apply_edits};
use acctune_toolchain::answer::{Reference, Run, Verdict};
use acctune_toolchain::{BuildOptions, Overlay, Slot};

use super::text::{self, RAN, SKIP, SKIPPED};
use crate::Error;
use crate::baseline::Baseline;
use crate::context::Context;
use crate::executor::{Built, gist};
use crate::sources::{RegionId, Rewrites, Sources};

/// A spoilt program may never converge. One that takes this much longer than twice the usual is
/// stopped, and shows nothing.
const SPOILT_MARGIN: Duration = Duration::from_secs(3);

/// Regions by their index among the report's kernels.
pub type Kernels = BTreeMap<usize, RegionId>;

/// Whether the comparison of the program's output noticed that some kernels were spoilt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sight {
    Noticed,
    /// `altered`: not even when they stored other values, where they could be made to.
    Blind {
        altered: bool,
    },
    Unknown,
}

/// What an unspoilt run of the probed program showed.
pub struct Presence {
    /// The kernels whose text in the copy is not what runs, each with the cause.
    pub absent: BTreeMap<usize, String>,
    /// Why nothing more can be learnt from the probed program.
    pub doubt: Option<String>,
}

/// It holds the program as written, which the baseline does not once sites have changed.
pub struct Prover {
    pub sources: Sources,
    /// Those that could be probed.
    pub kernels: Kernels,
    /// How long the last run took.
    pub run_time: Duration,
    pub build_time: Duration,
    /// How long all its runs and altered builds have taken.
    pub spent: Duration,
    dialect: Dialect,
    reference: Reference,
    options: BuildOptions,
    patience: Duration,
    spoilt_patience: Duration,
    /// The sources that the first build changed.
    rewritten: Vec<PathBuf>,
    folder: PathBuf,
    probed: Overlay,
}

impl Prover {
    pub fn new(context: &Context, baseline: &Baseline, mut kernels: Kernels) -> Self {
        let (sources, folder) = (baseline.sources.clone(), context.builder.folder().join("marks"));
        let mut edits = BTreeMap::<RegionId, Vec<Edit>>::new();
        kernels.retain(|&number, &mut id| {
            let (file, region) = sources.get(id);
            text::probe(file, region, &folder, number).map(|own| edits.insert(id, own)).is_some()
        });
        Self {
            probed: overlay(&sources, edits, text::complete),
            sources,
            kernels,
            run_time: baseline.wall(),
            build_time: baseline.build_time,
            spent: Duration::ZERO,
            dialect: baseline.dialect(),
            reference: baseline.reference.clone(),
            options: baseline.build_options(),
            patience: baseline.patience(),
            spoilt_patience: 2 * baseline.wall() + SPOILT_MARGIN,
            rewritten: baseline.rewritten.clone(),
            folder,
        }
    }

    /// The inner error is the log of a build that failed.
    pub fn build<'c>(&self, context: &'c Context) -> Result<Result<Built<'c>, String>, Error> {
        context.build("probed", &self.probed, &self.options)
    }

    pub fn presence(&mut self, context: &Context, built: &mut Built) -> Result<Presence, Error> {
        let rewritten = built.rewritten_sources();
        if let Some(file) = self.rewritten.iter().find(|file| !rewritten.contains(file)) {
            return Err(Error::Input(format!(
                "the build rewrote {0}, so the program that it made is not the one in your {0}. If \
                 that file is generated, build once to bring it up to date and run acctune again; \
                 then carry the patch over to what it is generated from",
                file.display()
            )));
        }
        let run = self.run(context, built, &[], self.patience)?;
        let (reached, linked) = (self.marks(RAN), self.linked(built));
        let wrong = match self.reference.judge(&run, true).verdict {
            Verdict::Wrong(mismatch) => Some(mismatch),
            _ => None,
        };
        // A run that went wrong may have ended before it reached a kernel.
        let is_absent =
            |number| !linked.contains(number) || wrong.is_none() && !reached.contains(number);
        let absent =
            self.kernels.iter().filter(|(number, _)| is_absent(number)).map(|(&number, &id)| {
                let path = &self.sources.get(id).0.path;
                let why = match linked.contains(&number) {
                    false => not_built(built, path, &rewritten),
                    true if reached.is_empty() => format!(
                        "the run command, `{}`, does not start the program that was built, or that \
                     program reaches no kernel with this input; name the program by its path from \
                     the root, as in --run ./app",
                        built.run_line()
                    ),
                    true => "the program does not reach it with this input".into(),
                };
                (number, why)
            });
        let absent = absent.collect();
        if !reached.is_empty() && built.may_run_a_shared_program() {
            self.refuse_a_shared_program(context, built)?;
        }
        let doubt = wrong.map(|mismatch| {
            format!(
                "a build that only notes which kernels it reaches gave another answer ({mismatch})"
            )
        });
        Ok(Presence { absent, doubt })
    }

    /// A program that every build installs in one place may be another variant's when it runs.
    fn refuse_a_shared_program(
        &mut self,
        context: &Context,
        built: &mut Built,
    ) -> Result<(), Error> {
        let run_time = self.run_time;
        let run =
            Slot::without_programs(built, |built| self.run(context, built, &[], self.patience))?;
        self.run_time = run_time;
        let compiles_its_own = run.files.values().any(|bytes| bytes.starts_with(b"\x7fELF"));
        if self.marks(RAN).is_empty() || compiles_its_own {
            return Ok(());
        }
        Err(Error::Input(format!(
            "the run command, `{}`, starts a program that the build put outside acctune's copy, \
             where each variant's build overwrites the last; name the program in the project, as in \
             --run ./app",
            built.run_line()
        )))
    }

    /// Leaves the kernels out, all in one run. If that goes unnoticed, as it does for one that stores
    /// what was there already, makes them store other values, which takes a build.
    pub fn spoil(
        &mut self,
        context: &Context,
        built: &mut Built,
        numbers: &[usize],
        may_alter: bool,
    ) -> Result<Sight, Error> {
        let run = self.run(context, built, numbers, self.spoilt_patience)?;
        let skipped = self.marks(SKIPPED);
        let left_out = match self.notices(&run) {
            Some(true) if !skipped.is_empty() => return Ok(Sight::Noticed),
            Some(false) if numbers.iter().all(|it| skipped.contains(it)) => {
                Sight::Blind { altered: false }
            }
            _ => Sight::Unknown,
        };
        if !may_alter {
            return Ok(Sight::Unknown);
        }
        let edits = numbers.iter().map(|number| self.kernels[number]).map(|id| {
            let (file, region) = self.sources.get(id);
            let plan = acctune_loops::plan(file, id.region, self.dialect);
            let outputs = plan.outputs().outputs.iter().map(|it| it.expression.clone());
            (id, text::alter(file, region, &outputs.collect::<Vec<_>>()))
        });
        let edits: BTreeMap<_, _> = edits.filter(|(_, edits)| !edits.is_empty()).collect();
        let all = edits.len() == numbers.len();
        if edits.is_empty() {
            return Ok(left_out);
        }
        let altered = overlay(&self.sources, edits, |_, edits| edits);
        let watch = Stopwatch::start();
        let built = context.build("altered", &altered, &self.options)?;
        self.spent += watch.elapsed();
        let Ok(mut built) = built else { return Ok(left_out) };
        let run = self.run(context, &mut built, &[], self.spoilt_patience)?;
        Ok(match (self.notices(&run), left_out) {
            (Some(true), _) => Sight::Noticed,
            (Some(false), Sight::Blind { .. }) => Sight::Blind { altered: all },
            _ => Sight::Unknown,
        })
    }

    /// By the most lenient comparison that any variant gets.
    fn notices(&self, run: &Run) -> Option<bool> {
        let verdict = self.reference.judge(run, true).verdict;
        (run.status != Status::TimedOut).then_some(matches!(verdict, Verdict::Wrong(_)))
    }

    fn run(
        &mut self,
        context: &Context,
        built: &mut Built,
        skip: &[usize],
        patience: Duration,
    ) -> Result<Run, Error> {
        let folder = &self.folder;
        let _ = fs::remove_dir_all(folder);
        let ask = |number| fs::write(folder.join(format!("{SKIP}{number}")), "");
        fs::create_dir_all(folder).and_then(|()| skip.iter().try_for_each(ask)).map_err(
            |cause| {
                Error::Lacking(format!(
                    "cannot write in {}: {cause}; make room there",
                    folder.display()
                ))
            },
        )?;
        built.starts_quickly = true;
        let watch = Stopwatch::start();
        let run = context.run(built, None, Some(patience))?.run;
        // A wait in a cluster's queue holds the whole run up, whereas here others have the device.
        self.run_time = if context.executor.queues() { watch.elapsed() } else { run.wall };
        self.spent += self.run_time;
        Ok(run)
    }

    fn marks(&self, kind: &str) -> BTreeSet<usize> {
        let names =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().map(|it| it.file_name());
        names.filter_map(|name| name.to_str()?.strip_prefix(kind)?.parse().ok()).collect()
    }

    /// The kernels whose marks' names are in a program or a library that the build made.
    fn linked(&self, built: &Built) -> BTreeSet<usize> {
        let folder = regex::escape(&self.folder.to_string_lossy());
        let name = regex::bytes::Regex::new(&format!(r"{folder}/{SKIP}([0-9]+)"));
        let name = name.expect("an escaped path is a pattern");
        let numbers = |bytes: Vec<u8>| -> Vec<usize> {
            let found = name.captures_iter(&bytes);
            found.filter_map(|it| str::from_utf8(&it[1]).ok()?.parse().ok()).collect()
        };
        let mut linked: BTreeSet<_> =
            built.binaries().iter().flat_map(fs::read).flat_map(numbers).collect();
        linked.extend(self.marks(RAN));
        linked
    }
}

fn not_built(built: &Built, path: &Path, rewritten: &[PathBuf]) -> String {
    let name = path.display();
    if rewritten.iter().any(|it| it == path) {
        format!(
            "the build generates {name} anew, and so overwrites each variant; tune a version of the project that does not"
        )
    } else if let Some(other) = built.compiled_instead(path) {
        format!(
            "the build compiles {}, outside acctune's copy, in place of {name}; have it name its \
             sources by paths from the root",
            other.display()
        )
    } else {
        format!("the build does not compile it, or does not link {name} into the program")
    }
}

pub fn does_not_build(log: &str) -> String {
    let first =
        gist(log).lines().find(|line| line.to_lowercase().contains("error")).map(str::to_owned);
    format!(
        "a build that notes which kernels it reaches failed ({})",
        first.unwrap_or_else(|| gist(log))
    )
}

fn overlay(
    sources: &Sources,
    edits: BTreeMap<RegionId, Vec<Edit>>,
    complete: fn(&SourceFile, Vec<Edit>) -> Vec<Edit>,
) -> Overlay {
    let mut by_file = BTreeMap::<usize, Vec<Edit>>::new();
    edits.into_iter().for_each(|(id, own)| by_file.entry(id.file).or_default().extend(own));
    let mut overlay = sources.overlay(&Rewrites::new());
    for (file, edits) in by_file {
        let file = &sources.files[file];
        let bytes =
            apply_edits(&file.bytes, &complete(file, edits)).expect("insertions never overlap");
        overlay.insert(file.path.clone(), bytes);
    }
    overlay
}
