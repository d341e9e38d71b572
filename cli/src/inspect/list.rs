//! `acctune list`.

use std::collections::BTreeMap;
use std::fmt::Write;

use acctune_loops::analysis::{Analysis, LoopFacts, LoopVerdict};
use acctune_loops::{Dialect, Level, assess};
use acctune_results::sanitize_lines;
use acctune_sites::Revision;
use acctune_source::{InactiveRegion, SourceFile};
use serde::Serialize;

use super::counted;
use super::inputs::{Inputs, complaints};
use crate::exit::Exit;
use crate::output::Output;
use crate::sites;

/// A file is parsed again for at most this many macros that leave regions out.
const MACROS_TRIED: usize = 8;
/// Sites need an analysis of the whole program, whose time grows faster than the program does.
const MOST_REGIONS_FOR_SITES: usize = 500;
/// More sites without a candidate would bury those that have one.
const MOST_REFUSED_NAMED: usize = 10;

#[derive(Serialize)]
struct Listing {
    schema_version: u32,
    kernels: Vec<Kernel>,
    sites: Vec<sites::Listed>,
    /// There are too many regions for all sites to be looked for.
    sites_left_out: bool,
}

#[derive(Serialize)]
struct Kernel {
    id: String,
    file: String,
    line: u32,
    end_line: u32,
    level: Level,
    construct: &'static str,
    function: Option<String>,
    /// It lies in live code.
    compiled: bool,
    held_back: Vec<String>,
    loops: Vec<Loop>,
}

#[derive(Serialize)]
struct Loop {
    index: Option<String>,
    line: u32,
    depth: usize,
    trip: Option<u64>,
    levels: Vec<&'static str>,
    independent: &'static str,
}

pub fn run(inputs: &Inputs, output: Output) -> anyhow::Result<Exit> {
    let mut listing = Listing {
        schema_version: 1,
        kernels: Vec::new(),
        sites: Vec::new(),
        sites_left_out: false,
    };
    let mut programs = Vec::<(Dialect, Vec<SourceFile>)>::new();
    let examine = |file: &SourceFile, dialect| (kernels(file, dialect), file.clone(), dialect);
    for (kernels, file, dialect) in inputs.each(examine)? {
        complaints(&file).iter().for_each(|complaint| eprintln!("{complaint}"));
        listing.kernels.extend(kernels);
        match programs.last_mut() {
            Some((own, files)) if *own == dialect => files.push(file),
            _ => programs.push((dialect, vec![file])),
        }
    }
    for (dialect, files) in programs {
        if files.iter().map(|file| file.regions.len()).sum::<usize>() > MOST_REGIONS_FOR_SITES {
            listing.sites_left_out = true;
        } else {
            listing.sites.extend(sites::find(&Revision::new(files, dialect)));
        }
    }
    output.emit(&listing, || sanitize_lines(&text(&listing)))?;
    Ok(Exit::Done)
}

fn kernels(file: &SourceFile, dialect: Dialect) -> Vec<Kernel> {
    let mut kernels: Vec<_> = (0..file.regions.len()).map(|at| live(file, at, dialect)).collect();
    let mut by_macro: BTreeMap<Option<&str>, Vec<&InactiveRegion>> = BTreeMap::new();
    for region in &file.inactive_regions {
        by_macro.entry(region.wanted_macro.as_deref()).or_default().push(region);
    }
    for (count, (name, regions)) in by_macro.into_iter().enumerate() {
        let other = name.filter(|_| count < MACROS_TRIED).map(|name| file.with_macro(name));
        kernels.extend(
            regions.into_iter().map(|region| inactive(file, region, other.as_ref(), dialect)),
        );
    }
    kernels.sort_by_key(|kernel| kernel.line);
    kernels
}

fn live(file: &SourceFile, at: usize, dialect: Dialect) -> Kernel {
    let (region, assessment) = (&file.regions[at], assess(file, at, dialect));
    Kernel {
        id: region.id(),
        file: file.path.display().to_string(),
        line: region.line,
        end_line: region.end_line,
        level: assessment.level,
        construct: region.construct.name(),
        function: region.function.as_ref().map(|function| function.name.clone()),
        compiled: true,
        held_back: assessment.held_back,
        loops: Analysis::of(file, at, dialect)
            .loops
            .iter()
            .map(|facts| describe(file, facts))
            .collect(),
    }
}

