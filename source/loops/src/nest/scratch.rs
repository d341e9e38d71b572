//! A kernel that becomes two, with scratch arrays from the first to the second.
//!
//! The arrays have a fixed length, so nothing is allocated that could fail on the host. A test
//! before the region takes the original wherever its loops would not fit them.

use super::clauses::Needs;
use super::construct;
use super::draft::{Draft, Frame};
use super::host::takes_host_variables;
use super::kernel::Kernel;
use super::layout::cut;
use super::printer::Printer;
use super::run::Run;
use super::surround::shared_roots;
use crate::write::{Item, Wording};

/// The loops of which each iteration has its own elements of the scratch arrays.
pub(crate) struct Owners {
    runs: Vec<(Run, String)>,
}

impl Owners {
    /// Counts the loops on the host. If there are any, it then starts the branch in which they have
    /// from 1 to `most` iterations together.
    pub fn begin(kernel: &Kernel, out: &mut Printer, loops: &[usize], most: u32) -> Option<Self> {
        let context = &kernel.analysis.context;
        // The arrays are freed when the host leaves the `data` construct.
        let waits = !["async", "wait", "if"].iter().any(|name| context.region.directive.has(name));
        let known = takes_host_variables(kernel.analysis)
            && loops.iter().all(|&id| kernel.host_knows_bounds(id));
        (waits && known).then_some(())?;
        out.begin_scope();
        let (mut runs, mut tests, long) = (Vec::new(), Vec::new(), out.long());
        for &id in loops {
            let run = Run::of(out, id)?;
            let count = out.define(&format!("{}_count", run.index), &long, &run.count);
            tests.extend([format!("{count} > 0"), format!("{count} <= {most}")]);
            runs.push((run, count));
        }
        let owners = Self { runs };
        tests.extend((loops.len() > 1).then(|| format!("{} <= {most}", owners.count())));
        // Fortran evaluates all of a condition, so the product must not overflow.
        out.require(loops.len() <= 2 || !out.style.fortran());
        if let Some(test) = tests.into_iter().reduce(|a, b| out.style.both(&a, &b)) {
            out.begin_if(&test);
        }
        Some(owners)
    }

    /// How many iterations they have together.
    pub fn count(&self) -> String {
        self.runs.iter().map(|(_, count)| count.as_str()).collect::<Vec<_>>().join("*")
    }

    /// Which of those the present one is, from 0, as an operand. `None` without loops.
    pub fn place(&self) -> Option<String> {
        self.runs.iter().fold(None, |before: Option<String>, (run, count)| {
            let own = if run.first == "0" {
                run.index.clone()
            } else {
                format!("({} - {})", run.index, run.first)
            };
            Some(before.map_or(own.clone(), |before| format!("({before}*{count} + {own})")))
        })
    }

    /// Ends what [`begin_data`] started, and gives the original the other branch. Returns how many
    /// regions that leaves as they were.
    pub fn end(&self, out: &mut Printer) -> usize {
        if out.style.fortran() {
            out.directive(&Wording { name: "end data", items: Vec::new() });
        } else {
            out.close();
        }
        if !self.runs.is_empty() {
            out.otherwise();
            out.verbatim(out.analysis.context.region.span, &[]);
        }
        usize::from(!self.runs.is_empty())
    }
}

/// Starts the `data` construct that makes the `arrays`. It takes over the region's data clauses if
/// any of them transfers, which the frame of the kernels inside it tells.
pub(crate) fn begin_data(kernel: &Kernel, out: &mut Printer, arrays: &[String]) -> Option<Frame> {
    let Kernel { analysis, draft, .. } = *kernel;
    let uses = [shared_roots(analysis), shared_roots(analysis)];
    let data = cut(analysis, draft, &|_| false).ok()?.wrapper(analysis, draft.style, &uses).ok()?;
    let frame = if data.is_some() { Frame::Wrapped } else { Frame::Bare };
    let mut data = data.unwrap_or(Wording { name: "data", items: Vec::new() });
    data.items.push(out.style.clause("create", arrays.join(out.style.comma)).into());
    arrays.iter().for_each(|name| out.declare(name, None));
    out.directive(&data);
    out.begin_scope();
    Some(frame)
}

/// The clauses that a kernel inside that construct repeats from the region's own directive.
pub(crate) fn repeated_clauses(kernel: &Kernel, frame: Frame, needs: &Needs) -> Vec<Item> {
    let draft = Draft { frame, ..kernel.draft.clone() };
    construct::items(kernel.analysis, &draft, needs, |_| false)
}

/// An element of a scratch array, counted from 0.
pub(crate) fn slot(out: &Printer, array: &str, place: &str) -> String {
    out.style
        .element(array, if out.style.fortran() { format!("{place} + 1") } else { place.to_owned() })
}
