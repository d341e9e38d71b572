//! The account of counts: what a loop's bounds may be, and what may be done with them.
//!
//! A directive makes the compiler work the count out before the loop starts. GCC converts the limit
//! to the index's type, subtracts in that type, and takes the result as signed. `collapse`
//! evaluates all the bounds first, and multiplies the counts in the type of the widest index.

use acctune_source::{BinaryOp, Expr, ExprKind, Extent, Integer, Loop, MemberAccess, Symbol};

use super::access::{Access, Effect, Storage};
use super::ends::Ends;
use super::findings::Analysis;
use super::header::Header;
use super::integers::{Interval, common};
use super::poly::Poly;
use super::stated::Promise;
use super::syntax::{bounds, control_key, is_real, operands, same};
use super::values::bit;

/// The most iterations that a 32-bit count is trusted with. The rest is room for threads that step
/// past the end.
const MOST_COUNTED: i128 = (1 << 31) - (1 << 26);

/// A loop from a small number to an unknown `int` is taken to stay within that.
const SMALL_START: i128 = 1 << 16;

/// Each thread steps by the loop's step times the number of threads, in the index's type. These
/// leave room for a million threads in 32 bits, and for any loop that ends in 64.
const LONGEST_STEPS: [u64; 2] = [1 << 11, 1 << 20];

/// With no more iterations, a thread for each can step once past the end within 32 bits.
const MODEST: i128 = 1 << 30;

impl<'a> Analysis<'a> {
    /// The values of an integer expression of the region.
    pub fn interval(&self, expr: &Expr) -> Interval {
        let index = |name: &str| {
            let around =
                |counted: &&Loop| counted.index == name && counted.body_span.contains(expr.span);
            let counting = self.loops.iter().filter(|facts| facts.countable);
            let counted = counting.filter_map(|facts| facts.counted()).rfind(around)?;
            // After an interchange the bounds may lie in the loop's own body.
            bounds(counted).all(|bound| bound.span.end <= expr.span.start).then_some(())?;
            let ends = Ends::of(counted, self.context.fortran())?;
            Some(Interval {
                low: self.interval(ends.lower).low,
                high: self.interval(ends.upper).high,
            })
        };
        self.context.interval(expr, &index)
    }

    /// The type of the loop's index. One that is out of sight is taken for 32 bits, and in C for
    /// unsigned, which allows least.
    pub fn index_type(&self, id: usize) -> Integer {
        let own = self.loops[id].counted().and_then(|counted| self.context.index_type(counted));
        own.unwrap_or(Integer { bits: 32, signed: self.context.fortran() })
    }

    /// The loop has at least one iteration whenever it is reached.
    pub fn surely_runs(&self, id: usize) -> bool {
        self.loops[id].trip().is_some_and(|trip| trip > 0)
    }

    /// The lower and the upper end of each direction in which the loop may run.
    fn spans_of(&self, counted: &Loop) -> Vec<[Interval; 2]> {
        match Ends::of(counted, self.context.fortran()) {
            Some(ends) => vec![[self.interval(ends.lower), self.interval(ends.upper)]],
            None => {
                let [start, limit] = [&counted.start, &counted.limit].map(|end| self.interval(end));
                vec![[start, limit], [limit, start]]
            }
        }
    }

    /// The widest that the loop's range can be.
    fn widest(&self, id: usize) -> i128 {
        let (facts, index) = (&self.loops[id], self.index_type(id));
        let Some(counted) = facts.counted() else { return i128::MAX };
        let known = self.context.index_type(counted).is_some();
        let (least, most) =
            if known { (index.least(), index.most()) } else { (i128::MIN, i32::MAX.into()) };
        let widths = self.spans_of(counted).into_iter().map(|[lower, upper]| {
            upper.high.min(most) - lower.low.max(least) + i128::from(counted.inclusive)
        });
        let step = counted.constant_step().map(|step| i128::from(step).abs());
        let exact = facts.trip().zip(step).map(|(trip, step)| i128::from(trip) * step);
        exact.or(widths.max()).unwrap_or(0).max(0)
    }

