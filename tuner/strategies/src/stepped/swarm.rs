//! Particle swarm: positions in a unit cube, each rounded to a point of one structure.

use acctune_spaces::{Choice, Factor, Point, Random, Space};
use argmin::core::{CostFunction, Error, PopulationState, Problem, Solver as _, State};
use argmin::solver::particleswarm::{Particle, ParticleSwarm};
use rand::{Rng, SeedableRng};

use super::solver::{Costs, FAILED, Solver};

const PARTICLES: usize = 12;

/// How far from a position that is no point a point is looked for, in steps of a tenth of the cube.
const REPAIRS: u32 = 10;

#[derive(Clone)]
pub(crate) struct Swarm {
    structure: usize,
    solver: ParticleSwarm<Vec<f64>, f64, Random>,
    state: PopulationState<Particle<Vec<f64>, f64>, f64>,
    /// Where the first particle starts.
    from: Vec<f64>,
}

struct Cube<'a> {
    costs: &'a Costs<'a>,
    structure: usize,
}

/// The choice at a position, or one near it. The same position always gives the same choice.
fn round(factor: &dyn Factor, position: &[f64]) -> Option<Choice> {
    let seed = position.iter().fold(0, |seed: u64, x| seed.rotate_left(7) ^ x.to_bits());
    let mut random = Random::seed_from_u64(seed);
    (0..=REPAIRS).find_map(|repair| {
        let reach = f64::from(repair) / f64::from(REPAIRS);
        let coordinates: Vec<u64> = (position.iter().zip(factor.axes()))
            .map(|(x, &length)| {
                let x = x + reach * random.random_range(-0.5..0.5);
                ((x * length as f64) as u64).min(length - 1)
            })
            .collect();
        factor.at(&coordinates)
    })
}

impl CostFunction for Cube<'_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, position: &Vec<f64>) -> Result<f64, Error> {
        let (space, structure) = (self.costs.space, self.structure);
        let mut rest = &position[..];
        let parts = (0..space.parts(structure)).map(|part| {
            let factor = space.factor(structure, part);
            round(factor, rest.split_off(..factor.axes().len())?)
        });
        let parts = parts.collect::<Option<_>>();
        Ok(parts.map_or(FAILED, |parts| self.costs.of(&Point { structure, parts })))
    }
}

impl Solver for Swarm {
    fn start(from: Point, space: &dyn Space, random: &mut Random) -> Self {
        let mut position = Vec::new();
        for (part, &choice) in from.parts.iter().enumerate() {
            let factor = space.factor(from.structure, part);
            let coordinates = factor.coordinates(choice).into_iter().zip(factor.axes());
            position.extend(coordinates.map(|(at, &length)| (at as f64 + 0.5) / length as f64));
        }
        // argmin refuses a cube without dimensions, which a space of one point would make.
        position.resize(position.len().max(1), 0.5);
        let bounds = (vec![0.0; position.len()], vec![1.0; position.len()]);
        let solver =
            ParticleSwarm::new(bounds, PARTICLES).with_rng_generator(Random::from_rng(random));
        Self { structure: from.structure, solver, state: PopulationState::new(), from: position }
    }

    fn step(&mut self, costs: &Costs) -> Result<(), Error> {
        let mut problem = Problem::new(Cube { costs, structure: self.structure });
        let mut state = std::mem::replace(&mut self.state, PopulationState::new());
        if state.get_population().is_some() {
            (self.state, _) = self.solver.next_iter(&mut problem, state)?;
            return Ok(());
        }
        (state, _) = self.solver.init(&mut problem, state)?;
        // The starting point takes the place of the worst particle.
        let mut particles = state.take_population().unwrap_or_default();
        let (cost, at_rest) = (problem.cost(&self.from)?, vec![0.0; self.from.len()]);
        particles.pop();
        particles.push(Particle::new(self.from.clone(), cost, at_rest));
        (self.state, _) = self.solver.init(&mut problem, state.population(particles))?;
        Ok(())
    }
}
