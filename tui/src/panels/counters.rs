//! The selected variant's launches and hardware counters, beside the baseline's.

use std::collections::BTreeSet;

use acctune_results::{
    Counters, Device, Launch, Variant, ceiling, format_bytes, format_count, format_percent,
    format_time,
};
use ratatui::layout::Rect;
use ratatui::text::Line;

use super::figures::figure;
use crate::analysis::Measure;
use crate::draw::{Column, Pen, Table, paint, theme};
use crate::state::Focus;

/// A change of less than this share is not coloured.
const NOTABLE: f64 = 0.05;

#[derive(Clone, Copy, PartialEq)]
enum Better {
    Less,
    More,
    Neither,
}

/// A name, and the baseline's and the variant's values.
type Row = (String, [Line<'static>; 2]);

struct Comparison<'a> {
    pair: [&'a Variant; 2],
    rows: Vec<Row>,
}

pub fn draw(pen: &mut Pen, area: Rect, focus: &Focus) {
    let inside = pen.panel(area, "Counters", theme::CHART_EDGE);
    let pair = [&focus.kernel.baseline, focus.variant()];
    let mut comparison = Comparison { pair, rows: Vec::new() };
    comparison.times(focus);
    comparison.resources();
    comparison.counters(&focus.app.report().run.device);
    comparison.launches();
    if pair[1].counters.is_none() {
        pen.remark(area, vec![paint("no hardware counters", theme::DIM)]);
    }

    let alone = focus.selected == focus.baseline;
    let rows = comparison.rows;
    let width = |side: usize| rows.iter().map(|row| row.1[side].width()).max().unwrap_or(0) as u16;
    let mut columns = vec![
        Column::text("", 10).stretching(),
        Column::number("baseline", width(0)),
        Column::number("selected", width(1).max(9)),
    ];
    columns.truncate(if alone { 2 } else { 3 });
    // No row is ever selected, so the table's gutter can lie in the panel's margin.
    let wider = Rect { x: inside.x.saturating_sub(2), width: inside.width + 2, ..inside };
    let table = Table::new(pen, wider, &columns);
    let skip = pen.scroller(area, table.body, rows.len(), focus.app.scroll);
    for (row, (name, [before, after])) in (0..table.body.height).zip(rows.into_iter().skip(skip)) {
        table.row(pen, row, vec![paint(name, theme::DIM).into(), before, after]);
    }
}

impl Comparison<'_> {
    fn times(&mut self, focus: &Focus) {
        let mut add = |name, read: fn(&Variant) -> Option<u64>| {
            let format = |time| Measure::Time.format(time);
            self.add(name, Better::Less, format, |variant| Some(read(variant)? as f64));
        };
        if focus.both_times {
            add("time in the program", Variant::program_ns);
            add("time in replay", Variant::replay_ns);
        } else {
            add(focus.time_name(), |variant| variant.time_ns);
        }
    }

    fn resources(&mut self) {
        let measures = [
            ("registers", Measure::Registers, Better::Less),
            ("occupancy", Measure::Occupancy, Better::More),
            ("local memory", Measure::LocalMemory, Better::Less),
        ];
        for (name, measure, better) in measures {
            self.add(name, better, |value| measure.format(value), |v| measure.objective()?.of(v));
        }
        let ulps = |variant: &Variant| variant.difference.map(|difference| difference.ulps);
        self.add("difference", Better::Neither, |ulps| format!("{ulps:.1} ulp"), ulps);
    }

    fn counters(&mut self, device: &Device) {
        type Counter = (&'static str, Better, fn(f64) -> String, fn(&Counters) -> Option<f64>);
        let bytes = |value: f64| format_bytes(value as u64);
        let decimal = |value: f64| format!("{value:.1}");
        let count = |value: f64| format_count(value as u64);
        let counters: [Counter; 9] = [
            ("achieved occupancy", Better::More, format_percent, |c| c.achieved_occupancy),
            ("threads per warp", Better::More, decimal, |c| c.active_threads_per_warp),
            ("sectors per load", Better::Less, decimal, |c| c.load_sectors_per_request),
            ("sectors per store", Better::Less, decimal, |c| c.store_sectors_per_request),
            ("DRAM read", Better::Less, bytes, |c| c.dram_read_bytes),
            ("DRAM written", Better::Less, bytes, |c| c.dram_write_bytes),
            ("L2 traffic", Better::Less, bytes, |c| c.l2_bytes),
            ("L2 hit rate", Better::More, format_percent, |c| c.l2_hit_rate),
            ("local sectors", Better::Less, count, |c| c.local_sectors),
        ];
        self.add("of peak bandwidth", Better::More, format_percent, |v| {
            ceiling(v, device).bandwidth
        });
        self.add("of peak flops", Better::More, format_percent, |v| ceiling(v, device).arithmetic);
        for (name, better, format, read) in counters {
            self.add(name, better, format, |variant| read(variant.counters.as_ref()?));
        }
        let measured = self.pair.into_iter().filter_map(|variant| variant.counters.as_ref());
        let reasons: BTreeSet<&String> = measured.flat_map(|c| c.stalls.keys()).collect();
        for reason in reasons {
            let name = format!("stall: {}", reason.replace('_', " "));
            let stalled = |v: &Variant| v.counters.as_ref()?.stalls.get(reason).copied();
            self.add(&name, Better::Neither, |value| format!("{value:.2}"), stalled);
        }
    }

    fn launches(&mut self) {
        type Fact = (&'static str, fn(&Launch) -> Option<String>);
        let facts: [Fact; 6] = [
            ("gangs", |launch| Some(format_count(launch.gangs))),
            ("workers × vector", |launch| {
                Some(format!("{}×{}", launch.workers, launch.vector_length))
            }),
            ("time", |launch| Some(format_time(launch.time_ns))),
            ("limited by", |launch| Some(launch.limited_by.describe().to_owned())),
            ("shared memory", |launch| Some(format_bytes(launch.shared_bytes.into()))),
            ("spills", |launch| Some(format_bytes(launch.spill_bytes?.into()))),
        ];
        let parts = self.pair.map(|variant| variant.launches.len()).into_iter().max().unwrap_or(0);
        for part in 0..parts {
            let prefix = if parts > 1 { format!("launch {}: ", part + 1) } else { String::new() };
            for (name, read) in facts.into_iter().filter(|fact| parts > 1 || fact.0 != "time") {
                let values = self.pair.map(|variant| variant.launches.get(part).and_then(read));
                if values.iter().any(Option::is_some) {
                    self.rows.push((format!("{prefix}{name}"), values.map(figure)));
                }
            }
        }
    }

    /// Adds a row, unless neither variant has the value.
    fn add(
        &mut self,
        name: &str,
        better: Better,
        format: impl Fn(f64) -> String,
        read: impl Fn(&Variant) -> Option<f64>,
    ) {
        let values = self.pair.map(read);
        let mut cells = values.map(|value| figure(value.map(&format)));
        match values {
            [None, None] => return,
            [Some(before), Some(after)]
                if better != Better::Neither && (after - before).abs() > NOTABLE * before.abs() =>
            {
                let gain = (after > before) == (better == Better::More);
                let colour = if gain { theme::GOOD } else { theme::BASELINE };
                cells[1] = paint(format(after), colour).into();
            }
            _ => {}
        }
        self.rows.push((name.to_owned(), cells));
    }
}
