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

/// Below this, the few microseconds that the two tools draw their lines apart would count.
const SHORTEST_NS: f64 = 100_000.0;

/// Both tools replay a kernel once for each pass. Past this, a case's reference is used in its place.
const LONGEST_NS: u64 = 200_000_000;

/// Reads of less are whatever L2 happened not to hold, so differences are taken as a share of this.
const FEWEST_BYTES: f64 = 1e6;

/// The values of each launch, by kernel and metric.
type Launches = BTreeMap<(String, String), Vec<f64>>;

pub fn run(bench: &mut Bench) -> anyhow::Result<()> {
    bench.each_case(check);
    Ok(())
}

fn check(bench: &mut Bench, case: Case) -> anyhow::Result<()> {
    let mut name = case.name.to_owned();
    let mut project = bench.project(&name, case.program)?;
    bench.build(&project)?;
    let timed = bench.profile(&project, "--no-counters", "")?.report;
    if timed.kernels.iter().any(|kernel| kernel.baseline.time_ns > Some(LONGEST_NS)) {
        name += " ref.";
        project = bench.project(case.name, case.reference)?;
        bench.build(&project)?;
    }
    let ours = bench.profile(&project, "", "")?;
    bench.keep(&format!("{}.json", case.name), &ours.finished.stdout)?;

    let flags = "--clock-control none --cache-control none --csv --print-units base \
                 --print-kernel-base mangled --launch-count 5 --log-file ncu.csv --metrics";
    let metrics = [TIME, REGISTERS, THEORETICAL, ACHIEVED, DRAM_READ, SECTORS].join(",");
    let ncu = bench.command(&project, "ncu").args(flags.split_whitespace());
    let ran = bench.run(&ncu.args([&metrics, "./app"]));
    let text = fs::read_to_string(project.folder.join("ncu.csv")).unwrap_or_default();
    bench.keep(&format!("{}.csv", case.name), text.as_bytes())?;
    ran.with_context(|| {
        text.lines().filter(|line| line.starts_with("==ERROR")).collect::<String>()
    })?;
    let theirs = read_csv(&text)?;

    ensure!(!ours.report.kernels.is_empty(), "acctune saw no kernel");
    for kernel in &ours.report.kernels {
        compare(bench, &format!("{name} {}", kernel.id), kernel, &theirs);
    }
    Ok(())
}

fn compare(bench: &mut Bench, name: &str, kernel: &Kernel, launches: &Launches) {
    let ncu = |metric: &str| {
        let of = |symbol: &String| launches.get(&(symbol.clone(), metric.to_owned())).cloned();
        median(kernel.symbols.iter().find_map(of).unwrap_or_default())
    };
    let ours = &kernel.baseline;
    let counters = ours.counters.clone().unwrap_or_default();
    let percent = |share: Option<f64>| share.map(|share| share * 100.0);
    let rows = [
        ("time", ours.time_ns.map(|ns| ns as f64), TIME, 5.0),
        ("registers", ours.registers.map(f64::from), REGISTERS, 0.0),
        ("occupancy", percent(ours.occupancy), THEORETICAL, 0.5),
        ("achieved", percent(counters.achieved_occupancy), ACHIEVED, 10.0),
        ("DRAM read", counters.dram_read_bytes, DRAM_READ, 10.0),
        ("sectors", counters.load_sectors_per_request, SECTORS, 10.0),
    ];
    for (what, ours, metric, most) in rows {
        let (ours, theirs) = (ours.unwrap_or(f64::NAN), ncu(metric));
        let scale = if metric == DRAM_READ { theirs.max(FEWEST_BYTES) } else { theirs };
        let apart = 100.0 * (ours - theirs).abs() / scale;
        let (subject, detail) =
            (format!("{name} {what}, % apart"), format!("{ours:.1} and {theirs:.1}"));
        if metric == TIME && theirs < SHORTEST_NS {
            bench.score.figure(&subject, apart, &detail);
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
