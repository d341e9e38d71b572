//! JSON has no NaN or infinity: either would be written as `null`, and the file would not open.

use crate::event::Event;
use crate::model::Variant;

impl Event {
    pub(crate) fn make_finite(&mut self) {
        match self {
            Self::Found(kernel) => {
                let all = [&mut kernel.baseline, &mut kernel.best];
                all.into_iter().chain(&mut kernel.variants).for_each(Variant::make_finite);
            }
            Self::Measured { variant, .. } | Self::Revised { baseline: variant, .. } => {
                variant.make_finite();
            }
            Self::Progress(progress) if !progress.done.is_finite() => progress.done = 0.0,
            _ => {}
        }
    }
}

impl Variant {
    fn make_finite(&mut self) {
        self.occupancy = self.occupancy.filter(|occupancy| occupancy.is_finite());
        for launch in self.launches.iter_mut().filter(|launch| !launch.occupancy.is_finite()) {
            launch.occupancy = 0.0;
        }
        if let Some(difference) = &mut self.difference {
            // `min` turns a NaN into its other argument.
            difference.relative = difference.relative.abs().min(f64::MAX);
            difference.ulps = difference.ulps.abs().min(f64::MAX);
        }
        if let Some(counters) = &mut self.counters {
            counters.stalls.retain(|_, stalled| stalled.is_finite());
        }
    }
}
