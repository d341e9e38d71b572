//! A kernel's plots, as SVG that needs no script.

use std::collections::HashSet;

use super::html::escape;
use crate::model::{Kernel, Objective, Variant};
use crate::words::format_decimal;
use crate::{format_count, format_percent, format_time};

const WIDTH: f64 = 440.0;
const HEIGHT: f64 = 250.0;
const LEFT: f64 = 62.0;
const RIGHT: f64 = WIDTH - 26.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = HEIGHT - 40.0;

/// Dots nearer than this many pixels are drawn once, which bounds the size of the page.
const GRAIN: f64 = 2.0;

const HISTOGRAM_BARS: usize = 40;

/// The figures that the kernel has data for, as HTML.
pub(super) fn figures(kernel: &Kernel, host: bool) -> String {
    let time = if host { "host time" } else { "time" };
    let figures = [
        scatter(kernel, Objective::Registers, time),
        scatter(kernel, Objective::Occupancy, time),
        progress(kernel, time),
        entries(kernel, time),
    ];
    figures.into_iter().flatten().collect()
}

struct Axis {
    title: String,
    low: f64,
    high: f64,
    logarithmic: bool,
    format: fn(f64) -> String,
}

impl Axis {
    fn linear(title: &str, values: impl Iterator<Item = f64>, format: fn(f64) -> String) -> Self {
        let (low, high) = extent(values);
        // A narrower range would need more than three digits in its labels.
        let margin = ((high - low) * 0.06).max(high * 0.025).max(f64::EPSILON);
        let (low, high) = ((low - margin).max(0.0), high + margin);
        Self { title: title.to_owned(), low, high, logarithmic: false, format }
    }

    /// Logarithmic where the times span a factor of ten.
    fn time(title: &str, values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = extent(values);
        let axis = Self::linear(title, [low, high].into_iter(), |time| format_time(time as u64));
        match low > 0.0 && high >= low * 10.0 {
            true => Self { low: low / 1.3, high: high * 1.3, logarithmic: true, ..axis },
            false => axis,
        }
    }

    /// From 0 to 1.
    fn share(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.logarithmic { value.ln() } else { value };
        (scale(value) - scale(self.low)) / (scale(self.high) - scale(self.low))
    }

    /// Round values, with no two labelled alike.
    fn ticks(&self) -> Vec<(f64, String)> {
        let values: Vec<f64> = if self.logarithmic {
            let multiples: &[f64] = if self.high / self.low > 200.0 { &[1.0] } else { &[1.0, 3.0] };
            (0..20).flat_map(|power| multiples.iter().map(move |m| m * 10f64.powi(power))).collect()
        } else {
            let least = (self.high - self.low) / 5.0;
            let power = 10f64.powf(least.log10().floor());
            let steps = [1.0, 2.0, 5.0].map(|multiple| multiple * power);
            let step = steps.into_iter().find(|&step| step >= least).unwrap_or(10.0 * power);
            (0..6).map(|index| ((self.low / step).ceil() + f64::from(index)) * step).collect()
        };
        let inside = values.into_iter().filter(|value| (self.low..=self.high).contains(value));
        let mut ticks: Vec<_> = inside.map(|value| (value, (self.format)(value))).collect();
        ticks.dedup_by(|a, b| a.1 == b.1);
        ticks
    }
}

fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values.fold((f64::MAX, 0.0), |(low, high), value| (low.min(value), high.max(value)))
}

struct Plot {
    x: Axis,
    y: Axis,
    marks: String,
    dotted: HashSet<(i64, i64)>,
}

impl Plot {
    fn new(x: Axis, y: Axis) -> Self {
        Self { x, y, marks: String::new(), dotted: HashSet::new() }
    }

    fn at(&self, x: f64, y: f64) -> (f64, f64) {
        (LEFT + self.x.share(x) * (RIGHT - LEFT), BOTTOM - self.y.share(y) * (BOTTOM - TOP))
    }

    fn dot(&mut self, x: f64, y: f64) {
        let (x, y) = self.at(x, y);
        if self.dotted.insert(((x / GRAIN) as i64, (y / GRAIN) as i64)) {
            self.marks += &format!("<circle class=\"dot\" cx=\"{x:.0}\" cy=\"{y:.0}\" r=\"2\"/>");
        }
    }

    /// A larger dot, which names its variant under the pointer.
    fn point(&mut self, x: f64, y: f64, class: &str, variant: &Variant) {
        let ((x, y), time) = (self.at(x, y), format_time(variant.time_ns.unwrap_or(0)));
        let title = escape(&format!("{} ({time}): {}", variant.id, variant.describe()));
        self.marks += &format!(
            "<circle class=\"{class}\" cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"5\"><title>{title}</title></circle>"
        );
    }

