//! A kernel's plots, as SVG that needs no script.

use std::collections::HashSet;

use super::axis::Axis;
use super::markup::escape;
use crate::model::{Kernel, Objective, Variant};
use crate::words::format_decimal;
use crate::words::times::TimeColumns;
use crate::{format_count, format_percent, format_time};

const WIDTH: f64 = 440.0;
const HEIGHT: f64 = 250.0;
const LEFT: f64 = 62.0;
const RIGHT: f64 = WIDTH - 26.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = HEIGHT - 40.0;

/// Dots nearer than this many pixels are drawn once, which bounds the size of the page.
const GRAIN: f64 = 2.0;

/// The size of the page is bounded even if many variants were run whole after replay failed.
const MOST_HOLLOW: usize = 200;

const HISTOGRAM_BARS: usize = 40;

/// The figures that the kernel has data for, as HTML.
pub(super) fn figures(kernel: &Kernel, host: bool) -> String {
    let time = TimeColumns::of(kernel, host).ranking_name();
    let figures = [
        scatter(kernel, Objective::Registers, time),
        scatter(kernel, Objective::Occupancy, time),
        progress(kernel, time),
        entries(kernel, if host { "host time" } else { "time" }),
    ];
    figures.into_iter().flatten().collect()
}

/// Whether some correct variant has no time from replay, although others have.
pub(super) fn has_hollow_marks(kernel: &Kernel) -> bool {
    kernel.has_both_times() && kernel.variants.iter().any(lacks_replay)
}

fn lacks_replay(variant: &Variant) -> bool {
    variant.correct_time_ns().is_some() && variant.replay_ns().is_none()
}

fn plotted_time(variant: &Variant) -> Option<f64> {
    variant.correct_time_ns().and(variant.ranking_ns()).map(|time| time as f64)
}

pub(super) struct Plot {
    x: Axis,
    y: Axis,
    marks: String,
    dotted: HashSet<(i64, i64)>,
}

impl Plot {
    pub fn new(x: Axis, y: Axis) -> Self {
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

    /// A larger dot, which shows `title` under the pointer.
    pub fn mark(&mut self, class: &str, (x, y): (f64, f64), title: &str) {
        let ((x, y), title) = (self.at(x, y), escape(title));
        self.marks += &format!(
            "<circle class=\"{class}\" cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"5\"><title>{title}</title></circle>"
        );
    }

    fn point(&mut self, x: f64, y: f64, class: &str, variant: &Variant) {
        let time = format_time(variant.ranking_ns().unwrap_or(0));
        self.mark(class, (x, y), &format!("{} ({time}): {}", variant.id, variant.describe()));
    }

    pub fn line(&mut self, class: &str, corners: &[(f64, f64)]) {
        let corners = corners.iter().map(|&(x, y)| self.at(x, y));
        let corners: Vec<_> = corners.map(|(x, y)| format!("{x:.1} {y:.1}")).collect();
        self.marks += &format!("<path class=\"{class}\" d=\"M{}\"/>", corners.join("L"));
    }

    /// Text that stands `below` pixels under a point.
    pub fn label(&mut self, class: &str, (x, y): (f64, f64), below: f64, text: &str) {
        let ((x, y), text) = (self.at(x, y), escape(text));
        self.marks +=
            &format!("<text class=\"{class}\" x=\"{x:.1}\" y=\"{:.1}\">{text}</text>", y + below);
    }

    pub fn figure(self, caption: &str) -> String {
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
    let place = |v: &Variant| Some((against.of(v)?, plotted_time(v)?));
    let points: Vec<(f64, f64)> = kernel.variants.iter().filter_map(place).collect();
    points.iter().find(|point| point.0 != points[0].0)?;
    let format = if against == Objective::Occupancy { format_percent } else { format_decimal };
    let x = Axis::linear(against.describe(), points.iter().map(|point| point.0), format);
    let mut plot = Plot::new(x, Axis::time(time, points.iter().map(|point| point.1)));
    points.iter().for_each(|&(x, y)| plot.dot(x, y));
    let mixed = kernel.has_both_times();
    let hollow = |variant: &Variant| mixed && lacks_replay(variant);
    let odd = kernel.variants.iter().filter(|variant| hollow(variant)).take(MOST_HOLLOW);
    let front: HashSet<&String> = kernel.pareto.iter().collect();
    let members = kernel.variants.iter().filter(|variant| front.contains(&variant.id));
    let marked = odd.map(|odd| ("unmarked", odd)).chain(members.map(|member| ("front", member)));
    for (class, variant) in marked.chain([("best", &kernel.best), ("baseline", &kernel.baseline)]) {
        if let Some((x, y)) = place(variant) {
            let class = if hollow(variant) { format!("{class} hollow") } else { class.to_owned() };
            plot.point(x, y, &class, variant);
        }
    }
    Some(plot.figure(&format!("Each correct variant's {time}, by {}", against.describe())))
}

fn progress(kernel: &Kernel, time: &str) -> Option<String> {
    let mut variants: Vec<&Variant> = kernel.variants.iter().collect();
    variants.sort_by_key(|variant| variant.at_ns);
    let timed = variants
        .iter()
        .zip(0u32..)
        .filter_map(|(&variant, count)| Some((f64::from(count), plotted_time(variant)?, variant)));
    let points: Vec<(f64, f64, &Variant)> = timed.collect();
    points.get(1)?;
    let end = variants.len() as f64 - 1.0;
    let x = Axis::linear("variants tried", [0.0, end.max(5.0)].into_iter(), whole);
    let mut plot = Plot::new(x, Axis::time(time, points.iter().map(|point| point.1)));
    let (mixed, mut odd) = (kernel.has_both_times(), Vec::new());
    let (mut path, mut best) = (String::new(), f64::INFINITY);
    for &(count, time, variant) in &points {
        if mixed && lacks_replay(variant) {
            odd.push((count, time, variant));
            continue;
        }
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
    for (count, time, variant) in odd.into_iter().take(MOST_HOLLOW) {
        let class = match &variant.id {
            id if *id == kernel.baseline.id => "baseline hollow",
            id if *id == kernel.best.id => "best hollow",
            _ => "unmarked hollow",
        };
        plot.point(count, time, class, variant);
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
