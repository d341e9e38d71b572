//! Writes the trip count of a gang loop as an expression for the host.

use acctune_source::{BinaryOp, Expr, ExprKind, Loop, Region, SourceFile, Symbol, UnaryOp};

use super::Style;

/// A sum of terms as the source spells them, divided by a step and rounded up.
#[derive(Clone, Debug, Default)]
struct Count {
    added: Vec<String>,
    subtracted: Vec<String>,
    offset: i64,
    step: i64,
    /// It is a constant of at least 1.
    positive: bool,
}

/// The product of the trip counts of collapsed loops.
#[derive(Clone, Debug)]
pub(crate) struct Trip {
    counts: Vec<Count>,
    /// Default integers may overflow, or do not match the kind of some term.
    wide: bool,
    /// The compiler may be able to work it out.
    foldable: bool,
}

impl Count {
    fn add(&mut self, file: &SourceFile, expr: &Expr, negative: bool) -> Option<()> {
        let text = file.text(expr.span);
        match &expr.kind {
            ExprKind::Int(value) if text.starts_with(|c: char| c.is_ascii_digit()) => {
                self.offset = self.offset.checked_add(if negative { -value } else { *value })?;
            }
            // The operands that come out of one macro share its span, and cannot be told apart.
            ExprKind::Binary { op: op @ (BinaryOp::Add | BinaryOp::Sub), left, right }
                if left.span.end <= right.span.start =>
            {
                self.add(file, left, negative)?;
                self.add(file, right, negative != (*op == BinaryOp::Sub))?;
            }
            ExprKind::Unary { op: UnaryOp::Negate, operand } if operand.span != expr.span => {
                self.add(file, operand, !negative)?;
            }
            _ if text.contains('\n') => return None,
            kind => {
                let loose = match kind {
                    ExprKind::Binary { op, .. } => {
                        !matches!(op, BinaryOp::Mul | BinaryOp::Div | BinaryOp::Pow)
                    }
                    ExprKind::Conditional { .. } | ExprKind::Unary { .. } => true,
                    _ => false,
                };
                let term = if loose { format!("({text})") } else { text.into_owned() };
                let (own, other) = match negative {
                    true => (&mut self.subtracted, &mut self.added),
                    false => (&mut self.added, &mut self.subtracted),
                };
                match other.iter().position(|cancelled| *cancelled == term) {
                    Some(at) => drop(other.remove(at)),
                    None => own.push(term),
                }
            }
        }
        Some(())
    }

    /// The sum plus `extra`.
    fn sum(&self, extra: i64) -> String {
        let offset = self.offset.saturating_add(extra);
        let mut text =
            if self.added.is_empty() { offset.to_string() } else { self.added.join(" + ") };
        self.subtracted.iter().for_each(|term| text += &format!(" - {term}"));
        if offset != 0 && !self.added.is_empty() {
            text += &format!(" {} {}", if offset < 0 { '-' } else { '+' }, offset.abs());
        }
        text
    }

    /// The count divided by `divisor`, rounded up.
    fn share(&self, divisor: i64, slash: &str) -> String {
        match self.step.saturating_mul(divisor) {
            1 => self.sum(0),
            divisor if self.added.is_empty() && self.subtracted.is_empty() => {
                ((self.offset + divisor - 1) / divisor).max(1).to_string()
            }
            divisor => format!("{}{slash}{divisor}", grouped(self.sum(divisor - 1))),
        }
    }

    /// That the loop runs at all. Nothing is subtracted, since C's unsigned bounds would wrap.
    fn runs(&self) -> String {
        let side = |terms: &[String], offset: i64| {
            Self { added: terms.to_vec(), offset: offset.max(0), ..Self::default() }.sum(0)
        };
        format!("{} > {}", side(&self.added, self.offset), side(&self.subtracted, -self.offset))
    }
}

fn grouped(text: String) -> String {
    let simple = text.chars().all(|c| c.is_alphanumeric() || "_%.".contains(c));
    if simple { text } else { format!("({text})") }
}

impl Trip {
    /// `None` where the host cannot work it out before the region. `changes` names what the region sets.
    pub fn of(
        file: &SourceFile,
        region: &Region,
        nest: &[&Loop],
        changes: impl Fn(&str) -> bool,
    ) -> Option<Self> {
        let fortran = file.language.is_fortran();
        if fortran && ["max", "min", "int"].iter().any(|name| region.symbol(name).is_some()) {
            return None;
        }
        let (mut counts, mut kinded, mut variables) = (Vec::new(), false, Vec::new());
        for counted in nest {
            let step = counted.constant_step().filter(|&step| step != 0)?;
            for bound in [&counted.start, &counted.limit] {
                if !is_known_to_host(bound, region, &changes) {
                    return None;
                }
                bound.walk(&mut |part| {
                    let symbol = part.path().and_then(|path| region.symbol(&path));
                    let varies =
                        |s: &&Symbol| s.declared && s.rank == 0 && (s.dummy || !s.constant);
                    variables
                        .extend(symbol.filter(varies).map(|_| file.text(part.span).into_owned()));
                    kinded |= symbol.is_some_and(|s| {
                        s.class == acctune_source::TypeClass::Integer
                            && s.type_spelling.len() > "integer".len()
                    });
                });
            }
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
        let doubtful: Vec<_> =
            self.counts.iter().filter(|count| !count.positive).map(Count::runs).collect();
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

/// Array elements may be current on the device alone, and so are left out.
fn is_known_to_host(expr: &Expr, region: &Region, changes: &dyn Fn(&str) -> bool) -> bool {
    let known = |inner: &Expr| is_known_to_host(inner, region, changes);
    match &expr.kind {
        _ if expr.constant().is_some() && expr.as_name().is_none() => true,
        ExprKind::Name { name, .. } => {
            !changes(name) && region.symbol(name).is_none_or(|s| !s.declared_inside && !s.optional)
        }
        ExprKind::Member { base, access, .. } => {
            let on_device = region
                .directive
                .variables("deviceptr")
                .any(|v| Some(v.name.as_str()) == expr.root());
            let whole = expr.path().is_some_and(|path| !changes(&path));
            whole && known(base) && !(on_device && *access == acctune_source::MemberAccess::Arrow)
        }
        ExprKind::Call { name, arguments, intrinsic: true }
            if matches!(name.as_str(), "size" | "lbound" | "ubound") =>
        {
            let array = arguments
                .first()
                .is_some_and(|array| is_known_to_host(array, region, &|_: &str| false));
            array && arguments.iter().skip(1).all(known)
        }
        ExprKind::Binary { .. }
        | ExprKind::Unary { .. }
        | ExprKind::Cast { .. }
        | ExprKind::Conditional { .. }
        | ExprKind::Call { intrinsic: true, .. } => expr.children().into_iter().all(known),
        _ => false,
    }
}
