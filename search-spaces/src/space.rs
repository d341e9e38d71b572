//! What a strategy knows of a space.
//!
//! A space is a union of structures, and a structure is a product of [`Factor`]s, one for each of
//! its parts. Nothing here lists the points, so a space can be of any size.

use rand::Rng;

/// The generator behind every seed. Its stream is the same on every machine.
pub type Random = rand_chacha::ChaCha8Rng;

/// How often a draw is repeated when constraints reject it.
const DRAWS: usize = 256;

/// One setting of one part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Choice {
    /// Which of the settings that cost a compile.
    pub build: u32,
    /// Which of that build's run-time settings.
    pub cell: u64,
}

/// One member of a space. It means nothing in another space.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Point {
    pub structure: usize,
    pub parts: Vec<Choice>,
}

/// What points must have in common to share a compile.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BuildKey {
    pub structure: usize,
    pub parts: Vec<u32>,
}

impl Point {
    pub fn build_key(&self) -> BuildKey {
        BuildKey {
            structure: self.structure,
            parts: self.parts.iter().map(|choice| choice.build).collect(),
        }
    }
}

/// The choices for one part. There is at least one.
pub trait Factor: Send + Sync {
    /// How many choices it contains.
    fn size(&self) -> u64;

    fn builds(&self) -> u32;

    /// How many cells the build has: at least 1, though not all need be contained.
    fn cells(&self, build: u32) -> u64;

    fn contains(&self, choice: Choice) -> bool;

    /// How many values each parameter takes.
    fn axes(&self) -> &[u64];

    /// The position of a choice on each axis.
    fn coordinates(&self, choice: Choice) -> Vec<u64>;

    /// The contained choice at these positions, ignoring axes that do not apply to it.
    fn at(&self, coordinates: &[u64]) -> Option<Choice>;

    /// Numbers to learn from, scaled so that a difference of 1 is a large one.
    fn features(&self, choice: Choice) -> Vec<f32>;

    /// How many of the leading features are labels, which are only ever equal or unequal.
    fn labels(&self) -> usize;

    /// A guess at the logarithm of how many times slower than the ideal the choice runs.
    fn prior(&self, choice: Choice) -> f32;

    /// A random choice, of the given build if there is one. `None` if none turned up.
    fn sample(&self, build: Option<u32>, random: &mut Random) -> Option<Choice> {
        (0..DRAWS).find_map(|_| {
            let build = build.unwrap_or_else(|| random.random_range(0..self.builds()));
            let choice = Choice { build, cell: random.random_range(0..self.cells(build)) };
            self.contains(choice).then_some(choice)
        })
    }
}

/// A finite set of points that is not empty.
pub trait Space: Send + Sync {
    fn structures(&self) -> usize;

    fn parts(&self, structure: usize) -> usize;

    fn factor(&self, structure: usize, part: usize) -> &dyn Factor;

    /// How many points there are, saturating.
    fn size(&self) -> u64 {
        (0..self.structures())
            .map(|structure| {
                (0..self.parts(structure))
                    .map(|part| self.factor(structure, part).size())
                    .fold(1, u64::saturating_mul)
            })
            .fold(0, u64::saturating_add)
    }

    fn contains(&self, point: &Point) -> bool {
        point.structure < self.structures()
            && point.parts.len() == self.parts(point.structure)
            && (point.parts.iter().enumerate())
                .all(|(part, &choice)| self.factor(point.structure, part).contains(choice))
    }

    /// A random point, with the given key if there is one. Every structure is as likely as any
    /// other; by their sizes, those with the most parts would be all that is ever drawn.
    fn sample(&self, key: Option<&BuildKey>, random: &mut Random) -> Option<Point> {
        let structure =
            key.map_or_else(|| random.random_range(0..self.structures()), |key| key.structure);
        let parts = (0..self.parts(structure))
            .map(|part| self.factor(structure, part).sample(key.map(|key| key.parts[part]), random))
            .collect::<Option<_>>()?;
        Some(Point { structure, parts })
    }
}
