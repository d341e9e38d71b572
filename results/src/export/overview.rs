//! The pictures of a whole program that the HTML page opens with.

use super::axis::Axis;
use super::markup::escape;
use super::plot::Plot;
use crate::model::{Kernel, Report, Variant, Verdict, Worth};
use crate::{Causes, format_count, format_percent, format_speedup, format_time};

/// As many as the page has colours for.
const MOST_PORTIONS: usize = 6;
const MOST_ON_ROOFLINE: usize = 12;

/// One bar for the program as written, and one to the same scale for the patched program.
pub(super) fn time_bars(report: &Report) -> String {
    let patched = report.has_patch() && report.yardstick().is_some();
    let mut parts: Vec<(String, String, [u64; 2])> = Vec::new();
    for (rank, portion) in report.portions(MOST_PORTIONS - 1).into_iter().enumerate() {
        let class = if portion.kernels.is_empty() { "gap".into() } else { format!("k{rank}") };
        parts.push((portion.name, class, [portion.before_ns, portion.after_ns]));
    }
    // Without a patch to compare with, the time between kernels can be split by its causes.
    let breakdown = report.program.as_ref().and_then(|program| program.breakdown.as_ref());
    let causes =
        breakdown.map(|it| it.span()).filter(|it| !patched && it.total_ns() > it.kernel_ns);
    if let Some((causes, (.., [between, _]))) =
        causes.and_then(|it| Some((it, parts.pop_if(|part| part.1 == "gap")?)))
    {
        let scale = between as f64 / (causes.total_ns() - causes.kernel_ns) as f64;
        let named = Causes::NAMES.into_iter().zip(causes.times_ns()).skip(1);
        parts.extend(named.filter(|(_, time)| *time > 0).map(|(name, time)| {
            (name.to_owned(), format!("gap {name}"), [(time as f64 * scale) as u64; 2])
        }));
    }
    let total = |side: usize| parts.iter().map(|part| part.2[side] as f64).sum::<f64>();
    let (longest, sides) = (total(0).max(total(1)), if patched { 2 } else { 1 });
    if longest == 0.0 {
        return String::new();
    }
    let cell = |side: usize, time: u64| {
        format!("{} ({})", format_time(time), format_percent(time as f64 / total(side).max(1.0)))
    };
    let mut text = String::from("<figure class=\"time\">\n");
    let mut bars = vec![(0, "As written", longest)];
    bars.extend(patched.then_some((1, "With the patch", longest)));
    // After a large gain, the second bar is too short to read.
    bars.extend(
        (patched && total(1) < longest / 5.0).then(|| (1, "With the patch, enlarged", total(1))),
    );
    for (side, name, longest) in bars {
        let pieces = parts.iter().filter(|part| part.2[side] > 0).map(|(name, class, times)| {
            let (title, width) = (
                escape(&format!("{name}: {}", cell(side, times[side]))),
                times[side] as f64 / longest * 100.0,
            );
            format!("<span class=\"{class}\" style=\"width:{width:.2}%\" title=\"{title}\"></span>")
        });
        let time = format_time(total(side) as u64);
        text += &format!(
            "<div>{name}: <b>{time}</b></div><div class=\"stack\">{}</div>\n",
            pieces.collect::<String>()
        );
    }
    text += "<figcaption>";
    for (name, class, times) in &parts {
        let cells: Vec<_> = (0..sides).map(|side| cell(side, times[side])).collect();
        text += &format!(
            "<div><i class=\"{class}\"></i>{}: {}</div>\n",
            escape(name),
            cells.join(" → ")
        );
    }
    text + "</figcaption></figure>\n"
}

