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
        self.ledger.fill_at_random(&mut batch, request, &mut self.random);
        batch.points
    }

    fn tell(&mut self, point: &Point, _observation: &Observation) {
        self.ledger.spend(point);
    }

    fn settled(&self) -> bool {
        self.ledger.is_used_up()
    }
}
