//! Planning a snippet, naming its schedules, and running a program through GCC.

use std::path::Path;
use std::process::Command;

use acctune_loops::{Dialect, Gangs, PartSchedule, Plan, Schedule, Sizes, Step, assess, plan};
use acctune_source::{ParseOptions, SourceFile, parse};

pub struct Planned {
    pub file: SourceFile,
    pub plan: Plan,
}

pub fn source(name: &str, text: impl Into<Vec<u8>>) -> SourceFile {
    parse(Path::new(name), text.into(), &ParseOptions::default())
}

/// Plans the first region of a file.
pub fn planned(name: &str, text: impl Into<Vec<u8>>) -> Planned {
    let file = source(name, text);
    let plan = plan(&file, 0, Dialect::Gcc);
    assert_eq!(assess(&file, 0, Dialect::Gcc).level, plan.level);
    Planned { file, plan }
}

/// A C function whose arrays cannot overlap, around a region.
pub fn c_function(region: &str) -> String {
    let parameters = "int n, int m, double *restrict a, double *restrict b, double (*restrict g)[64], const int *restrict x";
    format!(
        "double f({parameters})\n{{\n  double s = 0, t, w[4];\n  int i, j, k;\n{}\n  return s;\n}}\n",
        region.trim_matches('\n')
    )
}

pub fn c(region: &str) -> Planned {
    planned("test.c", c_function(region))
}

pub fn fortran(region: &str) -> Planned {
    let head = "subroutine f(n, m, a, b, g, h, x, s)\n  integer :: n, m, x(n), i, j, k\n  real :: a(n), b(n), g(n, m), h(n, m), s, t, w(4)";
    planned("test.f90", format!("{head}\n{}\nend subroutine\n", region.trim_matches('\n')))
}

impl Planned {
    pub fn structures(&self) -> Vec<&str> {
        self.plan.structures.iter().map(|structure| structure.name.as_str()).collect()
    }

    /// The placements of every part of every structure.
    pub fn placements(&self) -> Vec<&str> {
        let parts = self.plan.structures.iter().flat_map(|structure| &structure.parts);
        parts.flat_map(|part| &part.placements).map(|placement| placement.name.as_str()).collect()
    }

    pub fn offers(&self, placement: &str) -> bool {
        self.placements().contains(&placement)
    }

    /// The first schedule whose parts have these placements.
    pub fn schedule(&self, placements: &[&str], sizes: Sizes) -> Schedule {
        let found = self.plan.structures.iter().enumerate().find_map(|(structure, own)| {
            let position = |(part, name): (&acctune_loops::Part, &&str)| {
                Some(PartSchedule {
                    placement: part.placements.iter().position(|p| p.name == *name)?,
                    sizes,
                })
            };
            let parts: Vec<_> =
                own.parts.iter().zip(placements).map(position).collect::<Option<_>>()?;
            (own.parts.len() == placements.len()).then_some(Schedule { structure, parts })
        });
        found.unwrap_or_else(|| {
            panic!("no {placements:?} in {:?} {:?}", self.placements(), self.plan.held_back)
        })
    }

    pub fn sized(&self, placements: &[&str], sizes: Sizes) -> String {
        String::from_utf8(self.plan.rewritten(&self.file, &self.schedule(placements, sizes)).text)
            .unwrap()
    }

    pub fn text(&self, placements: &[&str]) -> String {
        self.sized(placements, Sizes::default())
    }
}

/// Some placement gives a level to a loop with this index, with no test or private copy to allow it.
pub fn is_partitioned(planned: &Planned, index: &str) -> bool {
    let names_it = |group: &str| {
        let (loops, levels) = group.split_once(':').unwrap_or_default();
        levels != "seq" && loops.split('*').any(|own| own.split('@').next() == Some(index))
    };
    let allows = |step: &Step| matches!(step, Step::RunTimeTest { .. } | Step::Privatise { .. });
    let plain = planned.plan.structures.iter().filter(|own| !own.steps.iter().any(allows));
    let mut placements = plain.flat_map(|own| &own.parts).flat_map(|part| &part.placements);
    placements.any(|placement| placement.name.split(' ').any(names_it))
}

/// The text of every schedule of [`schedules`].
pub fn texts(planned: &Planned) -> Vec<String> {
    let text = |schedule| {
        String::from_utf8(planned.plan.rewritten(&planned.file, &schedule).text).unwrap()
    };
    schedules(&planned.plan).into_iter().map(text).collect()
}

pub const SIZES: Sizes = Sizes { gangs: Gangs::PerTrip(1), workers: Some(2), vector: Some(64) };

/// Each placement of each structure once, taking the parts' placements in step.
pub fn schedules(plan: &Plan) -> Vec<Schedule> {
    let mut all = Vec::new();
    for (structure, own) in plan.structures.iter().enumerate() {
        let counts: Vec<_> = own.parts.iter().map(|part| part.placements.len()).collect();
        for n in 0..counts.iter().copied().max().unwrap_or(0) {
            let parts =
                counts.iter().map(|count| PartSchedule { placement: n % count, sizes: SIZES });
            all.push(Schedule { structure, parts: parts.collect() });
        }
    }
    all
}

/// Builds a program for the host, with OpenACC, and gives what it prints.
pub fn run(name: &str, text: &[u8], flags: &[&str]) -> String {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(name), text).unwrap();
    let compiler = match name.rsplit('.').next() {
        Some("c") => "gcc",
        Some("cpp") => "g++",
        _ => "gfortran",
    };
    let mut build = Command::new(compiler);
    build.current_dir(&folder).args([
        "-fopenacc",
        "-foffload=disable",
        name,
        "-o",
        "program",
        "-lm",
    ]);
    let built = build
        .args(flags)
        .output()
        .unwrap_or_else(|error| panic!("these tests need {compiler}: {error}"));
    assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
    let ran = Command::new(folder.path().join("program")).output().unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    String::from_utf8(ran.stdout).unwrap()
}
