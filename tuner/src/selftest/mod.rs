//! Plants right, wrong, faulting, slow and unlaunchable variants in trials, and sees on a GPU that
//! replay judges each as it should.

mod moved;

use std::time::Duration;

use acctune_loops::Output;
use acctune_results::Outcome;
use acctune_source::Language;
use acctune_toolchain::{
    Build, BuildOptions, Compiler, Overlay, Project, ProjectOptions, Slot, Target, Workspace,
};
use acctune_wire::{Setup, Stop, hook};
use serde::Serialize;
use tempfile::TempDir;

use crate::Error;
use crate::case::Case;
use crate::executor::gist;
use crate::gpu::{Replayer, Rounding, StopHandler, TrialRegion, handle_stops};
use crate::machine::Machine;

const PROGRAMS: [(&str, Language, &str); 3] = [
    ("planted.cpp", Language::Cpp, include_str!("planted.cpp.in")),
    ("planted.c", Language::C, include_str!("planted.c.in")),
    ("planted.f90", Language::FortranFree, include_str!("planted.f90.in")),
];
const PATIENCE: Duration = Duration::from_millis(500);

/// One planted variant.
#[derive(Clone, Debug, Serialize)]
pub struct Planted {
    pub name: String,
    /// An outcome, or `correct` for either of the two that are.
    pub expected: String,
    pub outcome: Option<Outcome>,
    pub time_ns: Option<u64>,
    pub detail: String,
}

impl Planted {
    pub fn passed(&self) -> bool {
        self.outcome.is_some_and(|outcome| {
            (self.expected == "correct" && outcome.is_correct())
                || serde_json::to_value(outcome).is_ok_and(|name| name == *self.expected)
        })
    }
}

struct Region {
    stop: Stop,
    outputs: Vec<Output>,
    /// Each with the number of its case.
    planted: Vec<(u32, Planted)>,
    staged_copies: bool,
    next: usize,
}

impl StopHandler for Region {
    fn stops(&self) -> Vec<Stop> {
        if self.next < self.planted.len() { vec![self.stop] } else { Vec::new() }
    }

    fn handle(&mut self, _: Stop, replayer: &mut Replayer) -> Result<(), Error> {
        replayer.describe(&self.outputs, Rounding::default(), false);
        if let Err(unproven) = replayer.prove(None, None, Duration::ZERO, self.staged_copies)? {
            return self.give_up(&format!("{unproven:?}"));
        }
        while !replayer.is_broken()
            && let Some((number, planted)) = self.planted.get_mut(self.next)
        {
            let case = Case { number: *number, reorders: true, ..Case::default() };
            let measurement = replayer.measure(&case, 2, true, PATIENCE)?;
            planted.outcome = Some(measurement.outcome);
            planted.time_ns = measurement.time_ns();
            planted.detail = measurement.detail.unwrap_or_default();
            self.next += 1;
        }
        Ok(())
    }

    fn give_up(&mut self, why: &str) -> Result<(), Error> {
        self.planted[self.next..]
            .iter_mut()
            .for_each(|(_, planted)| planted.detail = why.to_owned());
        self.next = self.planted.len();
        Ok(())
    }
}

