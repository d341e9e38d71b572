//! "Did you mean …?"

/// The likeness above which a name is taken for a slip of the other.
const ALIKE: f64 = 0.8;

/// The likeness of a name that is one slip from the other, or part of it as `gangs` is of
/// `num_gangs`.
const CLOSE: f64 = 0.9;

/// The one of `known` that `name` probably meant.
pub fn suggest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase();
    let likeness = |other: &str| {
        let close = name.len() > 2 && other.contains(&name)
            || strsim::damerau_levenshtein(&name, other) == 1;
        strsim::jaro_winkler(&name, other).max(if close { CLOSE } else { 0.0 })
    };
    let scored = known.iter().map(|&other| (likeness(other), other));
    scored.filter(|&(score, _)| score > ALIKE).max_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}
