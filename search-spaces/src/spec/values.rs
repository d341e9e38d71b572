//! Lists of values, and the patterns that select names.

use acctune_loops::Gangs;

/// Whole numbers at equal distances.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Steps {
    pub from: u32,
    pub step: u32,
    pub count: u32,
}

impl Steps {
    pub fn get(self, index: u64) -> u32 {
        self.from + self.step * index as u32
    }

    pub fn position(self, value: u32) -> Option<u64> {
        let offset = value.checked_sub(self.from)?;
        (offset % self.step == 0 && offset / self.step < self.count)
            .then(|| u64::from(offset / self.step))
    }
}

/// One entry of `num_gangs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum GangValue {
    Plain(Gangs),
    PerMultiprocessor(u32),
}

/// The values of `num_gangs`, of which there can be too many to list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct GangValues {
    pub listed: Vec<GangValue>,
    pub long: Option<Steps>,
}

impl GangValue {
    /// Reads `auto`, `sm`, `4*sm`, `trip` or `trip/4`.
    pub fn parse(word: &str) -> Option<Self> {
        let word = word.replace(' ', "");
        let count = |text: &str| text.parse::<u32>().ok().filter(|&count| count > 0);
        match word.as_str() {
            "auto" => Some(Self::Plain(Gangs::Auto)),
            "sm" => Some(Self::PerMultiprocessor(1)),
            "trip" => Some(Self::Plain(Gangs::PerTrip(1))),
            _ => match word.strip_prefix("trip/") {
                Some(divisor) => count(divisor).map(|each| Self::Plain(Gangs::PerTrip(each))),
                None => count(word.strip_suffix("*sm").or(word.strip_prefix("sm*"))?)
                    .map(Self::PerMultiprocessor),
            },
        }
    }
}

/// Whether `name` fits a pattern in which `*` stands for any text and `?` for any one character.
pub(crate) fn fits(pattern: &str, name: &str) -> bool {
    let name: Vec<char> = name.chars().collect();
    // reached[n]: the pattern so far can stand for the name's first n characters.
    let mut reached = vec![false; name.len() + 1];
    reached[0] = true;
    for symbol in pattern.chars() {
        if symbol == '*' {
            (1..reached.len()).for_each(|n| reached[n] |= reached[n - 1]);
        } else {
            for n in (1..reached.len()).rev() {
                reached[n] = reached[n - 1] && (symbol == '?' || symbol == name[n - 1]);
            }
            reached[0] = false;
        }
    }
    reached[name.len()]
}

/// Which of `names` the patterns select. A pattern that is one of the names selects only that,
/// since names of collapsed loops hold a `*` themselves. One that starts with `!` excludes.
pub(crate) fn select(patterns: &[String], names: &[&str]) -> Vec<usize> {
    let hits = |pattern: &str, name: &str| {
        if names.contains(&pattern) { pattern == name } else { fits(pattern, name) }
    };
    let (excluded, included): (Vec<_>, Vec<_>) =
        patterns.iter().partition(|pattern| pattern.starts_with('!'));
    (0..names.len())
        .filter(|&at| {
            included.is_empty() || included.iter().any(|pattern| hits(pattern, names[at]))
        })
        .filter(|&at| !excluded.iter().any(|pattern| hits(&pattern[1..], names[at])))
        .collect()
}