/// The trial's source, and its regions. Each is replayed at its second entry, when the first has
/// already left its values behind.
fn plant(file: &str, language: Language, template: &str) -> (Vec<u8>, Vec<Region>) {
    let (mut source, mut regions) = (Vec::new(), Vec::<Region>::new());
    let (mut title, mut cases) = ("", Vec::new());
    let mut sections = template.split("\n@");
    let head = sections.next().unwrap_or_default();
    let head = head
        .replace("  ! The trials' declarations go here.\n", &crate::gpu::fortran_declarations());
    source.extend(format!("{head}\n").bytes());
    for section in sections {
        let (heading, body) = section.split_once('\n').unwrap_or((section, ""));
        let (word, rest) = heading.split_once(' ').unwrap_or((heading, ""));
        let body = format!("{body}\n").into_bytes();
        match (word, regions.last_mut()) {
            ("end", Some(Region { stop, outputs, .. })) => {
                let (original, variants): (&Vec<u8>, _) = (&cases[0], &cases[1..]);
                let number = stop.region;
                source.extend(TrialRegion { language, number, outputs, original, variants }.text());
                source.extend(body);
            }
            ("region", _) | (_, None) => {
                let mut fields = rest.split(" | ");
                (title, cases) = (fields.next().unwrap_or_default(), vec![body]);
                let output = |field: &str| Output {
                    expression: field.split(' ').next().unwrap_or_default().to_owned(),
                    is_array: field.contains(" array"),
                    overwritten: field.contains(" overwritten"),
                    ..Output::default()
                };
                regions.push(Region {
                    stop: Stop { region: regions.len() as u32, entry: 1, scalars_complete: true },
                    outputs: fields.map(output).collect(),
                    planted: Vec::new(),
                    staged_copies: false,
                    next: 0,
                });
            }
            (expected, Some(region)) => {
                cases.push(body);
                let number = hook::FIRST_VARIANT + region.planted.len() as u32;
                region.planted.push((
                    number,
                    Planted {
                        name: format!("{file}, {title}: {rest}"),
                        expected: expected.to_owned(),
                        outcome: None,
                        time_ns: None,
                        detail: String::new(),
                    },
                ));
            }
        }
    }
    crate::gpu::complete_file(language, &mut source);
    (source, regions)
}

/// Builds the planted programs with the compiler that a lone file would get, and judges every
/// variant and patch in them.
pub fn self_test(agent: &[u8]) -> Result<Vec<Planted>, Error> {
    let machine = Machine::find(agent, 0)?;
    let mut all = Vec::new();
    for (file, language, template) in PROGRAMS {
        let (source, mut regions) = plant(file, language, template);
        let (_folder, mut slot) = build(file, &source, machine.target())?;
        let capabilities = Compiler::capabilities(slot.compiler());
        for region in &mut regions {
            region.staged_copies = !capabilities.direct_copies;
            // How many registers a kernel takes is known only for GCC.
            region
                .planted
                .retain(|(_, it)| capabilities.links_ptx || it.expected != "unlaunchable");
        }
        let launcher = machine.launcher(0, capabilities);
        let assembly = machine.usual_assembly(capabilities);
        handle_stops(&mut regions, Duration::from_secs(60), |stops| {
            let setup = Setup { stops, ..Setup::default() };
            launcher.start(slot.run_command()?, setup, assembly.clone())
        })?;
        all.extend(regions.into_iter().flat_map(|region| region.planted).map(|(_, it)| it));
    }
    for (file, template) in moved::PROGRAMS {
        all.extend(moved::judge(file, template, agent)?);
    }
    Ok(all)
}

fn project(file: &str, source: &[u8]) -> Result<(TempDir, Project), Error> {
    let folder = tempfile::tempdir()
        .and_then(|folder| std::fs::write(folder.path().join(file), source).map(|()| folder))
        .map_err(|error| Error::Lacking(format!("cannot write a temporary file: {error}")))?;
    let options = ProjectOptions { paths: vec![file.into()], ..ProjectOptions::default() };
    let project = Project::resolve(&options, folder.path())?;
    Ok((folder, project))
}

fn build(file: &str, source: &[u8], target: Target) -> Result<(TempDir, Slot), Error> {
    let (folder, project) = project(file, source)?;
    let mut slot = Workspace::new(&project, &folder.path().join("acctune.out"), target)?.slot();
    match slot.build(&Overlay::new(), &BuildOptions::default())? {
        Build::Built => Ok((folder, slot)),
        Build::Failed { log } => {
            Err(Error::Lacking(format!("{file} does not build:\n{}", gist(&log))))
        }
    }
}

#[test]
fn without_the_agent_a_trial_does_what_the_program_as_written_does() {
    // Three steps of sums over ones, over 1 to 7, and of the harmonic series up to 512 squared.
    for ((file, language, template), answer) in
        PROGRAMS.into_iter().zip(["98304 1.5", "1.04858e+06 449388 6", "44.16160046"])
    {
        let (_folder, mut slot) =
            build(file, &plant(file, language, template).0, Target::Host).unwrap();
        let printed = String::from_utf8(slot.run(None).unwrap().stdout).unwrap();
        assert!(printed.contains(answer), "{file}: {printed}");
    }
}
