//! Simulated annealing: a chain of small changes, which accepts a slower point ever more rarely.

use std::cell::RefCell;

use acctune_spaces::{Point, Random, Space};
use argmin::core::{CostFunction, Error, IterState, Problem, Solver as _, State};
use argmin::solver::simulatedannealing::{Anneal, SATempFunc, SimulatedAnnealing};
use rand::{Rng, SeedableRng};

use super::solver::{Costs, Solver};
use crate::moves::neighbour;

/// On the scale of log time: at first a point that is a fifth slower is taken one time in three.
const TEMPERATURE: f64 = 0.25;
const COOLING: f64 = 0.95;

/// How often a step leaves for another structure, where there is one.
const LEAP: f64 = 0.1;

#[derive(Clone)]
pub(crate) struct Chain {
    solver: SimulatedAnnealing<f64, Random>,
    state: IterState<Point, (), (), (), (), f64>,
    moves: Random,
}

struct Landscape<'a> {
    costs: &'a Costs<'a>,
    moves: RefCell<&'a mut Random>,
}

impl CostFunction for Landscape<'_> {
    type Param = Point;
    type Output = f64;

    fn cost(&self, point: &Point) -> Result<f64, Error> {
        Ok(self.costs.of(point))
    }
}

impl Anneal for Landscape<'_> {
    type Param = Point;
    type Output = Point;
    type Float = f64;

    fn anneal(&self, point: &Point, _temperature: f64) -> Result<Point, Error> {
        let (space, random) = (self.costs.space, &mut **self.moves.borrow_mut());
        let mut next = point.clone();
        if space.structures() > 1 && random.random_bool(LEAP) {
            return Ok(space.sample(None, random).unwrap_or(next));
        }
        let part = random.random_range(0..next.parts.len());
        let (factor, choice) = (space.factor(next.structure, part), &mut next.parts[part]);
        let changes = random.random_range(1..=2);
        *choice = neighbour(factor, *choice, changes, random).unwrap_or(*choice);
        Ok(next)
    }
}

impl Solver for Chain {
    fn start(from: Point, _space: &dyn Space, random: &mut Random) -> Self {
        let solver = SimulatedAnnealing::new_with_rng(TEMPERATURE, Random::from_rng(random))
            .expect("the temperature is positive")
            .with_temp_func(SATempFunc::Exponential(COOLING));
        Self { solver, state: IterState::new().param(from), moves: Random::from_rng(random) }
    }

    fn step(&mut self, costs: &Costs) -> Result<(), Error> {
        let mut problem = Problem::new(Landscape { costs, moves: RefCell::new(&mut self.moves) });
        let state = std::mem::replace(&mut self.state, IterState::new());
        (self.state, _) = if state.get_cost().is_infinite() {
            self.solver.init(&mut problem, state)?
        } else {
            self.solver.next_iter(&mut problem, state)?
        };
        Ok(())
    }
}