    fn figure(self, caption: &str) -> String {
        let mut axes = String::new();
        for (value, label) in self.x.ticks() {
            let (x, y) = (self.at(value, self.y.low).0, BOTTOM + 15.0);
            axes += &format!("<path class=\"grid\" d=\"M{x:.1} {TOP}V{BOTTOM}\"/>");
            axes += &format!("<text x=\"{x:.1}\" y=\"{y}\">{label}</text>");
        }
        for (value, label) in self.y.ticks() {
            let (x, y) = (LEFT - 6.0, self.at(self.x.low, value).1);
            axes += &format!("<path class=\"grid\" d=\"M{LEFT} {y:.1}H{RIGHT}\"/>");
            axes += &format!("<text class=\"y\" x=\"{x}\" y=\"{:.1}\">{label}</text>", y + 4.0);
        }
        let (x, y) = (LEFT.midpoint(RIGHT), HEIGHT - 6.0);
        format!(
            "<figure><figcaption>{caption}</figcaption><svg viewBox=\"0 0 {WIDTH} {HEIGHT}\" \
             role=\"img\" aria-label=\"{} against {1}\">{axes}<text x=\"{x}\" y=\"{y}\">{1}</text>{2}\
             </svg></figure>\n",
            self.y.title, self.x.title, self.marks
        )
    }
}

fn scatter(kernel: &Kernel, against: Objective, time: &str) -> Option<String> {
    let place = |v: &Variant| Some((against.of(v)?, v.correct_time_ns()? as f64));
    let points: Vec<(f64, f64)> = kernel.variants.iter().filter_map(place).collect();
    points.iter().find(|point| point.0 != points[0].0)?;
    let format = if against == Objective::Occupancy { format_percent } else { format_decimal };
    let x = Axis::linear(against.describe(), points.iter().map(|point| point.0), format);
    let mut plot = Plot::new(x, Axis::time(time, points.iter().map(|point| point.1)));
    points.iter().for_each(|&(x, y)| plot.dot(x, y));
    let front: HashSet<&String> = kernel.pareto.iter().collect();
    let members = kernel.variants.iter().filter(|variant| front.contains(&variant.id));
    let marked = members.map(|variant| ("front", variant));
    for (class, variant) in marked.chain([("best", &kernel.best), ("baseline", &kernel.baseline)]) {
        if let Some((x, y)) = place(variant) {
            plot.point(x, y, class, variant);
        }
    }
    Some(plot.figure(&format!("Each correct variant's {time}, by {}", against.describe())))
}

fn progress(kernel: &Kernel, time: &str) -> Option<String> {
    let mut variants: Vec<&Variant> = kernel.variants.iter().collect();
    variants.sort_by_key(|variant| variant.at_ns);
    let timed = variants.iter().zip(0u32..).filter_map(|(&variant, count)| {
        Some((f64::from(count), variant.correct_time_ns()? as f64, variant))
    });
    let points: Vec<(f64, f64, &Variant)> = timed.collect();
    points.get(1)?;
    let end = variants.len() as f64 - 1.0;
    let x = Axis::linear("variants tried", [0.0, end.max(5.0)].into_iter(), whole);
    let mut plot = Plot::new(x, Axis::time(time, points.iter().map(|point| point.1)));
    let (mut path, mut best) = (String::new(), f64::INFINITY);
    for &(count, time, variant) in &points {
        plot.dot(count, time);
        if time < best && variant.toolchain.is_default() {
            let (x, y) = plot.at(count, time);
            path += &if path.is_empty() {
                format!("M{x:.1} {y:.1}")
            } else {
                format!("H{x:.1}V{y:.1}")
            };
            best = time;
        }
    }
    if !path.is_empty() {
        plot.marks += &format!("<path class=\"step\" d=\"{path}H{:.1}\"/>", plot.at(end, best).0);
    }
    Some(plot.figure(&format!("The best {time} so far, with the project's own toolchain")))
}

fn entries(kernel: &Kernel, time: &str) -> Option<String> {
    kernel.histogram.get(1)?;
    let x = Axis::time(time, kernel.histogram.iter().map(|&(time, _)| time as f64));
    let mut bars = [0.0; HISTOGRAM_BARS];
    for &(time, count) in &kernel.histogram {
        let bar = (x.share(time as f64) * HISTOGRAM_BARS as f64) as usize;
        bars[bar.min(HISTOGRAM_BARS - 1)] += count as f64;
    }
    let mut plot = Plot::new(x, Axis::linear("entries", bars.into_iter().chain([0.0, 5.0]), whole));
    let width = (RIGHT - LEFT) / HISTOGRAM_BARS as f64;
    for (bar, count) in bars.into_iter().enumerate().filter(|&(_, count)| count > 0.0) {
        // One slow entry among thousands still shows.
        let height = (plot.y.share(count) * (BOTTOM - TOP)).max(1.5);
        let (x, y) = (LEFT + bar as f64 * width, BOTTOM - height);
        plot.marks += &format!(
            "<rect class=\"baseline\" x=\"{x:.1}\" y=\"{y:.1}\" width=\"{width:.1}\" height=\"{height:.1}\"/>"
        );
    }
    Some(plot.figure(&format!("Entries to the region as written, by {time}")))
}

fn whole(count: f64) -> String {
    format_count(count.round() as u64)
}
