//! Folds events into a report.

use std::collections::{BTreeSet, HashMap};
use std::mem;

use crate::event::{Event, Progress};
use crate::model::{BASELINE, Kernel, Objective, Report, Status, Variant, Verdict};
use crate::pareto::Front;

/// A report that is current after every event.
#[derive(Clone, Debug, Default)]
pub struct Ledger {
    report: Report,
    progress: Progress,
    /// One for each of the report's kernels.
    indexes: Vec<Index>,
}

impl Ledger {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn from_events(events: impl IntoIterator<Item = Event>) -> Self {
        let mut ledger = Self::new();
        events.into_iter().for_each(|event| ledger.apply(event));
        ledger
    }

    /// Indexes a saved report, which stays as it is until the next event.
    pub fn from_report(report: Report) -> Self {
        let objectives = &report.run.objectives;
        let indexes = report.kernels.iter().map(|kernel| Index::of(kernel, objectives)).collect();
        let progress = Progress {
            done: if report.status == Status::Done { 1.0 } else { 0.0 },
            elapsed_ns: report.elapsed_ns,
            ..Progress::default()
        };
        Self { report, progress, indexes }
    }

    pub fn report(&self) -> &Report {
        &self.report
    }

    pub fn into_report(self) -> Report {
        self.report
    }

    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    /// Where the variant with this id stands in the kernel's `variants`.
    pub fn position(&self, kernel: usize, id: &str) -> Option<usize> {
        self.indexes.get(kernel)?.positions.get(id).copied()
    }

    pub fn variant(&self, kernel: usize, id: &str) -> Option<&Variant> {
        self.position(kernel, id).map(|position| &self.report.kernels[kernel].variants[position])
    }

    /// `Started` begins a new report. An event about a kernel that was never found is ignored.
    pub fn apply(&mut self, mut event: Event) {
        event.make_finite();
        match event {
            Event::Started { schema_version, run } => {
                *self =
                    Self::from_report(Report { schema_version, run: *run, ..Report::default() });
            }
            Event::Resumed => {
                self.report.status = Status::Unfinished;
                self.report.notes.clear();
                self.report.confirmation = None;
                self.progress = Progress::default();
            }
            Event::Device(device) => self.report.run.device = device,
            Event::Profiled(program) => self.report.program = Some(program),
            Event::Found(kernel) => self.add_kernel(*kernel),
            Event::Site { index, site } => match self.report.sites.get_mut(index) {
                Some(known) => *known = *site,
                None => self.report.sites.push(*site),
            },
            Event::Revised { kernel, revised, text, baseline } => {
                let objectives = self.report.run.objectives.clone();
                self.update(kernel, |kernel, index| {
                    kernel.revised = Some(revised);
                    if let Some(text) = text {
                        (kernel.text, kernel.best) = (text, Variant::default());
                        (kernel.verdict, kernel.variants) = (Verdict::NotTuned, Vec::new());
                        *index = Index::of(kernel, &objectives);
                    }
                    index.upsert(kernel, Variant { id: BASELINE.into(), ..*baseline });
                });
            }
            Event::Planned { kernel, method, space_size } => {
                self.update(kernel, |kernel, index| {
                    kernel.method = method;
                    kernel.space_size = space_size;
                    kernel.verdict = Verdict::Searching;
                    kernel.reason.clear();
                    index.decided = None;
                    index.refresh_best(kernel, None);
                })
            }
            Event::Lines { kernel, lines } => {
                self.update(kernel, |kernel, _| kernel.text.lines.extend(lines));
            }
            Event::Measured { kernel, variant } => {
                self.update(kernel, |kernel, index| index.upsert(kernel, *variant));
            }
            Event::Decided { kernel, verdict, best, reason } => {
                self.update(kernel, |kernel, index| {
                    kernel.verdict = verdict;
                    kernel.reason = reason;
                    index.decided = Some(best);
                    index.refresh_best(kernel, None);
                });
            }
            Event::Confirmed(confirmation) => self.report.confirmation = Some(confirmation),
            Event::Noted(note) => self.report.notes.push(note),
            Event::Progress(progress) => self.progress = progress,
            Event::Finished { status, phases, elapsed_ns } => {
                self.report.status = status;
                self.report.phases = phases;
                self.report.elapsed_ns = elapsed_ns;
                let done = if status == Status::Done { 1.0 } else { self.progress.done };
                self.progress = Progress { done, elapsed_ns, ..Progress::default() };
            }
        }
    }

