//! Sends cases that are all to be run to the trial together, which saves a wait for each one's time.

use std::time::Duration;

use crate::Error;
use crate::decide::Screen;
use crate::gpu::Replayer;

/// A batch has as many cases as should take this long, and at most so many.
const BATCH_TIME: Duration = Duration::from_millis(100);
const LARGEST_BATCH: usize = 32;

/// How long a job's orders have taken, which says how many to send at once.
#[derive(Default)]
pub struct Batches {
    spent: Duration,
    orders: u32,
}

impl Batches {
    pub fn run_ahead(
        &self,
        screen: &Screen,
        replayer: &mut Replayer,
        patience: Duration,
    ) -> Result<(), Error> {
        let fitting = (BATCH_TIME * self.orders).div_duration_f64(self.spent) as usize;
        // A few cases say little of the next, so batches begin small.
        let count = fitting.min(self.orders as usize).min(LARGEST_BATCH);
        let cases: Vec<_> = screen.certain().take(count).collect();
        if cases.len() > 1 { replayer.run_ahead(&cases, patience) } else { Ok(()) }
    }

    pub fn observe(&mut self, took: Duration) {
        (self.spent, self.orders) = (self.spent + took, self.orders + 1);
    }
}
