//! Comparing one stream or text file with the baseline's.

use std::collections::HashMap;
use std::time::Duration;

use regex::RegexSet;

use super::line::{Split, without_circumstances};
use super::number::Number;
use super::role::{Reader, Role, unit_length};
use super::rounding::Allowance;
use super::{Difference, Mismatch, Spec};

/// Timers that tick coarsely repeat a few digits by chance, and never this many.
const CONVINCING_DIGITS: usize = 6;

/// The user's choice of lines.
#[derive(Clone, Debug)]
pub(super) struct Filter {
    include: RegexSet,
    ignore: RegexSet,
    has_ranks: bool,
}

impl Filter {
    /// Patterns that [`Spec::validate`] refuses match nothing.
    pub fn new(spec: &Spec) -> Self {
        let set = |patterns: &[String]| RegexSet::new(patterns).unwrap_or_default();
        Self { include: set(&spec.include), ignore: set(&spec.ignore), has_ranks: spec.has_ranks }
    }

    pub fn ignores(&self, line: &str) -> bool {
        self.ignore.is_match(line)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Line {
    /// From 1, in the whole stream.
    pub number: usize,
    pub text: String,
    /// The text without blanks, and with `#` for each number.
    pub shape: String,
    pub values: Vec<(Number, Role)>,
    /// The MPI rank or thread that says it printed the line.
    pub speaker: Option<i128>,
}

fn read(bytes: &[u8], filter: &Filter) -> Vec<Line> {
    let (mut lines, mut reader) = (Vec::new(), Reader::default());
    let chosen = !filter.include.is_empty();
    for (index, text) in String::from_utf8_lossy(bytes).lines().enumerate() {
        let plain = without_circumstances(text);
        let split = Split::new(&plain);
        let mut roles = reader.roles(&plain, &split);
        if filter.ignores(text) || chosen && !filter.include.is_match(text) {
            continue;
        }
        if chosen {
            let timers = roles.iter_mut().filter(|r| matches!(r, Role::Timer | Role::LikelyTimer));
            timers.for_each(|role| *role = Role::MaybeTimer);
        }
        if text.trim().is_empty() || !roles.is_empty() && roles.iter().all(|&r| r == Role::Timer) {
            continue;
        }
        let mut shape = String::new();
        let pieces = split.fields.iter().map(|field| field.before).chain([split.rest]);
        for (index, piece) in pieces.enumerate() {
            // A timer may change its unit with its value.
            let after_timer = index > 0 && roles[index - 1] == Role::Timer;
            let unit = after_timer.then(|| unit_length(piece)).flatten().unwrap_or(0);
            shape.extend((index > 0).then_some('#'));
            shape.extend(piece[unit..].chars().filter(|c| !c.is_whitespace()));
        }
        let speaker = split.fields.iter().find(|field| names_speaker(field.before));
        let leading = split.fields.first().filter(|field| {
            filter.has_ranks
                && roles[0] != Role::Timer
                && !field.before.contains(char::is_alphabetic)
        });
        let speaker = speaker.or(leading).and_then(|field| field.number.integer);
        let values = split.fields.iter().map(|field| field.number).zip(roles).collect();
        lines.push(Line { number: index + 1, text: text.trim().into(), shape, values, speaker });
    }
    lines
}

fn names_speaker(label: &str) -> bool {
    let last = label.split(|c: char| !c.is_alphabetic()).rfind(|word| !word.is_empty());
    let speakers = ["rank", "process", "proc", "task", "thread", "pe", "image", "myid"];
    last.is_some_and(|last| speakers.iter().any(|speaker| speaker.eq_ignore_ascii_case(last)))
}

/// What the baseline printed in one place. Its timers have the role [`Role::Timer`].
#[derive(Clone, Debug)]
pub(super) struct Text {
    name: String,
    pub lines: Vec<Line>,
    /// By shape, the scale of the values at each place in such lines.
    scales: HashMap<String, Vec<f64>>,
}

impl Text {
    /// Also returns how far the runs differ by rounding, if they do.
    pub fn learn(
        name: &str,
        runs: &[(&[u8], Duration)],
        filter: &Filter,
        allowance: &Allowance,
    ) -> Result<(Self, Option<Difference>), Mismatch> {
        let lines = read(runs[0].0, filter);
        let mut text = Self { name: name.into(), lines, scales: HashMap::new() };
        let others: Vec<_> = runs[1..].iter().map(|(bytes, _)| read(bytes, filter)).collect();
        let longest = runs.iter().map(|(_, wall)| wall.as_secs_f64()).fold(0.0, f64::max);
        text.measure_scales();
        for other in &others {
            for (index, theirs) in text.pair(other)? {
                let values = text.lines[index].values.iter_mut().zip(&theirs.values);
                let alone = theirs.values.len() <= 2;
                for ((number, role), (other, _)) in values.filter(|((a, _), (b, _))| !a.same(b)) {
                    let is_seconds =
                        |n: &Number| (0.0..=longest).contains(&n.value) && n.decimals > 0;
                    let is_timer = match role {
                        Role::MaybeTimer | Role::LikelyTimer => true,
                        Role::Unnamed if alone && is_seconds(number) && is_seconds(other) => {
                            allowance.excuse(number, other, 0.0, false).is_none()
                        }
                        _ => false,
                    };
                    if is_timer {
                        *role = Role::Timer;
                    }
                }
            }
        }
        text.settle_timers(!others.is_empty());
        text.measure_scales();
        let mut noise = None;
        for other in &others {
            let difference = text.compare_lines(other, Some(allowance))?;
            noise = noise.into_iter().chain(difference).reduce(Difference::max);
        }
        Ok((text, noise))
    }

    /// A place that holds a timer in one line holds one in every line of that shape.
    fn settle_timers(&mut self, repeated: bool) {
        let mut timers = std::collections::HashSet::new();
        for line in &self.lines {
            let places =
                line.values.iter().enumerate().filter(|(_, (_, role))| *role == Role::Timer);
            timers.extend(places.map(|(place, _)| (line.shape.clone(), place)));
        }
        for line in &mut self.lines {
            for (place, (number, role)) in line.values.iter_mut().enumerate() {
                let is_timer = match role {
                    Role::LikelyTimer if !repeated || !is_convincing(number) => true,
                    Role::LikelyTimer | Role::MaybeTimer => {
                        timers.contains(&(line.shape.clone(), place))
                    }
                    _ => false,
                };
                if is_timer {
                    *role = Role::Timer;
                }
            }
        }
    }

    fn measure_scales(&mut self) {
        let mut columns: HashMap<&str, Vec<Vec<f64>>> = HashMap::new();
        for line in &self.lines {
            let columns =
                columns.entry(&line.shape).or_insert_with(|| vec![Vec::new(); line.values.len()]);
            for (column, (number, role)) in columns.iter_mut().zip(&line.values) {
                column.extend((*role != Role::Timer).then_some(number.value));
            }
        }
        let scale = |column: Vec<f64>| acctune_scale::of(column.iter().copied());
        let scales = columns
            .into_iter()
            .map(|(shape, columns)| (shape.to_owned(), columns.into_iter().map(scale).collect()));
        self.scales = scales.collect();
    }

    pub fn values(&self) -> impl Iterator<Item = (&Line, &Number)> {
        self.lines.iter().flat_map(|line| {
            let results =
                line.values.iter().filter(|(n, role)| *role != Role::Timer && !n.overflowed);
            results.map(move |(number, _)| (line, number))
        })
    }

    /// `None` means identical. Without an allowance, nothing else will do.
    pub fn compare(
        &self,
        bytes: &[u8],
        filter: &Filter,
        allowance: Option<&Allowance>,
    ) -> Result<Option<Difference>, Mismatch> {
        self.compare_lines(&read(bytes, filter), allowance)
    }

    fn compare_lines(
        &self,
        lines: &[Line],
        allowance: Option<&Allowance>,
    ) -> Result<Option<Difference>, Mismatch> {
        let mut largest: Option<Difference> = None;
        for (index, theirs) in self.pair(lines)? {
            let ours = &self.lines[index];
            for (place, ((a, role), (b, _))) in ours.values.iter().zip(&theirs.values).enumerate() {
                if *role == Role::Timer || a.same(b) {
                    continue;
                }
                let scale = self.scales[&ours.shape].get(place).copied().unwrap_or(0.0);
                let excuse = allowance.and_then(|r| r.excuse(a, b, scale, *role == Role::Residual));
                let difference = excuse.ok_or_else(|| self.mismatch(Some(ours), Some(theirs)))?;
                largest = Some(largest.unwrap_or_default().max(difference));
            }
        }
        Ok(largest)
    }

    /// Gives each of our lines its counterpart. Ranks and sorted profiles may interleave their
    /// lines in any way, but lines of one shape from one speaker keep their order.
    fn pair<'a>(&self, theirs: &'a [Line]) -> Result<Vec<(usize, &'a Line)>, Mismatch> {
        let key = |line: &Line| (line.speaker, line.values.len());
        let alike = |a: &Line, b: &Line| a.shape == b.shape && key(a) == key(b);
        let ours = &self.lines;
        let Some(first) = (0..ours.len().max(theirs.len()))
            .find(|&at| !ours.get(at).zip(theirs.get(at)).is_some_and(|(a, b)| alike(a, b)))
        else {
            return Ok(theirs.iter().enumerate().collect());
        };
        let order = |lines: &[Line]| {
            let mut order: Vec<usize> = (0..lines.len()).collect();
            order.sort_by_key(|&at| (&lines[at].shape, key(&lines[at])));
            order
        };
        let pairs = order(ours).into_iter().zip(order(theirs));
        let mut pairs: Vec<_> = pairs.map(|(a, b)| (a, &theirs[b])).collect();
        if ours.len() != theirs.len() || !pairs.iter().all(|&(a, b)| alike(&ours[a], b)) {
            return Err(self.mismatch(ours.get(first), theirs.get(first)));
        }
        pairs.sort_by_key(|&(index, _)| index);
        Ok(pairs)
    }

    fn mismatch(&self, expected: Option<&Line>, found: Option<&Line>) -> Mismatch {
        const SHOWN: usize = 200;
        let number = found.or(expected).map_or(0, |line| line.number);
        // Of a long line, show the part where the two first differ.
        let same = expected.zip(found).map_or(0, |(a, b)| {
            a.text.chars().zip(b.text.chars()).take_while(|(a, b)| a == b).count()
        });
        let skipped = if same < SHOWN * 3 / 4 { 0 } else { same - SHOWN / 2 };
        let show = |line: Option<&Line>| match line {
            Some(line) => line.text.chars().skip(skipped).take(SHOWN).collect(),
            None => "(no more lines)".to_owned(),
        };
        let place = format!("line {number} of {}", self.name);
        Mismatch { place, expected: show(expected), found: show(found) }
    }
}

/// Whether a number has too many digits to be a coarse timer, such as 4.00000019E-03.
fn is_convincing(number: &Number) -> bool {
    let rounded = format!("{:.*e}", CONVINCING_DIGITS - 1, number.value.abs());
    let digits = rounded.split('e').next().unwrap_or_default().replace('.', "");
    digits.trim_end_matches('0').len() >= CONVINCING_DIGITS - 1 && number.value.is_finite()
}
