//! The sites of a program as it is written, as `list` and `variants` show them.

use std::fmt::Write;

use acctune_sites::{FileEdit, Offer, RegionId, Revision, TRANSFORMATIONS};
use serde::Serialize;

/// A heading names this many kernels, and counts more.
const MOST_NAMED: usize = 8;

#[derive(Serialize)]
pub struct Listed {
    pub id: String,
    transformation: &'static str,
    file: String,
    line: u32,
    kernels: Vec<String>,
    /// The most promising first.
    pub candidates: Vec<ListedCandidate>,
    refusals: Vec<ListedRefusal>,
    #[serde(skip)]
    regions: Vec<RegionId>,
}

#[derive(Serialize)]
pub struct ListedCandidate {
    name: String,
    steps: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(skip)]
    pub edits: Vec<FileEdit>,
}

#[derive(Serialize)]
struct ListedRefusal {
    what: String,
    why: String,
    proven: bool,
    file: String,
    line: u32,
}

/// In the order in which they are tuned.
pub fn find(revision: &Revision) -> Vec<Listed> {
    let path = |file: usize| revision.files[file].path.display().to_string();
    let mut all = Vec::new();
    for transformation in TRANSFORMATIONS {
        for Offer { site, candidates, refusals } in transformation.offers(revision) {
            let candidates = candidates.into_iter().map(|candidate| ListedCandidate {
                name: candidate.name(),
                steps: candidate.steps.iter().map(ToString::to_string).collect(),
                path: None,
                edits: candidate.edits,
            });
            let refusals = refusals.into_iter().map(|refusal| ListedRefusal {
                what: refusal.what,
                why: refusal.why,
                proven: refusal.proven,
                file: path(refusal.file),
                line: refusal.line,
            });
            all.push(Listed {
                id: format!("{}_{}", transformation.name(), site.line),
                transformation: transformation.name(),
                file: path(site.file),
                line: site.line,
                kernels: site.regions.iter().map(|&id| revision.get(id).1.id()).collect(),
                candidates: candidates.collect(),
                refusals: refusals.collect(),
                regions: site.regions,
            });
        }
    }
    all
}

impl Listed {
    pub fn concerns(&self, region: RegionId) -> bool {
        self.regions.contains(&region)
    }

    pub fn heading(&self) -> String {
        let Self { id, file, line, kernels, .. } = self;
        let kernels = match kernels.len() {
            ..=MOST_NAMED => kernels.join(" "),
            many => format!("{many} kernels"),
        };
        let count = |count: usize, noun| match count {
            0 => None,
            1 => Some(format!("1 {noun}")),
            _ => Some(format!("{count} {noun}s")),
        };
        let counts =
            [count(self.candidates.len(), "candidate"), count(self.refusals.len(), "refusal")];
        let counts: Vec<_> = counts.into_iter().flatten().collect();
        format!("{id} at {file}:{line} ({kernels}): {}", counts.join(", "))
    }

    pub fn text(&self) -> String {
        let mut text = format!("Site {}\n", self.heading());
        for (rank, candidate) in self.candidates.iter().enumerate() {
            let path = candidate.path.as_ref().map(|path| format!(", written to {path}"));
            _ = writeln!(text, "  Candidate {}{}", rank + 1, path.unwrap_or_default());
            candidate.steps.iter().for_each(|step| _ = writeln!(text, "    - {step}"));
        }
        for ListedRefusal { what, why, proven, .. } in &self.refusals {
            let doubt = if *proven { "" } else { " (not proven safe)" };
            _ = writeln!(text, "  Cannot {what}{doubt}:\n    {why}");
        }
        text
    }
}
