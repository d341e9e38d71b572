//! Writes the trip count of a gang loop as an expression for the host.

use std::collections::BTreeSet;

use acctune_source::{Loop, Region, SourceFile, Symbol};

use super::Style;
use super::count::{Count, grouped};
use crate::analysis::syntax::is_hidden;

/// The product of the trip counts of collapsed loops.
#[derive(Clone, Debug)]
pub(crate) struct Trip {
    counts: Vec<Count>,
    /// Default integers may overflow, or do not match the kind of some term.
    wide: bool,
    /// The compiler may be able to work it out.
    foldable: bool,
}

impl Trip {
    /// `None` where it cannot be written. The host must be able to evaluate the bounds.
    pub fn of(file: &SourceFile, region: &Region, nest: &[&Loop]) -> Option<Self> {
        let fortran = file.language.is_fortran();
        if fortran && ["max", "min", "int"].iter().any(|name| is_hidden(file, region, name)) {
            return None;
        }
        let (mut counts, mut kinded, mut variables) = (Vec::new(), false, Vec::new());
        for counted in nest {
            let step = counted.constant_step().filter(|&step| step != 0)?;
            let mut unsigned = BTreeSet::new();
            for bound in [&counted.start, &counted.limit] {
                bound.walk(&mut |part| {
                    let symbol = part.path().and_then(|path| region.symbol(&path));
                    let varies =
                        |s: &&Symbol| s.declared && s.rank == 0 && (s.dummy || !s.constant);
                    variables
                        .extend(symbol.filter(varies).map(|_| file.text(part.span).into_owned()));
                    let integer = symbol.filter(varies).and_then(|own| own.integer);
                    unsigned.extend(integer.map(|own| !own.signed && own.bits >= 32));
                    kinded |= symbol.is_some_and(|s| {
                        s.class == acctune_source::TypeClass::Integer
                            && s.type_spelling.len() > "integer".len()
                    });
                });
            }
            // A negative bound would pass for a huge one, and the count for any number.
            (unsigned.len() < 2).then_some(())?;
            let positive = counted.trip().is_some_and(|trip| trip > 0);
            let offset = i64::from(counted.inclusive);
            let mut count =
                Count { offset, step: step.checked_abs()?, positive, ..Count::default() };
            count.add(file, &counted.limit, step < 0)?;
            count.add(file, &counted.start, step > 0)?;
            count.positive |=
                count.added.is_empty() && count.subtracted.is_empty() && count.offset > 0;
            counts.push(count);
        }
        let total =
            nest.iter().try_fold(1_u64, |total, counted| total.checked_mul(counted.trip()?));
        let small = total.is_some_and(|total| total < 1 << 30);
        let mut terms = counts.iter().flat_map(|count| count.added.iter().chain(&count.subtracted));
        let foldable = !terms.any(|term| variables.contains(term));
        Some(Self { counts, wide: nest.len() > 1 && !small || fortran && kinded, foldable })
    }

    /// For Fortran ranges that are given as their first and last value.
    pub fn of_ranges<'t>(ranges: impl Iterator<Item = (&'t str, &'t str)>) -> Self {
        let count = |(first, last): (&str, &str)| {
            let mut count = Count { offset: 1, step: 1, ..Count::default() };
            match first.parse::<i32>() {
                Ok(first) => count.offset -= i64::from(first),
                Err(_) => count.subtracted.push(grouped(first.to_owned())),
            }
            count.added.push(last.to_owned());
            count
        };
        Self { counts: ranges.map(count).collect(), wide: true, foldable: true }
    }

    fn product(&self, style: &Style, divisor: i64) -> String {
        let (times, slash) = if style.fortran() { ("*", "/") } else { (" * ", " / ") };
        if let [only] = &self.counts[..] {
            return only.share(divisor, slash);
        }
        let factor = |(n, count): (usize, &Count)| match (n == 0 && self.wide, style.fortran()) {
            (true, true) => format!("{}({}, 8)", style.keyword("int"), count.share(1, slash)),
            (true, false) => format!("(long){}", grouped(count.share(1, slash))),
            _ => grouped(count.share(1, slash)),
        };
        let product = self.counts.iter().enumerate().map(factor).collect::<Vec<_>>().join(times);
        if divisor == 1 {
            product
        } else {
            format!("({product} + {}){slash}{divisor}", divisor - 1)
        }
    }

    /// The trip count over `divisor`, rounded up, and at least 1. Where it may be a constant, it is
    /// at most `most_constant`.
    pub fn share(&self, style: &Style, divisor: u64, most_constant: Option<u32>) -> String {
        let mut value = self.product(style, i64::try_from(divisor.clamp(1, 1 << 30)).unwrap_or(1));
        let mut doubtful: Vec<_> =
            self.counts.iter().filter(|count| !count.positive).map(Count::runs).collect();
        doubtful.dedup();
        if style.fortran() && self.wide {
            value = style.clause("int", value);
        }
        if let Some(most) = most_constant.filter(|_| self.foldable) {
            value = match value.parse::<u64>() {
                Ok(number) => number.min(most.into()).to_string(),
                Err(_) if style.fortran() => style.clause("min", format!("{most}, {value}")),
                Err(_) if doubtful.is_empty() => format!("{value} < {most} ? {value} : {most}"),
                Err(_) => format!("({value} < {most} ? {value} : {most})"),
            };
        }
        match (doubtful.is_empty(), style.fortran()) {
            (true, _) => value,
            (false, true) => style.clause("max", format!("1, {value}")),
            (false, false) => format!("{} ? {value} : 1", doubtful.join(" && ")),
        }
    }

    /// The trip count in parentheses, from 1 to the largest default integer.
    pub fn whole(&self, style: &Style) -> String {
        let product = self.product(style, 1);
        match (self.wide, style.fortran()) {
            (true, true) => format!("(int(max(1_8, min(int({product}, 8), 2147483647_8))))"),
            _ => format!("({})", self.share(style, 1, None)),
        }
    }
}
