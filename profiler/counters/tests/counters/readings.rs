use acctune_counters::{METRICS, Reading, Values};

/// Gives each metric the value of the first pattern that its name contains.
fn launch(values: &[(&str, f64)]) -> Values {
    let value = |metric: &str| values.iter().find(|(part, _)| metric.contains(part)).map(|v| v.1);
    METRICS.iter().filter_map(|&metric| Some((metric, value(metric)?))).collect()
}

#[test]
fn launches_combine_by_their_weight() {
    let of = |occupancy, cycles, sectors, requests| {
        launch(&[
            ("warps_active", occupancy),
            ("cycles_active", cycles),
            ("sectors_pipe_lsu_mem_global_op_ld", sectors),
            ("requests_pipe_lsu_mem_global_op_ld", requests),
            ("global_op_st", 0.0),
            ("op_f", 10.0),
            ("smsp__inst_executed", cycles),
            ("barrier", occupancy),
        ])
    };
    let reading = Reading::of_launches(&[of(80.0, 300.0, 96.0, 3.0), of(40.0, 100.0, 4.0, 1.0)]);
    let expected = Reading {
        achieved_occupancy: Some(0.7),
        load_sectors_per_request: Some(25.0),
        flops_f32: Some(80.0),
        stalls: [("barrier".to_owned(), 70.0)].into(),
        ..Reading::default()
    };
    assert_eq!(reading, expected);
}

#[test]
fn what_was_not_counted_is_not_zero() {
    assert_eq!(Reading::of_launches(&[]), Reading::default());
    assert_eq!(Reading::new(&launch(&[("", f64::NAN)])), Reading::default());
}
