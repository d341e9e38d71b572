//! The answer to a request, and the record of which points are spent.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use acctune_spaces::{BuildKey, Choice, Point, Random, Space};
use rand::seq::SliceRandom;

use crate::strategy::Request;

/// Draws that may hit spent points before the space is walked in order instead.
const DRAWS: usize = 32;

/// An answer that is being put together within a request's limits.
pub(crate) struct Batch {
    count: usize,
    max_builds: usize,
    keys: Vec<BuildKey>,
    key_set: HashSet<BuildKey>,
    pub points: Vec<Point>,
}

impl Batch {
    pub fn new(request: &Request, space: &dyn Space) -> Self {
        let mut batch = Self {
            count: request.count,
            max_builds: if request.among.is_some() { 0 } else { request.max_builds },
            keys: Vec::new(),
            key_set: HashSet::new(),
            points: Vec::new(),
        };
        let exists = |key: &&BuildKey| {
            key.structure < space.structures()
                && key.parts.len() == space.parts(key.structure)
                && (key.parts.iter().enumerate())
                    .all(|(part, &build)| build < space.factor(key.structure, part).builds())
        };
        request
            .among
            .into_iter()
            .flatten()
            .filter(exists)
            .for_each(|key| batch.add_key(key.clone()));
        batch
    }

    /// How many more points are wanted.
    pub fn room(&self) -> usize {
        self.count - self.points.len()
    }

    /// Whether a point may bring a new build key.
    pub fn is_open(&self) -> bool {
        self.keys.len() < self.max_builds
    }

    /// The keys that cost nothing more.
    pub fn keys(&self) -> &[BuildKey] {
        &self.keys
    }

    pub fn admits(&self, point: &Point) -> bool {
        self.room() > 0 && (self.is_open() || self.key_set.contains(&point.build_key()))
    }

    pub fn push(&mut self, point: Point) {
        self.add_key(point.build_key());
        self.points.push(point);
    }

    fn add_key(&mut self, key: BuildKey) {
        if self.key_set.insert(key.clone()) {
            self.keys.push(key);
        }
    }
}

/// The points that were asked or told, and ways to find one that was not.
pub(crate) struct SpentPoints {
    pub space: Arc<dyn Space>,
    spent: HashSet<Point>,
    /// The key that the walk of the whole space is at; `None` past the last.
    walk: Option<BuildKey>,
    /// For each key walked so far, the point that its walk is at.
    cursors: HashMap<BuildKey, Option<Point>>,
}

impl SpentPoints {
    pub fn new(space: Arc<dyn Space>) -> Self {
        let walk = Some(BuildKey { structure: 0, parts: vec![0; space.parts(0)] });
        Self { space, spent: HashSet::new(), walk, cursors: HashMap::new() }
    }

    pub fn is_spent(&self, point: &Point) -> bool {
        self.spent.contains(point)
    }

    /// Returns whether the point is one of the space's.
    pub fn spend(&mut self, point: &Point) -> bool {
        let contained = self.space.contains(point);
        if contained && !self.spent.contains(point) {
            self.spent.insert(point.clone());
        }
        contained
    }

    pub fn propose(&mut self, point: Point, batch: &mut Batch) {
        self.spent.insert(point.clone());
        batch.push(point);
    }

    pub fn is_used_up(&self) -> bool {
        self.walk.is_none() || self.spent.len() as u64 == self.space.size()
    }

    /// A random unspent point, with the given key if there is one.
    pub fn draw(&mut self, key: Option<&BuildKey>, random: &mut Random) -> Option<Point> {
        (0..DRAWS)
            .filter_map(|_| self.space.sample(key, random))
            .find(|point| !self.spent.contains(point))
            .or_else(|| self.first(key))
    }

    /// Fills the batch with random points, in groups that share a build.
    pub fn fill_at_random(&mut self, batch: &mut Batch, request: &Request, random: &mut Random) {
        // The square root lets both the number of builds and their use grow with the count.
        let group = request.count.div_ceil(request.max_builds.max(1)).max(request.count.isqrt());
        while batch.room() > 0
            && batch.is_open()
            && let Some(point) = self.draw(None, random)
        {
            let key = point.build_key();
            self.propose(point, batch);
            for _ in 0..batch.room().min(group - 1) {
                let Some(point) = self.draw(Some(&key), random) else { break };
                self.propose(point, batch);
            }
        }
        let mut keys = batch.keys().to_vec();
        keys.shuffle(random);
        while batch.room() > 0 && !keys.is_empty() {
            keys.retain(|key| {
                batch.room() > 0
                    && self
                        .draw(Some(key), random)
                        .map(|point| self.propose(point, batch))
                        .is_some()
            });
        }
        batch.points.sort_by_cached_key(Point::build_key);
    }

    /// The first unspent point, with the given key if there is one. Points of one key are adjacent.
    pub fn first(&mut self, key: Option<&BuildKey>) -> Option<Point> {
        if let Some(key) = key {
            return self.first_of(key);
        }
        loop {
            let key = self.walk.clone()?;
            if let Some(point) = self.first_of(&key) {
                return Some(point);
            }
            self.cursors.remove(&key);
            self.walk = self.key_after(key);
        }
    }

    fn key_after(&self, mut key: BuildKey) -> Option<BuildKey> {
        for part in (0..key.parts.len()).rev() {
            key.parts[part] =
                (key.parts[part] + 1) % self.space.factor(key.structure, part).builds();
            if key.parts[part] > 0 {
                return Some(key);
            }
        }
        let structure = Some(key.structure + 1).filter(|&next| next < self.space.structures())?;
        Some(BuildKey { structure, parts: vec![0; self.space.parts(structure)] })
    }

    fn first_of(&mut self, key: &BuildKey) -> Option<Point> {
        // The first contained choice of a part at or after a cell.
        let from = |part: usize, cell: u64| {
            let (factor, build) = (self.space.factor(key.structure, part), key.parts[part]);
            (cell..factor.cells(build))
                .map(|cell| Choice { build, cell })
                .find(|&choice| factor.contains(choice))
        };
        let cursor = self.cursors.entry(key.clone()).or_insert_with(|| {
            let parts = (0..key.parts.len()).map(|part| from(part, 0)).collect::<Option<_>>()?;
            Some(Point { structure: key.structure, parts })
        });
        while let Some(point) = cursor.as_mut().filter(|point| self.spent.contains(point)) {
            let step = (0..point.parts.len())
                .rev()
                .find_map(|part| Some((part, from(part, point.parts[part].cell + 1)?)));
            let Some((part, choice)) = step else {
                *cursor = None;
                break;
            };
            point.parts[part] = choice;
            for later in part + 1..point.parts.len() {
                point.parts[later] = from(later, 0)?;
            }
        }
        cursor.clone()
    }
}
