//! argmin's solvers behind ask and tell.
//!
//! A solver calls its cost function and expects an answer at once. So each step is tried on a copy
//! of the solver, with a cost function that notes the points it has no time for. Once those are
//! told, the same step is tried again, draws the same random numbers, and is kept.

mod annealing;
mod solver;
mod swarm;

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use acctune_spaces::{Point, Random, Space};

use crate::batch::{Batch, SpentPoints};
use crate::strategy::{Observation, Request, Strategy};
pub(crate) use annealing::Chain;
use solver::{Costs, FAILED, Solver};
pub(crate) use swarm::Swarm;

/// A solver that takes this many steps without coming on a new point has converged.
const IDLE_STEPS: usize = 32;

/// The most solvers at work side by side.
const MOST_SOLVERS: usize = 512;

pub(crate) struct Stepped<S> {
    spent: SpentPoints,
    random: Random,
    known: HashMap<Point, f64>,
    best: Option<(f64, Point)>,
    solvers: Vec<S>,
}

impl<S: Solver> Stepped<S> {
    pub fn new(space: Arc<dyn Space>, random: Random) -> Self {
        Self {
            spent: SpentPoints::new(space),
            random,
            known: HashMap::new(),
            best: None,
            solvers: Vec::new(),
        }
    }

    /// Runs a solver until it lacks a time, and proposes what it lacks. False once it has converged.
    fn advance(&mut self, solver: &mut S, batch: &mut Batch) -> bool {
        for _ in 0..IDLE_STEPS {
            let costs = Costs {
                space: &*self.spent.space,
                known: &self.known,
                lacking: RefCell::default(),
            };
            let mut trial = solver.clone();
            if trial.step(&costs).is_err() {
                return false;
            }
            let lacking = costs.lacking.into_inner();
            if lacking.is_empty() {
                *solver = trial;
                continue;
            }
            for point in lacking {
                if !self.spent.is_spent(&point) && batch.admits(&point) {
                    self.spent.propose(point, batch);
                }
            }
            return true;
        }
        false
    }
}

impl<S: Solver> Strategy for Stepped<S> {
    fn ask(&mut self, request: &Request) -> Vec<Point> {
        let mut batch = Batch::new(request, &*self.spent.space);
        let mut solvers = std::mem::take(&mut self.solvers);
        // A warm start: the first solver sets out from the best point told.
        let mut warm = self.best.take().filter(|_| solvers.is_empty()).map(|(_, point)| point);
        solvers.retain_mut(|solver| batch.room() == 0 || self.advance(solver, &mut batch));
        while batch.room() > 0
            && batch.is_open()
            && let Some(from) = warm.take().or_else(|| self.spent.draw(None, &mut self.random))
        {
            let mut solver = S::start(from.clone(), &*self.spent.space, &mut self.random);
            if !self.spent.is_spent(&from) {
                self.spent.propose(from, &mut batch);
            }
            if solvers.len() < MOST_SOLVERS && self.advance(&mut solver, &mut batch) {
                solvers.push(solver);
            }
        }
        self.solvers = solvers;
        batch.points
    }

    fn tell(&mut self, point: &Point, observation: &Observation) {
        if !self.spent.spend(point) {
            return;
        }
        let cost = observation.usable_time().map_or(FAILED, f64::ln);
        self.known.insert(point.clone(), cost);
        if self.solvers.is_empty() && self.best.as_ref().is_none_or(|(best, _)| cost < *best) {
            self.best = Some((cost, point.clone()));
        }
    }

    fn settled(&self) -> bool {
        self.spent.is_used_up()
    }
}
