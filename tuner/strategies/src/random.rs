//! Random points, drawn in groups that share a build.

use std::sync::Arc;

use acctune_spaces::{Point, Random, Space};

use crate::batch::{Batch, Ledger};
use crate::strategy::{Observation, Request, Strategy};

pub(crate) struct Sampling {
    ledger: Ledger,
    random: Random,
}

impl Sampling {
    pub fn new(space: Arc<dyn Space>, random: Random) -> Self {
        Self { ledger: Ledger::new(space), random }
    }
}

impl Strategy for Sampling {
    fn ask(&mut self, request: &Request) -> Vec<Point> {
        let mut batch = Batch::new(request, &*self.ledger.space);
        // The square root lets both the number of builds and their use grow with the count.
        let group = request.count.div_ceil(request.max_builds.max(1)).max(request.count.isqrt());
        while batch.room() > 0
            && batch.is_open()
            && let Some(point) = self.ledger.draw(None, &mut self.random)
        {
            let key = point.build_key();
            self.ledger.propose(point, &mut batch);
            for _ in 0..batch.room().min(group - 1) {
                let Some(point) = self.ledger.draw(Some(&key), &mut self.random) else { break };
                self.ledger.propose(point, &mut batch);
            }
        }
        let mut keys = batch.keys().to_vec();
        rand::seq::SliceRandom::shuffle(&mut keys[..], &mut self.random);
        while batch.room() > 0 && !keys.is_empty() {
            keys.retain(|key| {
                batch.room() > 0
                    && (self.ledger.draw(Some(key), &mut self.random))
                        .map(|point| self.ledger.propose(point, &mut batch))
                        .is_some()
            });
        }
        batch.points.sort_by_cached_key(Point::build_key);
        batch.points
    }

    fn tell(&mut self, point: &Point, _observation: &Observation) {
        self.ledger.spend(point);
    }

    fn settled(&self) -> bool {
        self.ledger.is_used_up()
    }
}
