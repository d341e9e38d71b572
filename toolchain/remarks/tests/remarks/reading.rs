use acctune_remarks::{Format, Kind, Log, RemarkedKernel, RemarkedRegion, Timing, compare};
use proptest::prelude::*;

use crate::{GCC, NVHPC, PGI_OLD, PGI_PASTED};

fn outline(log: &Log) -> Vec<String> {
    let kernels = log.kernels.iter().map(|kernel| {
        let loops: Vec<_> =
            kernel.loops.iter().map(|l| format!("{} {}", l.line, l.schedule)).collect();
        format!("{} {}: {}", kernel.file.as_deref().unwrap_or("?"), kernel.id, loops.join("; "))
    });
    kernels.collect()
}

fn variables(kernel: &RemarkedKernel, kind: Kind) -> Vec<&str> {
    let remarks = kernel.remarks.iter().filter(|remark| remark.kind == kind);
    remarks.flat_map(|remark| &remark.variables).map(String::as_str).collect()
}

#[test]
fn pgi_11_gives_schedules_resources_and_times() {
    let log = Log::parse(PGI_OLD);
    assert_eq!(
        outline(&log),
        ["/home/model/turbulence.f90 l_977: 977 parallel, vector(96); 985 seq"]
    );
    let kernel = &log.kernels[0];
    assert_eq!(variables(kernel, Kind::InRegisters), ["land", "roughness"]);
    assert_eq!(variables(kernel, Kind::InSharedMemory), ["slope"]);
    assert_eq!(variables(kernel, Kind::Dependence), ["below"]);
    let fermi = &kernel.resources[1];
    assert_eq!(
        (fermi.registers, fermi.shared_bytes, fermi.occupancy),
        (Some(63), Some(44), Some(0.25))
    );
    assert_eq!(kernel.timing.as_ref().unwrap().total_ns, Some(18_000_000));
}

#[test]
fn the_hpc_sdks_remarks_ptxas_lines_and_times_meet_in_one_kernel() {
    let log = Log::parse(NVHPC);
    assert_eq!(log.formats, [Format::Minfo, Format::Timing, Format::Ptxas].into());
    assert_eq!(
        outline(&log),
        [
            "solve.cpp l_21: 22 gang; 24 vector(128)",
            "solve.cpp l_33: 31 gang, vector(128) collapse(2); 32 seq; 33 collapsed",
            "fill.h l_12: 13 seq",
        ]
    );
    let kernel = &log.kernels[0];
    assert_eq!(variables(kernel, Kind::Reduction), ["change", "sum"]);
    assert_eq!(variables(kernel, Kind::InSharedMemory), ["row", "edge"]);
    assert_eq!(variables(&log.kernels[1], Kind::Dependence), ["a", "b"]);
    let [used] = &kernel.resources[..] else { panic!("{:?}", kernel.resources) };
    assert_eq!(
        (used.registers, used.spill_bytes, used.local_bytes),
        (Some(40), Some(16), Some(48))
    );
    let timing = Timing {
        launches: 1000,
        grid: "4094".into(),
        block: "128".into(),
        total_ns: Some(1_200_000_000),
        reduction_ns: Some(9_000_000),
        elapsed_ns: Some(1_230_000_000),
    };
    assert_eq!(kernel.timing, Some(timing));
    let outside: Vec<_> = log.remarks.iter().map(|remark| (remark.line, remark.kind)).collect();
    assert_eq!(outside, [(8, Kind::Routine), (19, Kind::Data), (50, Kind::Data), (19, Kind::Data)]);
}

#[test]
fn gccs_loops_group_by_their_gangs_unless_the_source_tells_better() {
    let log = Log::parse(GCC);
    assert_eq!(
        outline(&log),
        ["blur.c l_4: 4 gang, worker; 6 vector", "blur.c l_12: 12 gang, vector; 17 seq"]
    );
    assert_eq!(log.kernels[1].remarks[0].text, "using 'vector_length (32)', ignoring 100");

    let log = Log::parse_with(GCC, &mut |_, line| {
        let line = [17, 12, 3].into_iter().find(|&start| start <= line)?;
        Some(RemarkedRegion { function: "blur".into(), line })
    });
    let ids: Vec<_> = log.kernels.iter().map(|kernel| kernel.id.as_str()).collect();
    assert_eq!(ids, ["l_3", "l_12", "l_17"]);
}

#[test]
fn other_text_is_no_log() {
    assert_eq!(
        Log::parse("results:\n  1, 0.5\n  2, 0.7\na.c:1:2: warning: unused\n"),
        Log::default()
    );
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_shuffled_and_cut_log_is_read_and_equals_itself(
        picks in prop::collection::vec((any::<prop::sample::Index>(), 0..12_usize, 0..200_usize), 0..50)
    ) {
        let lines: Vec<_> = [PGI_OLD, PGI_PASTED, NVHPC, GCC].iter().flat_map(|log| log.lines()).collect();
        let text: String = picks
            .iter()
            .flat_map(|(line, skip, keep)| line.get(&lines).chars().skip(*skip / 2).take(*keep).chain(['\n']))
            .collect();
        let log = Log::parse(&text);
        prop_assert!(log.kernels.is_empty() || !log.formats.is_empty());
        prop_assert_eq!(compare(&log, &log), []);
    }
}
