//! What a solver is, and the costs that it may ask for.

use std::cell::RefCell;
use std::collections::HashMap;

use acctune_spaces::{Point, Random, Space};

/// The cost of a failure, beyond the logarithm of any time.
pub const FAILED: f64 = 1e3;

/// One run of one solver.
pub(crate) trait Solver: Clone + Send {
    fn start(from: Point, space: &dyn Space, random: &mut Random) -> Self;

    /// Takes a step, which is void if `costs` lacked a point.
    fn step(&mut self, costs: &Costs) -> Result<(), argmin::core::Error>;
}

/// The logarithms of the times told so far.
pub(crate) struct Costs<'a> {
    pub space: &'a dyn Space,
    pub known: &'a HashMap<Point, f64>,
    pub lacking: RefCell<Vec<Point>>,
}

impl Costs<'_> {
    pub fn of(&self, point: &Point) -> f64 {
        self.known.get(point).copied().unwrap_or_else(|| {
            self.lacking.borrow_mut().push(point.clone());
            FAILED
        })
    }
}
