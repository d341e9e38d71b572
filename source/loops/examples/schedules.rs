//! Prints the plan of each region in some files, or writes its variants out for a compiler.
//!
//! `schedules [--text N] [--emit DIR N] [--summary] PATH…`: `--text` prints the first `N` variants of
//! each structure, `--emit` writes `N` rewritten copies of each file, and `--summary` prints
//! only what holds regions below `remap`, how many reach each level, and how long that took.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::time::Instant;

use acctune_loops::{Dialect, Gangs, Level, PartSchedule, Plan, Schedule, Sizes, assess, plan};
use acctune_source::{ParseOptions, SourceFile, SourceTree, apply_edits, load};

/// Each placement of each structure once, taking the parts' placements in step.
fn schedules(plan: &Plan) -> Vec<Vec<Schedule>> {
    let sizes = Sizes { gangs: Gangs::PerTrip(1), workers: Some(4), vector: Some(64) };
    let of_structure = |(structure, found): (usize, &acctune_loops::Structure)| {
        let counts: Vec<_> = found.parts.iter().map(|part| part.placements.len()).collect();
        let nth = |n: usize| {
            counts.iter().map(|count| PartSchedule { placement: n % count, sizes }).collect()
        };
        (0..counts.iter().copied().max().unwrap_or(0))
            .map(|n| Schedule { structure, parts: nth(n) })
            .collect()
    };
    plan.structures.iter().enumerate().map(of_structure).collect()
}

fn describe(file: &SourceFile, plan: &Plan, texts: usize) {
    plan.held_back.iter().for_each(|reason| println!("  held back: {reason}"));
    plan.refusals.iter().for_each(|refusal| println!("  {refusal}"));
    for (structure, schedules) in plan.structures.iter().zip(schedules(plan)) {
        println!("  {}", structure.name);
        for part in &structure.parts {
            let names: Vec<_> =
                part.placements.iter().map(|placement| placement.name.as_str()).collect();
            println!("    {}", names.join(" | "));
        }
        for schedule in schedules.iter().take(texts) {
            println!("{}", String::from_utf8_lossy(&plan.rewritten(file, schedule).text));
        }
    }
}

/// Writes `count` copies of the file, in each of which every region has another of its variants.
fn emit(file: &SourceFile, folder: &Path, count: usize) -> Result<(), Box<dyn Error>> {
    let plans: Vec<_> = (0..file.regions.len()).map(|n| plan(file, n, Dialect::Gcc)).collect();
    for copy in 0..count {
        let variant = |(n, plan): (usize, &Plan)| {
            let all = schedules(plan).concat();
            let schedule = all.get((copy * all.len() / count + n * copy) % all.len().max(1))?;
            Some(plan.rewritten(file, schedule).edits(&file.regions[n]))
        };
        let edits: Vec<_> = plans.iter().enumerate().filter_map(variant).flatten().collect();
        let path =
            folder.join(copy.to_string()).join(file.path.strip_prefix("/").unwrap_or(&file.path));
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        std::fs::write(path, apply_edits(&file.bytes, &edits)?)?;
    }
    Ok(())
}

fn summarise(files: &[SourceFile]) {
    let regions = || files.iter().flat_map(|file| (0..file.regions.len()).map(move |n| (file, n)));
    let start = Instant::now();
    let levels: Vec<_> = regions().map(|(file, n)| assess(file, n, Dialect::Gcc).level).collect();
    println!("assessed {} regions in {:.2?}", levels.len(), start.elapsed());
    let (mut counts, mut variants, start) = (BTreeMap::new(), 0, Instant::now());
    for ((file, n), level) in regions().zip(levels) {
        let plan = plan(file, n, Dialect::Gcc);
        if plan.level != level {
            println!(
                "{}:{}: assessed {level}, planned {}",
                file.path.display(),
                file.regions[n].line,
                plan.level
            );
        }
        variants += schedules(&plan)
            .concat()
            .iter()
            .filter(|s| !plan.rewritten(file, s).text.is_empty())
            .count();
        if plan.level < Level::Remap
            && !plan.held_back.iter().any(|reason| reason.starts_with("it holds no loop"))
        {
            println!(
                "{}:{}: {level}: {}",
                file.path.display(),
                file.regions[n].line,
                plan.held_back.join("; ")
            );
        }
        let mut loops = false;
        file.regions[n].walk(&mut |stmt| loops |= stmt.as_loop().is_some());
        *counts.entry((if loops { "with a loop" } else { "without" }, level)).or_insert(0) += 1;
    }
    println!("planned them and wrote {variants} variants in {:.2?}", start.elapsed());
    counts.iter().for_each(|((kind, level), count)| println!("{count:6} {level} {kind}"));
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut paths, mut texts, mut output, mut summary) = (Vec::new(), 0, None, false);
    let mut arguments = std::env::args().skip(1);
    while let Some(argument) = arguments.next() {
        let mut value = || arguments.next().ok_or(format!("{argument} needs a value"));
        match argument.as_str() {
            "--text" => texts = value()?.parse()?,
            "--emit" => output = Some((PathBuf::from(value()?), value()?.parse::<usize>()?.max(1))),
            "--summary" => summary = true,
            _ => paths.push(PathBuf::from(argument)),
        }
    }
    let found = |path: PathBuf| {
        let tree = path
            .is_dir()
            .then(|| SourceTree::scan(std::slice::from_ref(&path), &ParseOptions::default()));
        tree.map_or(vec![path], |tree| tree.sources().to_vec())
    };
    let paths: Vec<_> = paths.into_iter().flat_map(found).collect();
    let files = load(Path::new("."), &paths, &ParseOptions::default())?;
    if summary {
        summarise(&files);
        return Ok(());
    }
    for file in files.iter().filter(|file| !file.regions.is_empty()) {
        if let Some((folder, count)) = &output {
            emit(file, folder, *count)?;
            continue;
        }
        for (n, region) in file.regions.iter().enumerate() {
            let plan = plan(file, n, Dialect::Gcc);
            println!("{}:{}: {}", file.path.display(), region.line, plan.level);
            describe(file, &plan, texts);
        }
    }
    Ok(())
}
