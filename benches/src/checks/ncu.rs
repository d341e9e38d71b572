//! Profiles each case with acctune and with Nsight Compute, and compares the two.

use std::collections::BTreeMap;
use std::fs;

use acctune_results::Kernel;
use anyhow::{Context, ensure};

use crate::bench::Bench;
use crate::cases::Case;
use crate::score::Target::AtMost;
use crate::score::median;

const TIME: &str = "gpu__time_duration.sum";
const REGISTERS: &str = "launch__registers_per_thread";
const THEORETICAL: &str = "sm__maximum_warps_per_active_cycle_pct";
const ACHIEVED: &str = "sm__warps_active.avg.pct_of_peak_sustained_active";
const DRAM_READ: &str = "dram__bytes_read.sum";
const SECTORS: &str = "l1tex__average_t_sectors_per_request_pipe_lsu_mem_global_op_ld.ratio";

/// Below this, the four microseconds by which the two tools draw their lines apart would count.
const SHORTEST_NS: f64 = 200_000.0;

/// A kernel that reads next to nothing shows up to this much, and another amount on each run of
/// either tool. So below ten times this, differences are taken as a share of that.
const NOISE_BYTES: f64 = 250e3;

/// How the two tools are run, and what is compared then.
struct Mode {
    name: &'static str,
    ours: &'static str,
    theirs: &'static str,
    metrics: &'static [&'static str],
}

/// The first mode's metrics fit one pass, so that ncu does not save and restore memory either.
const MODES: [Mode; 2] = [
    Mode {
        name: "warm",
        ours: "",
        theirs: "none",
        metrics: &[TIME, REGISTERS, THEORETICAL, ACHIEVED, DRAM_READ],
    },
    Mode { name: "cold", ours: "--cold-caches", theirs: "all", metrics: &[DRAM_READ, SECTORS] },
];

/// The values of each launch, by kernel and metric.
type Launches = BTreeMap<(String, String), Vec<f64>>;

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    bench.each_case(check);
    Ok(())
}

fn check(bench: &mut Bench, case: Case) -> anyhow::Result<()> {
    let project = bench.project(case.name, case.program)?;
    bench.build(&project)?;
    for mode in &MODES {
        let name = format!("{}-{}", case.name, mode.name);
        let ours = bench.profile(&project, mode.ours, "")?;
        bench.keep(&format!("{name}.json"), &ours.finished.stdout)?;

        let flags = "--clock-control none --csv --print-units base --print-kernel-base mangled \
                     --launch-count 5 --log-file ncu.csv --cache-control";
        let ncu = bench.command(&project, "ncu").args(flags.split_whitespace());
        let ran =
            bench.run(&ncu.args([mode.theirs, "--metrics", &mode.metrics.join(","), "./app"]));
        let text = fs::read_to_string(project.folder.join("ncu.csv")).unwrap_or_default();
        bench.keep(&format!("{name}.csv"), text.as_bytes())?;
        ran.with_context(|| {
            text.lines().filter(|line| line.starts_with("==ERROR")).collect::<String>()
        })?;
        let theirs = read_csv(&text)?;

        ensure!(!ours.report.kernels.is_empty(), "acctune saw no kernel");
        for kernel in &ours.report.kernels {
            compare(bench, &format!("{} {}", case.name, kernel.id), mode, kernel, &theirs);
        }
    }
    Ok(())
}

fn compare(bench: &mut Bench, name: &str, mode: &Mode, kernel: &Kernel, launches: &Launches) {
    let ours = &kernel.baseline;
    let counters = ours.counters.clone().unwrap_or_default();
    let percent = |share: Option<f64>| share.map(|share| share * 100.0);
    let rows = [
        ("time", ours.time_ns.map(|ns| ns as f64), TIME, 5.0),
        ("registers", ours.registers.map(f64::from), REGISTERS, 0.0),
        ("occupancy", percent(ours.occupancy), THEORETICAL, 0.5),
        ("achieved", percent(counters.achieved_occupancy), ACHIEVED, 10.0),
        (&format!("{} DRAM read", mode.name), counters.dram_read_bytes, DRAM_READ, 10.0),
        ("sectors", counters.load_sectors_per_request, SECTORS, 10.0),
    ];
    for (what, ours, metric, most) in rows.into_iter().filter(|row| mode.metrics.contains(&row.2)) {
        let of = |symbol: &String| launches.get(&(symbol.clone(), metric.to_owned())).cloned();
        let each = kernel.symbols.iter().find_map(of).unwrap_or_default();
        let (ours, theirs) = (ours.unwrap_or(f64::NAN), median(each.clone()));
        let scale = if metric == DRAM_READ { theirs.max(10.0 * NOISE_BYTES) } else { theirs };
        let apart = 100.0 * (ours - theirs).abs() / scale;
        let (subject, detail) =
            (format!("{name} {what}, % apart"), format!("{ours:.1} and {theirs:.1}"));
        if metric == TIME && theirs < SHORTEST_NS {
            bench.score.figure(&subject, apart, &detail);
        } else if metric == DRAM_READ && mode.ours.is_empty() {
            // Where the data about fits L2, ncu's own launches are further apart than the target.
            bench.score.figure(&subject, apart, &format!("{ours:.0} and {each:.0?}"));
        } else {
            bench.score.target(&subject, apart, AtMost(most), &detail);
        }
    }
}

fn read_csv(text: &str) -> anyhow::Result<Launches> {
    let table: Vec<_> = text.lines().filter(|line| line.starts_with('"')).collect();
    let table = table.join("\n");
    let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(table.as_bytes());
    let headers = reader.headers()?.clone();
    let column = |name: &str| {
        let found = headers.iter().position(|header| header == name);
        found.with_context(|| format!("ncu's table has no column {name}"))
    };
    let columns = [column("Kernel Name")?, column("Metric Name")?, column("Metric Value")?];
    let mut launches = Launches::new();
    for row in reader.records() {
        let row = row?;
        let [kernel, metric, value] = columns.map(|at| row.get(at).unwrap_or_default());
        if let Ok(value) = value.replace(',', "").parse() {
            launches.entry((kernel.to_owned(), metric.to_owned())).or_default().push(value);
        }
    }
    Ok(launches)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ncus_table_is_read_past_its_messages_and_thousands() {
        let text = r#"==PROF== Connected to process 7 (app)
"ID","Kernel Name","Block Size","Metric Name","Metric Unit","Metric Value"
"0","f$_omp_fn$0","(32, 1, 1)","gpu__time_duration.sum","ns","1,234,560"
"0","f$_omp_fn$0","(32, 1, 1)","dram__bytes_read.sum","byte","n/a"
"1","f$_omp_fn$0","(32, 1, 1)","gpu__time_duration.sum","ns","900"
"#;
        let key = ("f$_omp_fn$0".to_owned(), TIME.to_owned());
        assert_eq!(read_csv(text).unwrap(), [(key, vec![1_234_560.0, 900.0])].into());
        assert!(read_csv("==ERROR== ERR_NVGPUCTRPERM\n").is_err());
    }
}
