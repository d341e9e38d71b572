//! The fastest variant for each pair of values of two parameters.

use std::collections::BTreeMap;

use super::{Parameter, VariantFacts};

/// A column and a row.
pub type Place = (usize, usize);

#[derive(Debug)]
pub struct HeatMap<'a> {
    pub across: Side<'a>,
    pub down: Side<'a>,
    /// Only pairs that were tried.
    pub cells: BTreeMap<Place, Cell>,
}

/// One parameter's values that were tried, in rising order.
#[derive(Debug)]
pub struct Side<'a> {
    pub parameter: &'a Parameter,
    pub codes: Vec<u32>,
    /// By code.
    ranks: Vec<usize>,
}

#[derive(Clone, Copy, Debug)]
pub struct Cell {
    /// The fastest correct variant, or else the first that failed.
    pub variant: usize,
    pub time: Option<f64>,
    /// The time is from the whole program, since no variant here has one from replay.
    pub unlike: bool,
    pub tried: usize,
}

impl<'a> HeatMap<'a> {
    pub fn of(facts: &'a VariantFacts, across: usize, down: usize) -> Self {
        let [across, down] = [across, down].map(|index| Side::of(&facts.parameters[index]));
        let mut map = Self { across, down, cells: BTreeMap::new() };
        for (variant, point) in facts.points.iter().enumerate() {
            let (time, unlike) = (point.correct_time(), facts.is_unlike(variant));
            let cell = map.cells.entry(map.place(variant));
            let cell = cell.or_insert(Cell { variant, time, unlike, tried: 0 });
            cell.tried += 1;
            if time.is_some_and(|time| {
                cell.time.is_none_or(|best| (unlike, time) < (cell.unlike, best))
            }) {
                (cell.variant, cell.time, cell.unlike) = (variant, time, unlike);
            }
        }
        map
    }

    pub fn place(&self, variant: usize) -> Place {
        (self.across.rank(variant), self.down.rank(variant))
    }

    /// The variant of the next tried cell in a direction, keeping to the row or column if it can.
    pub fn neighbour(&self, variant: usize, right: isize, down: isize) -> Option<usize> {
        let (column, row) = self.place(variant);
        let ahead = self.cells.iter().filter_map(|(&(to_column, to_row), cell)| {
            let (dx, dy) = (to_column as isize - column as isize, to_row as isize - row as isize);
            let (along, aside) = (dx * right + dy * down, (dx * down + dy * right).abs());
            (along > 0).then_some(((aside > 0, along, aside), cell.variant))
        });
        ahead.min().map(|(_, variant)| variant)
    }
}

impl<'a> Side<'a> {
    fn of(parameter: &'a Parameter) -> Self {
        let mut tried = vec![false; parameter.values.len()];
        parameter.codes.iter().for_each(|&code| tried[code as usize] = true);
        let mut codes: Vec<u32> = (0..).zip(tried).filter(|c| c.1).map(|c| c.0).collect();
        codes.sort_by_key(|&code| {
            // Shorter words first puts `trip/2` before `trip/16`.
            let value = &parameter.values[code as usize];
            let length = match value {
                Some(acctune_results::Value::Word(word)) => word.len(),
                _ => 0,
            };
            (length, value)
        });
        let mut ranks = vec![0; parameter.values.len()];
        codes.iter().enumerate().for_each(|(rank, &code)| ranks[code as usize] = rank);
        Self { parameter, codes, ranks }
    }

    pub fn label(&self, rank: usize) -> String {
        self.parameter.label(self.codes[rank])
    }

    fn rank(&self, variant: usize) -> usize {
        self.ranks[self.parameter.codes[variant] as usize]
    }
}
