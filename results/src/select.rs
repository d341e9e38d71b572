//! Picks a report's kernel by any of the names that `--kernel` takes.

use std::path::Path;

use crate::model::{Kernel, Report, Revised};
use crate::sanitize;

/// How many candidates a message lists.
const MOST_LISTED: usize = 20;

/// A name that fits no kernel, or several.
#[derive(Debug, thiserror::Error)]
#[error("{problem} `{}`; name one of these with --kernel: {candidates}", sanitize(name))]
pub struct UnknownKernel {
    problem: &'static str,
    name: String,
    candidates: String,
}

impl Report {
    /// The index of the kernel that `name` means: its id, `l_N` or `_N` for any of its lines,
    /// `FILE:LINE`, its function, or one of the compiler's names for it.
    pub fn find_kernel(&self, name: &str) -> Result<usize, UnknownKernel> {
        let all = || self.kernels.iter().enumerate();
        let mut found: Vec<_> = all().filter(|(_, kernel)| kernel.id == name).collect();
        if found.is_empty() {
            found.extend(all().filter(|(_, kernel)| kernel.answers_to(name)));
        }
        let (problem, candidates) = match found[..] {
            [(index, _)] => return Ok(index),
            [] => ("the report has no kernel", list_kernels(&self.kernels)),
            _ => ("several kernels go by", list_kernels(found.iter().map(|found| found.1))),
        };
        Err(UnknownKernel { problem, name: name.to_owned(), candidates })
    }

    /// Drops every kernel but the one at `index`, and the confirmation and the sites, which were of
    /// them all.
    pub fn keep_kernel(&mut self, index: usize) {
        if self.kernels.len() > 1 {
            self.confirmation = None;
            self.sites.clear();
            for revised in self.kernels.iter_mut().flat_map(|kernel| &mut kernel.revised) {
                *revised = Revised { cost: revised.cost, ..Revised::default() };
            }
        }
        self.kernels = self.kernels.drain(..).skip(index).take(1).collect();
    }
}

impl Kernel {
    fn answers_to(&self, name: &str) -> bool {
        let holds = |line: &str| {
            line.parse()
                .is_ok_and(|line| (self.line..=self.end_line.max(self.line)).contains(&line))
        };
        let in_file = |(file, line): (&str, &str)| {
            Path::new(&self.file).ends_with(file.trim_start_matches("./")) && holds(line)
        };
        name.strip_prefix("l_").or(name.strip_prefix('_')).is_some_and(holds)
            || name.rsplit_once(':').is_some_and(in_file)
            || (!name.is_empty() && self.function.eq_ignore_ascii_case(name))
            || self.symbols.iter().any(|symbol| symbol == name)
    }
}

/// Names that `--kernel` takes and that each fit one kernel.
pub(crate) fn list_kernels<'a>(kernels: impl IntoIterator<Item = &'a Kernel>) -> String {
    let mut names = kernels.into_iter().map(|kernel| match kernel.file.as_str() {
        "" => kernel.id.clone(),
        file => format!("{file}:{} ({})", kernel.line, kernel.id),
    });
    let listed = sanitize(&names.by_ref().take(MOST_LISTED).collect::<Vec<_>>().join(", "));
    match names.count() {
        0 if listed.is_empty() => "(there are none)".to_owned(),
        0 => listed,
        more => format!("{listed} and {more} more"),
    }
}
