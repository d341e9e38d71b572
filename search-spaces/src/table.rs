//! A space that is a list of rows, as a recording is.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};

use crate::space::{Choice, Factor, Point, Space};

/// The logarithm of the most that a size is expected to lose by not being a power of two.
const ODD_COST: f32 = 0.25;

/// The value of one parameter in one row.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Number(f64),
    Word(String),
}

impl Cell {
    fn number(&self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Word(_) => None,
        }
    }

    fn order(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.total_cmp(b),
            (Self::Word(a), Self::Word(b)) => a.cmp(b),
            (Self::Number(_), Self::Word(_)) => Ordering::Less,
            (Self::Word(_), Self::Number(_)) => Ordering::Greater,
        }
    }
}

/// Rows of named parameters. Each row costs a build of its own.
pub struct Table {
    axes: Vec<u64>,
    coordinates: Vec<Vec<u64>>,
    rows: HashMap<Vec<u64>, u32>,
    features: Vec<Vec<f32>>,
    labels: usize,
    priors: Vec<f32>,
}

/// A parameter that takes more than one value.
struct Column<'a> {
    name: &'a str,
    levels: usize,
    /// For each row, the index of its value among the distinct values in order.
    ranks: Vec<u64>,
    /// For each row, where all values are numbers.
    numbers: Option<Vec<f64>>,
}

impl Table {
    /// Every row holds one cell for each name. `None` if there are no rows.
    pub fn new(names: &[String], rows: &[Vec<Cell>]) -> Option<Self> {
        rows.first()?;
        let columns: Vec<_> = (names.iter().enumerate())
            .map(|(at, name)| Column::new(name, rows.iter().map(|row| &row[at]).collect()))
            .filter(|column| column.levels > 1)
            .collect();
        let coordinates: Vec<Vec<u64>> = (0..rows.len())
            .map(|row| columns.iter().map(|column| column.ranks[row]).collect())
            .collect();

        let mut features: Vec<Vec<f32>> = (columns.iter())
            .filter(|column| column.numbers.is_none())
            .map(|column| column.ranks.iter().map(|&rank| rank as f32).collect())
            .collect();
        let labels = features.len();
        let mut priors = vec![0.0; rows.len()];
        for column in &columns {
            let Some(numbers) = &column.numbers else { continue };
            let Some(counts) = column.counts() else {
                features.extend(scaled(column.ranks.iter().map(|&rank| rank as f64)));
                continue;
            };
            features.extend(scaled(numbers.iter().map(|number| number.ln())));
            // Hardware comes in powers of two, so those values often stand apart from the rest.
            if column.levels > 4 {
                let odd = counts.iter().map(|&count| oddness(count));
                priors
                    .iter_mut()
                    .zip(odd.clone())
                    .for_each(|(prior, odd)| *prior += ODD_COST * odd as f32);
                features.extend(scaled(odd));
            }
        }
        features.extend(volumes(&columns));

        Some(Self {
            axes: columns.iter().map(|column| column.levels as u64).collect(),
            rows: coordinates.iter().cloned().zip(0..).collect(),
            coordinates,
            features: (0..rows.len())
                .map(|row| features.iter().map(|feature| feature[row]).collect())
                .collect(),
            labels,
            priors,
        })
    }

    pub fn point(&self, row: usize) -> Point {
        Point { structure: 0, parts: vec![Choice { build: row as u32, cell: 0 }] }
    }

    pub fn row(&self, point: &Point) -> usize {
        point.parts[0].build as usize
    }
}

impl<'a> Column<'a> {
    fn new(name: &'a str, cells: Vec<&Cell>) -> Self {
        let mut values = cells.clone();
        values.sort_by(|a, b| a.order(b));
        values.dedup();
        let rank = |cell: &&Cell| values.partition_point(|value| value.order(cell).is_lt()) as u64;
        Self {
            name,
            levels: values.len(),
            ranks: cells.iter().map(rank).collect(),
            numbers: cells.iter().map(|cell| cell.number()).collect(),
        }
    }

    /// The values, where all are whole and positive, as sizes are.
    fn counts(&self) -> Option<Vec<u64>> {
        let count =
            |&number: &f64| (number >= 1.0 && number.fract() == 0.0).then_some(number as u64);
        self.numbers.as_ref()?.iter().map(count).collect()
    }
}

/// 0 for a power of two, rising to 1 with the count's odd factor.
fn oddness(count: u64) -> f64 {
    1.0 - ((count >> count.trailing_zeros()) as f64).sqrt().recip()
}

/// The products of sizes whose names differ only in a last `x`, `y` or `z`, such as the threads of
/// a block.
fn volumes(columns: &[Column]) -> Vec<Vec<f32>> {
    let mut groups: BTreeMap<String, Vec<Vec<u64>>> = BTreeMap::new();
    for column in columns {
        let name = column.name.to_lowercase();
        if let (Some(stem), Some(counts)) = (name.strip_suffix(['x', 'y', 'z']), column.counts()) {
            groups.entry(stem.to_owned()).or_default().push(counts);
        }
    }
    (groups.values().filter(|group| group.len() > 1))
        .filter_map(|group| {
            let volume = |row: usize| group.iter().map(|counts| (counts[row] as f64).ln()).sum();
            scaled((0..group[0].len()).map(volume))
        })
        .collect()
}

/// The values mapped onto 0 to 1, unless all are the same.
fn scaled(values: impl Iterator<Item = f64> + Clone) -> Option<Vec<f32>> {
    let low = values.clone().fold(f64::INFINITY, f64::min);
    let span = values.clone().fold(f64::NEG_INFINITY, f64::max) - low;
    (span > 1e-9).then(|| values.map(|value| ((value - low) / span) as f32).collect())
}

impl Factor for Table {
    fn size(&self) -> u64 {
        self.coordinates.len() as u64
    }

    fn builds(&self) -> u32 {
        self.coordinates.len() as u32
    }

    fn cells(&self, _build: u32) -> u64 {
        1
    }

    fn contains(&self, choice: Choice) -> bool {
        choice.build < self.builds() && choice.cell == 0
    }

    fn axes(&self) -> &[u64] {
        &self.axes
    }

    fn coordinates(&self, choice: Choice) -> Vec<u64> {
        self.coordinates[choice.build as usize].clone()
    }

    fn at(&self, coordinates: &[u64]) -> Option<Choice> {
        self.rows.get(coordinates).map(|&build| Choice { build, cell: 0 })
    }

    fn features(&self, choice: Choice) -> Vec<f32> {
        self.features[choice.build as usize].clone()
    }

    fn labels(&self) -> usize {
        self.labels
    }

    fn prior(&self, choice: Choice) -> f32 {
        self.priors[choice.build as usize]
    }
}

impl Space for Table {
    fn structures(&self) -> usize {
        1
    }

    fn parts(&self, _structure: usize) -> usize {
        1
    }

    fn factor(&self, _structure: usize, _part: usize) -> &dyn Factor {
        self
    }
}
