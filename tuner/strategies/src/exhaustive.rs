//! Every point in order, one build key after another.

use std::sync::Arc;

use acctune_spaces::{Point, Space};

use crate::batch::{Batch, SpentPoints};
use crate::strategy::{Observation, Request, Strategy};

pub(crate) struct Exhaustive {
    spent: SpentPoints,
}

impl Exhaustive {
    pub fn new(space: Arc<dyn Space>) -> Self {
        Self { spent: SpentPoints::new(space) }
    }
}

impl Strategy for Exhaustive {
    fn ask(&mut self, request: &Request) -> Vec<Point> {
        let mut batch = Batch::new(request, &*self.spent.space);
        while batch.room() > 0
            && batch.is_open()
            && let Some(point) = self.spent.first(None)
        {
            self.spent.propose(point, &mut batch);
        }
        for key in batch.keys().to_vec() {
            while batch.room() > 0
                && let Some(point) = self.spent.first(Some(&key))
            {
                self.spent.propose(point, &mut batch);
            }
        }
        batch.points
    }

    fn tell(&mut self, point: &Point, _observation: &Observation) {
        self.spent.spend(point);
    }

    fn settled(&self) -> bool {
        self.spent.is_used_up()
    }
}
