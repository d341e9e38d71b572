//! Every point in order, one build key after another.

use std::sync::Arc;

use acctune_spaces::{Point, Space};

use crate::batch::{Batch, Ledger};
use crate::strategy::{Observation, Request, Strategy};

pub(crate) struct Exhaustive {
    ledger: Ledger,
}

impl Exhaustive {
    pub fn new(space: Arc<dyn Space>) -> Self {
        Self { ledger: Ledger::new(space) }
    }
}

impl Strategy for Exhaustive {
    fn ask(&mut self, request: &Request) -> Vec<Point> {
        let mut batch = Batch::new(request, &*self.ledger.space);
        while batch.room() > 0
            && batch.is_open()
            && let Some(point) = self.ledger.first(None)
        {
            self.ledger.propose(point, &mut batch);
        }
        for key in batch.keys().to_vec() {
            while batch.room() > 0
                && let Some(point) = self.ledger.first(Some(&key))
            {
                self.ledger.propose(point, &mut batch);
            }
        }
        batch.points
    }

    fn tell(&mut self, point: &Point, _observation: &Observation) {
        self.ledger.spend(point);
    }

    fn settled(&self) -> bool {
        self.ledger.is_used_up()
    }
}