    /// Why a compiler could count the loop's iterations wrongly, if it were given a directive.
    pub(super) fn miscount(&self, id: usize) -> Option<&'static str> {
        let (counted, index) = (self.loops[id].counted()?, self.index_type(id));
        let spans = self.spans_of(counted);
        let limit = self.context.integer_type(&counted.limit);
        let unsigned = self.context.index_type(counted).is_some()
            && (!index.signed || limit.is_some_and(|limit| !common(index, limit).signed));
        // Elements that hold bounds, as a sparse matrix's do, are taken to be 0 or more.
        let looked_up = Ends::of(counted, self.context.fortran())
            .is_some_and(|ends| matches!(ends.lower.kind, ExprKind::Index { .. }));
        if unsigned && !looked_up && spans.iter().any(|[lower, _]| lower.low < 0) {
            return Some("its lower bound may be negative, and is compared as unsigned");
        }
        let slack = i128::from(counted.inclusive);
        if index.bits < 32 {
            let fits = |[lower, upper]: &[Interval; 2]| {
                lower.high <= upper.low + slack
                    && lower.low - slack >= index.least().min(-slack)
                    && upper.high + slack - lower.low.min(0) <= index.most()
            };
            return (!spans.iter().all(fits)).then_some("its count may not fit its narrow index");
        }
        let long = index.bits > 32;
        let step = counted.constant_step().map(i64::unsigned_abs);
        if step.is_some_and(|step| step > LONGEST_STEPS[usize::from(long)]) {
            return Some("its step, taken for all threads at once, may not fit its index");
        }
        let (widest, room) = (self.widest(id), Integer { signed: true, ..index }.most());
        let fits = match spans.iter().map(|[lower, upper]| upper.low - lower.high).max() {
            _ if long => step.is_some() || widest <= room + SMALL_START,
            Some(narrowest) if narrowest > MOST_COUNTED => return Some(TOO_LONG),
            _ => widest <= room + SMALL_START,
        };
        (!fits && !self.spans_an_array(&[id])).then_some(TOO_LONG)
    }

    /// The author's own directive collapses these loops in a `parallel` region.
    pub fn is_collapsed_already(&self, loops: &[usize]) -> bool {
        let by = |&id: &usize| {
            self.context.stated.collapsed.get(&control_key(self.loops[id].counted()?))
        };
        loops.first().and_then(by).is_some_and(|own| loops.iter().all(|id| by(id) == Some(own)))
    }

    /// The product of the loops' counts is no more than `most`, or memory limits it.
    fn are_within(&self, loops: &[usize], most: i128) -> bool {
        let count = |&id: &usize| self.loops[id].trip().map_or_else(|| self.widest(id), i128::from);
        let product = loops.iter().map(count).fold(1, i128::saturating_mul);
        let known = loops.iter().all(|&id| self.loops[id].trip().is_some());
        product <= most || !known && self.spans_an_array(loops)
    }

    /// One directive can count the iterations of these loops together, once
    /// [`must_not_be_negative`](Self::must_not_be_negative) is seen to.
    pub fn may_count_together(&self, loops: &[usize]) -> bool {
        let bits = loops.iter().map(|&id| self.index_type(id).bits).max();
        self.is_collapsed_already(loops)
            || bits > Some(32)
            || bits == Some(32) && self.are_within(loops, MOST_COUNTED)
    }

    /// Among the collapsed `loops`, even this one's count alone must not be negative, since it would
    /// wrap before it is widened.
    pub fn must_not_be_negative(&self, loops: &[usize], id: usize) -> bool {
        let own = self.index_type(id);
        let spelling =
            |id: usize| Some(&self.context.symbol(self.loops[id].index()?)?.type_spelling);
        let is_wider = |&other: &usize| match self.context.index_type(self.loops[other].counted()?)
        {
            Some(other) => Some(other.bits > own.bits),
            None => Some(spelling(other) != spelling(id)),
        };
        !own.signed
            && !self.is_collapsed_already(loops)
            && loops.iter().any(|other| is_wider(other) != Some(false))
    }

    /// The loops have so few iterations that each may have a thread of its own, and that their
    /// number fits a size clause.
    pub fn is_modest(&self, loops: &[usize]) -> bool {
        self.are_within(loops, MODEST)
    }

    /// The bounds of the loop `id` may be evaluated before the loops of `outer`, which lie around it
    /// and may have no iteration.
    pub fn may_hoist_bounds(&self, outer: &[usize], id: usize) -> bool {
        let Some(counted) = self.loops[id].counted() else { return false };
        let first = outer.first().and_then(|&first| self.loops[first].counted());
        let evaluated: Vec<&Expr> = first.into_iter().flat_map(bounds).collect();
        outer.iter().all(|&around| self.surely_runs(around))
            || self.is_collapsed_already(&[outer, &[id]].concat())
            || bounds(counted).all(|bound| self.cannot_fault(bound, &evaluated))
    }

    /// The loop runs up to a difference that is compared as unsigned, as in `j < m - 1`. That is huge
    /// where it should be negative, which does no harm while an empty loop lies around it.
    pub fn may_wrap(&self, id: usize) -> bool {
        let Some(counted) = self.loops[id].counted() else { return false };
        let limit = self.context.integer_type(&counted.limit);
        matches!(counted.limit.kind, ExprKind::Binary { op: BinaryOp::Sub, .. })
            && counted.limit.constant().is_none()
            && (!self.index_type(id).signed || limit.is_some_and(|own| !own.signed))
            && !self.context.fortran()
    }

    /// The expression may be evaluated where the original would not have, given that those of
    /// `evaluated` are.
    pub fn cannot_fault(&self, expr: &Expr, evaluated: &[&Expr]) -> bool {
        let safe = |part: &Expr| self.cannot_fault(part, evaluated);
        let anyway =
            |holds: &dyn Fn(&Expr) -> bool| evaluated.iter().any(|own| always_has(own, holds));
        let symbol = expr.path().and_then(|path| self.context.symbol(&path));
        // A C pointer or an array's descriptor may be read without what it leads to.
        let is_there = |symbol: &Symbol| {
            let indirect = self.context.fortran() && (symbol.pointer || symbol.allocatable);
            !symbol.optional && !symbol.volatile && (symbol.rank > 0 || !indirect)
        };
        match &expr.kind {
            _ if expr.constant().is_some() || anyway(&|part| same(part, expr)) => true,
            ExprKind::Real(_) | ExprKind::Bool(_) => true,
            ExprKind::Name { .. } => symbol.is_none_or(is_there),
            ExprKind::Member { base, access, .. } => {
                let sibling = |part: &Expr| matches!(&part.kind, ExprKind::Member { base: own, .. } if same(own, base));
                symbol.is_none_or(is_there)
                    && (anyway(&sibling) || *access != MemberAccess::Arrow && safe(base))
            }
            ExprKind::Index { base, subscripts } => {
                let inside = |symbol: &Symbol| {
                    let within = |(subscript, extent): (&Expr, &Extent)| {
                        let place =
                            subscript.constant().zip(extent.lower).map(|(at, lower)| at - lower);
                        place.zip(extent.size).is_some_and(|(at, size)| (0..size).contains(&at))
                    };
                    !symbol.pointer
                        && symbol.rank == subscripts.len()
                        && subscripts.iter().zip(&symbol.extents).all(within)
                };
                symbol.is_some_and(inside) && safe(base)
            }
            ExprKind::Binary { op: BinaryOp::Div | BinaryOp::Rem, left, right } => {
                self.interval(right).low > 0 && safe(left) && safe(right)
            }
            ExprKind::Binary { op: BinaryOp::Pow | BinaryOp::Shl | BinaryOp::Shr, left, right } => {
                right.constant().is_some_and(|count| count >= 0) && safe(left)
            }
            ExprKind::Call { name, arguments, intrinsic: true } => {
                let total = [
                    "min", "max", "abs", "labs", "int", "kind", "merge", "sizeof", "size",
                    "lbound", "ubound",
                ];
                let divides = ["mod", "modulo"].contains(&name.as_str())
                    && arguments.get(1).is_some_and(|by| self.interval(by).low > 0);
                (total.contains(&name.as_str()) || divides) && arguments.iter().all(safe)
            }
            ExprKind::Unary { .. }
            | ExprKind::Binary { .. }
            | ExprKind::Cast { .. }
            | ExprKind::Conditional { .. } => expr.children().into_iter().all(safe),
            _ => false,
        }
    }

    /// A section or a whole array in this Fortran expression may have a bound beyond 32 bits. Bounds
    /// that are not written here may, if the file has any integer of another kind.
    pub fn may_have_long_bounds(&self, expr: &Expr) -> bool {
        let context = &self.context;
        let is_long = |end: &Expr| {
            let Interval { low, high } = self.interval(end);
            let unseen = |own: &&Expr| {
                let symbol = own.path().and_then(|path| context.symbol(&path));
                symbol.is_some_and(|symbol| symbol.declared && symbol.integer.is_none())
            };
            low < i32::MIN.into() || high > i32::MAX.into() || operands(end).iter().any(unseen)
        };
        let is_open = |array: &Expr| {
            let symbol = array.path().and_then(|path| context.symbol(&path));
            let mut extents = symbol.iter().flat_map(|symbol| &symbol.extents);
            extents.any(|own| own.lower.is_none_or(|lower| i32::try_from(lower).is_err()))
        };
        let has_kinds = || {
            let text = context.file.bytes.to_ascii_lowercase();
            let mut after = text.windows(9).filter_map(|own| own.strip_prefix(b"integer"));
            after.any(|next| matches!(next.trim_ascii_start().first(), Some(b'(' | b'*')))
        };
        match &expr.kind {
            ExprKind::Index { base, subscripts } => subscripts.iter().any(|own| match &own.kind {
                ExprKind::Section { lower, upper, .. } => [lower, upper].into_iter().any(|end| {
                    end.as_deref().map_or_else(|| is_open(base) && has_kinds(), is_long)
                }),
                _ => false,
            }),
            _ if expr.path().is_some() => is_open(expr) && has_kinds(),
            _ => expr.children().into_iter().any(|part| self.may_have_long_bounds(part)),
        }
    }

    /// The ends of a loop that has an iteration just when comparing them as they are written says so.
    pub fn comparable_ends(&self, id: usize) -> Option<Ends<'a>> {
        let counted = self.loops[id].counted()?;
        let is_unsigned =
            |end: &Expr| self.context.integer_type(end).is_some_and(|own| !own.signed);
        let is_kept = !is_unsigned(&counted.start)
            || is_unsigned(&counted.limit) && self.interval(&counted.start).low >= 0;
        let whole = bounds(counted)
            .all(|bound| !self.context.fortran() || !is_real(bound, self.context.region));
        Ends::of(counted, self.context.fortran()).filter(|_| is_kept && whole)
    }

    /// One before the loop's first value is a value of its index, and is what `first - 1` gives.
    pub fn has_room_below(&self, id: usize) -> bool {
        self.loops[id].counted().is_some_and(|counted| {
            let signed = self
                .context
                .integer_type(&counted.start)
                .map_or(self.context.fortran(), |own| own.signed);
            signed && self.index_type(id).signed && self.has_room_above(id)
        })
    }

    /// The index can be stepped a little past the loop's limit, and the test still ends the loop.
    pub fn has_room_above(&self, id: usize) -> bool {
        let unequal =
            |counted| Header::of(self.context.file, counted).is_none_or(|own| own.unequal);
        self.index_type(id).bits >= 32
            && (self.context.fortran() || !self.loops[id].counted().is_none_or(unequal))
    }

    /// Some array in the innermost of these loops has an element for each of their iterations, so
    /// memory limits how many there are.
    pub fn spans_an_array(&self, loops: &[usize]) -> bool {
        let Some(&last) = loops.last() else { return false };
        let is_evidence = |access: &&Access| {
            let element = self.context.symbol(&access.path).and_then(|symbol| symbol.integer);
            // Arrays of bytes do pass 2³¹ elements, and a condition may pick a few iterations out.
            access.storage != Storage::Scalar
                && element.is_none_or(|integer| integer.bits >= 32 || loops.len() > 1)
                && (loops.len() > 1
                    || self.index_type(last).signed
                    || access.guard <= self.loops[last].depth)
        };
        // Iterations that are independent do not store in one element, however they find theirs.
        let promised = loops.iter().all(|&id| self.loops[id].promise == Promise::Independent);
        let stores_apart = |access: &Access| {
            let moves =
                access.subscripts.iter().fold(0, |mask, own| mask | self.atoms.mask_of(own));
            promised
                && (access.storage, access.effect) == (Storage::Shared, Effect::Write)
                && !access.atomic
                && access.guard <= self.loops[last].depth
                && loops.iter().all(|&id| moves & bit(self.loops[id].depth) != 0)
        };
        self.inside(last).iter().filter(is_evidence).any(|access| {
            stores_apart(access)
                || loops
                    .iter()
                    .all(|&id| access.subscripts.iter().any(|own| self.tells_apart(own, id, loops)))
        })
    }

    /// The subscript moves with the loop `id`, at a pace that none of the other `loops` shares.
    fn tells_apart(&self, subscript: &Poly, id: usize, loops: &[usize]) -> bool {
        let pace =
            |id: usize| subscript.coefficient(self.loops[id].atom).filter(|pace| !pace.is_zero());
        let Some(own) = pace(id) else { return false };
        loops.iter().filter(|&&other| other != id).all(|&other| match pace(other) {
            None => true,
            Some(others) => match own.as_constant().zip(others.as_constant()) {
                Some((a, b)) => {
                    let inner = if a.abs() < b.abs() { id } else { other };
                    let least = self.loops[inner].trip().map_or(2, i128::from).max(2);
                    a.abs().max(b.abs()) >= least * a.abs().min(b.abs())
                }
                None => own != others && own != others.times(-1),
            },
        })
    }
}

const TOO_LONG: &str =
    "its count may not fit the signed type of its index, as a 64-bit index's would";

/// Some part that is evaluated whenever `expr` is has the property.
fn always_has(expr: &Expr, holds: &dyn Fn(&Expr) -> bool) -> bool {
    let certain = match &expr.kind {
        ExprKind::Conditional { .. }
        | ExprKind::Binary { op: BinaryOp::And | BinaryOp::Or, .. } => 1,
        _ => usize::MAX,
    };
    holds(expr) || expr.children().into_iter().take(certain).any(|part| always_has(part, holds))
}