/// `other` is the file with the macro defined that the region's condition asks for.
fn inactive(
    file: &SourceFile,
    region: &InactiveRegion,
    other: Option<&SourceFile>,
    dialect: Dialect,
) -> Kernel {
    let condition = file.text(file.lines.span_of(region.condition_line));
    let cause = format!("`{}` on line {} leaves it out", condition.trim(), region.condition_line);
    let found = other.and_then(|other| {
        Some((other, other.regions.binary_search_by_key(&region.line, |r| r.line).ok()?))
    });
    if let Some(((other, at), name)) = found.zip(region.wanted_macro.as_ref()) {
        let mut kernel = Kernel { compiled: false, ..live(other, at, dialect) };
        kernel.held_back.insert(0, format!("{cause}; this is its level with -D{name}"));
        return kernel;
    }
    Kernel {
        id: format!("l_{}", region.line),
        file: file.path.display().to_string(),
        line: region.line,
        end_line: region.end_line,
        level: Level::Profile,
        construct: region.directive.kind.construct().map_or("", |construct| construct.name()),
        function: None,
        compiled: false,
        held_back: vec![format!("{cause}; set macros with -D")],
        loops: Vec::new(),
    }
}

fn describe(file: &SourceFile, facts: &LoopFacts) -> Loop {
    Loop {
        index: facts.index().map(str::to_owned),
        line: file.line_of(facts.stmt.span.start),
        depth: facts.depth,
        trip: facts.trip(),
        levels: facts.grains.iter().map(|grain| grain.name()).collect(),
        independent: match facts.verdict {
            LoopVerdict::Proven => "proven",
            LoopVerdict::Promised => "promised",
            LoopVerdict::Forbidden(_) => "no",
            LoopVerdict::Unknown(_) => "unknown",
        },
    }
}

fn text(Listing { kernels, sites, sites_left_out, .. }: &Listing) -> String {
    let mut text = String::new();
    for of_file in kernels.chunk_by(|a, b| a.file == b.file) {
        _ = writeln!(text, "{}", of_file[0].file);
        for Kernel { id, line, end_line, level, construct, function, held_back, loops, .. } in
            of_file
        {
            let function = function.as_ref().map(|name| format!(" in {name}")).unwrap_or_default();
            _ = writeln!(
                text,
                "  {id:<8} {level:<11}  {construct}{function}, lines {line}-{end_line}"
            );
            for each in loops {
                _ = writeln!(
                    text,
                    "           {:indent$}{}",
                    "",
                    loop_text(each),
                    indent = 2 * each.depth
                );
            }
            for reason in held_back {
                _ = writeln!(text, "           held back: {reason}");
            }
        }
        text.push('\n');
    }
    if !sites.is_empty() {
        text += "Sites, whose changes `acctune variants FILE --sites` shows\n";
        let (offered, refused): (Vec<_>, Vec<_>) =
            sites.iter().partition(|site| !site.candidates.is_empty());
        let named = refused.iter().filter(|_| refused.len() <= MOST_REFUSED_NAMED);
        offered.iter().chain(named).for_each(|site| _ = writeln!(text, "  {}", site.heading()));
        if refused.len() > MOST_REFUSED_NAMED {
            _ = writeln!(text, "  {} sites where every change is refused", refused.len());
        }
        text.push('\n');
    }
    if *sites_left_out {
        _ = writeln!(
            text,
            "Sites are not looked for among more than {MOST_REGIONS_FOR_SITES} regions; \
             list fewer files to see them\n"
        );
    }
    let levels = [Level::Restructure, Level::Remap, Level::Sizes, Level::Profile];
    let count = |level: Level| kernels.iter().filter(|kernel| kernel.level == level).count();
    let shares: Vec<_> =
        levels.into_iter().filter(|&l| count(l) > 0).map(|l| format!("{} {l}", count(l))).collect();
    if kernels.is_empty() {
        return "no OpenACC compute region found\n".into();
    }
    format!("{text}{}: {}\n", counted(kernels.len(), "kernel"), shares.join(", "))
}

fn loop_text(each: &Loop) -> String {
    let trip = each.trip.map(|trip| format!(" × {trip}")).unwrap_or_default();
    let levels = if each.levels.is_empty() { "seq".to_owned() } else { each.levels.join(" ") };
    let verdict = match each.independent {
        "proven" => "independent",
        "promised" => "independent by its directive",
        "no" => "not independent",
        _ => "not known to be independent",
    };
    format!(
        "{}{trip} (line {}): {levels}, {verdict}",
        each.index.as_deref().unwrap_or("while"),
        each.line
    )
}
