//! Random points, drawn in groups that share a build.

use std::sync::Arc;

use acctune_spaces::{Point, Random, Space};

use crate::batch::{Batch, SpentPoints};
use crate::strategy::{Observation, Request, Strategy};

pub(crate) struct Sampling {
    spent: SpentPoints,
    random: Random,
}

impl Sampling {
    pub fn new(space: Arc<dyn Space>, random: Random) -> Self {
        Self { spent: SpentPoints::new(space), random }
    }
}

impl Strategy for Sampling {
    fn ask(&mut self, request: &Request) -> Vec<Point> {
        let mut batch = Batch::new(request, &*self.spent.space);
        self.spent.fill_at_random(&mut batch, request, &mut self.random);
        batch.points
    }

    fn tell(&mut self, point: &Point, _observation: &Observation) {
        self.spent.spend(point);
    }

    fn settled(&self) -> bool {
        self.spent.is_used_up()
    }
}
