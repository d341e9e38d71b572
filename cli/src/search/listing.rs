//! What `acctune variants` prints.

use std::collections::BTreeMap;
use std::path::Path;

use acctune_loops::{Level, Plan, Race, Refusal};
use acctune_results::{Value, format_count, sanitize_lines};
use acctune_source::SourceFile;
use acctune_spaces::{KernelSpace, Space};
use serde::Serialize;

use crate::sites::Listed;

/// The sites alone.
#[derive(Serialize)]
pub struct SiteListing {
    pub sites: Vec<Listed>,
}

impl SiteListing {
    pub fn text(&self, file: &SourceFile) -> String {
        if self.sites.is_empty() {
            return sanitize_lines(&format!(
                "{} has no site; `--kernel` shows a kernel's schedules\n",
                file.path.display()
            ));
        }
        sanitize_lines(&self.sites.iter().map(Listed::text).collect::<Vec<_>>().join("\n"))
    }
}

#[derive(Serialize)]
pub struct Listing<'a> {
    pub kernel: String,
    file: String,
    line: u32,
    level: Level,
    held_back: &'a [String],
    race: &'a Option<Race>,
    /// Saturating.
    space_size: u64,
    space_size_is_exact: bool,
    structures: Vec<Structure<'a>>,
    refusals: &'a [Refusal],
    pub shown: Shown,
    pub variants: Vec<ListedVariant>,
    /// Those that the kernel is part of, or is kept out of.
    pub sites: Vec<Listed>,
    #[serde(skip)]
    plan: &'a Plan,
}

/// Which of the space's variants are in the list.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Shown {
    All,
    Sample,
    None,
}

#[derive(Serialize)]
struct Structure<'a> {
    name: &'a str,
    steps: Vec<String>,
    size: u64,
    /// For each part, the placements that are in the space.
    placements: Vec<Vec<&'a str>>,
}

#[derive(Serialize)]
pub struct ListedVariant {
    pub id: String,
    pub schedule: BTreeMap<String, Value>,
    pub steps: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}

fn variants(count: u64) -> String {
    match count {
        1 => "1 variant".to_owned(),
        u64::MAX => "over 10^19 variants".to_owned(),
        _ => format!("{} variants", format_count(count)),
    }
}

impl<'a> Listing<'a> {
    /// A listing with no variants.
    pub fn new(file: &SourceFile, region: usize, plan: &'a Plan) -> Self {
        Self {
            kernel: file.regions[region].id(),
            file: file.path.display().to_string(),
            line: file.regions[region].line,
            level: plan.level,
            held_back: &plan.held_back,
            race: &plan.race,
            space_size: 0,
            space_size_is_exact: true,
            structures: Vec::new(),
            refusals: &plan.refusals,
            shown: Shown::All,
            variants: Vec::new(),
            sites: Vec::new(),
            plan,
        }
    }

    /// Takes in the structures and sizes of the plan's space.
    pub fn count(&mut self, space: &KernelSpace) {
        (self.space_size, self.space_size_is_exact) = (space.size(), space.size_is_exact());
        for index in 0..space.structures() {
            let structure = &self.plan.structures[space.structure_index(index)];
            let sizes = (0..space.parts(index)).map(|part| space.factor(index, part).size());
            let placements = structure.parts.iter().enumerate().map(|(at, part)| {
                space
                    .placements(index, at)
                    .into_iter()
                    .map(|placement| part.placements[placement].name.as_str())
                    .collect()
            });
            self.structures.push(Structure {
                name: &structure.name,
                steps: acctune_loops::sentences(&structure.steps),
                size: sizes.fold(1, u64::saturating_mul),
                placements: placements.collect(),
            });
        }
    }

    pub fn text(&self, emitted_to: Option<&Path>) -> String {
        let about = if self.space_size_is_exact { "" } else { "about " };
        let Self { kernel, file, line, level, .. } = self;
        let mut lines = vec![format!(
            "{kernel} at {file}:{line}: {about}{}, level {level}",
            variants(self.space_size)
        )];
        lines.extend(self.race.iter().map(|race| format!("  It is wrong as written: {race}")));
        lines.extend(self.held_back.iter().map(|reason| format!("  Held back: {reason}")));
        for structure in &self.structures {
            lines.push(format!(
                "\nStructure {}: {about}{}",
                structure.name,
                variants(structure.size)
            ));
            lines.extend(structure.steps.iter().map(|step| format!("  - {step}")));
            for (part, placements) in structure.placements.iter().enumerate() {
                lines.push(match structure.placements.len() {
                    1 => "  Placements".to_owned(),
                    _ => format!("  Placements of part {}", part + 1),
                });
                lines.extend(placements.iter().map(|name| format!("    {name}")));
            }
        }
        if !self.refusals.is_empty() {
            lines.push("\nRefused".to_owned());
        }
        for Refusal { what, proven, conflict } in self.refusals {
            let doubt = if *proven { "" } else { " (not proven safe)" };
            lines.push(format!("  Cannot {what}{doubt}: {}", conflict.reason));
            for site in std::iter::once(&conflict.first).chain(&conflict.second) {
                let verb = match (conflict.variable.is_empty(), site.writes) {
                    (true, _) => "has",
                    (false, true) => "writes",
                    (false, false) => "reads",
                };
                lines.push(format!("    line {} {verb} {}", site.line, site.text));
            }
        }
        lines.extend(self.sites.iter().map(|site| format!("\n{}", site.text().trim_end())));
        if let Some(folder) = emitted_to {
            lines.push(format!(
                "\nWrote {} under {}",
                variants(self.variants.len() as u64),
                folder.display()
            ));
        } else if !self.variants.is_empty() {
            lines.push("\nVariants".to_owned());
            let width = self.variants.iter().map(|variant| variant.id.len()).max().unwrap_or(0);
            for ListedVariant { id, schedule, .. } in &self.variants {
                let variant =
                    acctune_results::Variant { schedule: schedule.clone(), ..Default::default() };
                lines.push(format!("  {id:width$}  {}", variant.describe_schedule()));
            }
        } else if self.space_size > 0 {
            lines.push("\n`--sample N` lists variants, and `--emit DIR` writes them.".to_owned());
        }
        sanitize_lines(&(lines.join("\n") + "\n"))
    }
}