    fn add_kernel(&mut self, mut kernel: Kernel) {
        BASELINE.clone_into(&mut kernel.baseline.id);
        let others = mem::take(&mut kernel.variants);
        let mut index = Index::of(&kernel, &self.report.run.objectives);
        kernel.pareto.clear();
        for variant in [kernel.baseline.clone()].into_iter().chain(others) {
            index.upsert(&mut kernel, variant);
        }
        self.report.kernels.push(kernel);
        self.indexes.push(index);
    }

    fn update(&mut self, kernel: usize, change: impl FnOnce(&mut Kernel, &mut Index)) {
        if let Some(index) = self.indexes.get_mut(kernel) {
            change(&mut self.report.kernels[kernel], index);
        }
    }
}

/// What makes an update of one kernel cheap.
#[derive(Clone, Debug)]
struct Index {
    positions: HashMap<String, usize>,
    /// (time, position) of the correct variants that need no toolchain settings.
    ranking: BTreeSet<(u64, usize)>,
    front: Front,
    /// The id that `best` follows once the search is over.
    decided: Option<String>,
}

impl Index {
    fn of(kernel: &Kernel, objectives: &[Objective]) -> Self {
        let open = matches!(kernel.verdict, Verdict::NotTuned | Verdict::Searching);
        let mut index = Self {
            positions: HashMap::with_capacity(kernel.variants.len()),
            ranking: BTreeSet::new(),
            front: Front::new(objectives),
            decided: (!open).then(|| kernel.best.id.clone()),
        };
        for (position, variant) in kernel.variants.iter().enumerate() {
            index.positions.insert(variant.id.clone(), position);
            index.rank(position, variant);
        }
        index
    }

    /// Returns whether the front changed.
    fn rank(&mut self, position: usize, variant: &Variant) -> bool {
        if let Some(time) = variant.correct_time_ns()
            && variant.toolchain.is_default()
        {
            self.ranking.insert((time, position));
        }
        self.front.insert(position, variant)
    }

    fn upsert(&mut self, kernel: &mut Kernel, variant: Variant) {
        if variant.id == BASELINE {
            kernel.baseline = variant.clone();
        }
        let mut front_changed = false;
        let position = match self.positions.get(&variant.id) {
            Some(&position) => {
                let old = mem::replace(&mut kernel.variants[position], variant);
                if let Some(time) = old.time_ns {
                    self.ranking.remove(&(time, position));
                }
                front_changed = self.front.remove(position, &old);
                position
            }
            None => {
                self.positions.insert(variant.id.clone(), kernel.variants.len());
                kernel.variants.push(variant);
                kernel.variants.len() - 1
            }
        };
        front_changed |= self.rank(position, &kernel.variants[position]);
        if front_changed {
            kernel.pareto = self.front.members().map(|at| kernel.variants[at].id.clone()).collect();
        }
        self.refresh_best(kernel, Some(position));
    }

    fn refresh_best(&self, kernel: &mut Kernel, changed: Option<usize>) {
        let chosen = match &self.decided {
            Some(id) => self.positions.get(id).copied(),
            None => self.ranking.first().map(|&(_, position)| position),
        };
        match chosen {
            Some(at) if changed != Some(at) && kernel.best.id == kernel.variants[at].id => {}
            Some(at) => kernel.best = kernel.variants[at].clone(),
            None => kernel.best = kernel.baseline.clone(),
        }
    }
}
