//! A plot's axis: its range, its scale and its ticks.

use crate::format_time;

pub(super) struct Axis {
    pub title: String,
    pub low: f64,
    pub high: f64,
    logarithmic: bool,
    format: fn(f64) -> String,
}

impl Axis {
    pub fn linear(
        title: &str,
        values: impl Iterator<Item = f64>,
        format: fn(f64) -> String,
    ) -> Self {
        let (low, high) = extent(values);
        // A narrower range would need more than three digits in its labels.
        let margin = ((high - low) * 0.06).max(high * 0.025).max(f64::EPSILON);
        let (low, high) = ((low - margin).max(0.0), high + margin);
        Self { title: title.to_owned(), low, high, logarithmic: false, format }
    }

    /// Logarithmic where the times span a factor of ten.
    pub fn time(title: &str, values: impl Iterator<Item = f64>) -> Self {
        let (low, high) = extent(values);
        let axis = Self::linear(title, [low, high].into_iter(), |time| format_time(time as u64));
        match low > 0.0 && high >= low * 10.0 {
            true => Self { low: low / 1.3, high: high * 1.3, logarithmic: true, ..axis },
            false => axis,
        }
    }

    /// For values that are all above 0.
    pub fn logarithmic(
        title: &str,
        values: impl Iterator<Item = f64>,
        format: fn(f64) -> String,
    ) -> Self {
        let (low, high) = extent(values);
        Self {
            title: title.to_owned(),
            low: low / 2.0,
            high: high * 1.3,
            logarithmic: true,
            format,
        }
    }

    /// From 0 to 1.
    pub fn share(&self, value: f64) -> f64 {
        let scale = |value: f64| if self.logarithmic { value.ln() } else { value };
        // A time of 0 has no logarithm.
        (scale(value.max(self.low)) - scale(self.low)) / (scale(self.high) - scale(self.low))
    }

    /// Round values, with no two labelled alike.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let values: Vec<f64> = if self.logarithmic {
            let multiples: &[f64] = if self.high / self.low > 200.0 { &[1.0] } else { &[1.0, 3.0] };
            (-9..20)
                .flat_map(|power| multiples.iter().map(move |m| m * 10f64.powi(power)))
                .collect()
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

#[test]
fn a_time_of_zero_lies_on_the_axis() {
    for times in [[0.0, 0.0], [0.0, 1e6], [10.0, 1e6]] {
        assert_eq!(Axis::time("time", times.into_iter()).share(0.0), 0.0);
    }
}