/// The hottest kernels under the device's measured ceilings. Empty without counters.
pub(super) fn roofline(report: &Report) -> Option<String> {
    let device = &report.run.device;
    let bandwidth = device.peak_bytes_per_second.filter(|&peak| peak > 0.0)?;
    let peaks = [("double", device.peak_flops_f64), ("single", device.peak_flops_f32)];
    let peaks: Vec<_> = peaks
        .into_iter()
        .filter_map(|(name, peak)| Some((name, peak.filter(|&it| it > 0.0)?)))
        .collect();
    let highest = peaks.iter().map(|peak| peak.1).reduce(f64::max)?;
    // A kernel whose data stays in the cache has no limit to its intensity.
    let furthest = 100.0 * highest / bandwidth;
    let place = |variant: &Variant| {
        let counters = variant.counters.as_ref()?;
        let flops = counters.flops_f32.unwrap_or(0.0) + counters.flops_f64.unwrap_or(0.0);
        let bytes = counters.dram_read_bytes? + counters.dram_write_bytes.unwrap_or(0.0);
        let time = variant.time_ns.filter(|&time| time > 0 && flops > 0.0)?;
        Some(((flops / bytes).min(furthest), flops / (time as f64 * 1e-9)))
    };
    let placed = |kernel: &'_ Kernel| {
        let after = place(&kernel.best).filter(|_| kernel.verdict == Verdict::Faster);
        Some((kernel.name(), kernel.id.clone(), place(&kernel.baseline)?, after))
    };
    let kernels: Vec<_> = report.kernels.iter().filter_map(placed).take(MOST_ON_ROOFLINE).collect();
    let points = || kernels.iter().flat_map(|kernel| [Some(kernel.2), kernel.3]).flatten();
    points().next()?;
    let ridge = highest / bandwidth;
    let x = Axis::logarithmic(
        "operations for each byte of DRAM traffic",
        points().map(|it| it.0).chain([ridge / 30.0, ridge * 4.0]),
        significant,
    );
    let rates = points().map(|it| it.1).chain([highest * 1.5, x.low * bandwidth]);
    let y = Axis::logarithmic("FLOP/s", rates, rate);
    let ends = (x.low, x.high);
    let mut plot = Plot::new(x, y);
    for (name, peak) in peaks {
        plot.line(
            "roof",
            &[(ends.0, ends.0 * bandwidth), (peak / bandwidth, peak), (ends.1, peak)],
        );
        plot.label("y", (ends.1, peak), if name == "single" { -4.0 } else { 12.0 }, name);
    }
    for (rank, (name, id, before, after)) in kernels.iter().enumerate() {
        let title = |state: &str, at: (f64, f64)| format!("{name}, {state}: {}FLOP/s", rate(at.1));
        plot.line("move", &[*before, after.unwrap_or(*before)]);
        plot.mark("baseline", *before, &title("as written", *before));
        after.iter().for_each(|&at| plot.mark("best", at, &title("tuned", at)));
        if rank < 3 {
            plot.label("", *before, 16.0, id);
        }
    }
    Some(plot.figure("Roofline in FLOP/s, <span class=\"baseline\">●</span> as written and <span class=\"best\">●</span> tuned"))
}

/// The gain of the best patch of each size, which takes the changes that save most for each line.
pub(super) fn size_against_gain(report: &Report) -> Option<String> {
    let (changes, (name, before, _)) = (report.changes(), report.yardstick()?);
    changes.get(1)?;
    let yields = |change: &Worth| change.saves_ns as f64 / f64::from(change.lines.max(1));
    let mut order: Vec<usize> = (0..changes.len()).collect();
    order.sort_by(|&a, &b| yields(&changes[b]).total_cmp(&yields(&changes[a])));
    let (mut picked, mut points) = (
        vec![false; changes.len()],
        vec![(0.0, before as f64, String::from("as written"), "baseline")],
    );
    for index in order {
        if picked[index] {
            continue;
        }
        report.pick(&changes, &mut picked, index, true);
        let lines: f64 = changes
            .iter()
            .zip(&picked)
            .filter(|(_, picked)| **picked)
            .map(|(it, _)| f64::from(it.lines))
            .sum();
        let time = report.estimate_ns(&changes, &picked)?;
        let title = format!(
            "with {}: {lines} lines, about {}",
            report.name_change(&changes[index]),
            format_speedup(before, time)
        );
        points.push((
            lines,
            time as f64,
            title,
            if changes[index].kept { "best" } else { "front" },
        ));
    }
    let x = Axis::linear("lines changed", points.iter().map(|it| it.0).chain([5.0]), |lines| {
        format_count(lines.round() as u64)
    });
    let mut plot = Plot::new(x, Axis::time(name, points.iter().map(|it| it.1)));
    plot.line("step", &points.iter().map(|it| (it.0, it.1)).collect::<Vec<_>>());
    points.iter().for_each(|(x, y, title, class)| plot.mark(class, (*x, *y), title));
    Some(plot.figure(&format!("Estimated {name} by size, <span class=\"best\">●</span> kept and <span class=\"front\">●</span> left out")))
}

fn significant(value: f64) -> String {
    let decimals = (-value.log10()).ceil().clamp(0.0, 9.0) as usize;
    format!("{value:.decimals$}")
}

fn rate(flops: f64) -> String {
    let power = (flops.log10() / 3.0 + 1e-9).floor().clamp(0.0, 5.0);
    format!("{:.0} {}", flops / 1000f64.powf(power), ["", "k", "M", "G", "T", "P"][power as usize])
}
