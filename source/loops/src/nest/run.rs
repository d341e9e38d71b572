//! The bounds of a loop as text, from which rewrites make other loops.

use acctune_source::Span;

use super::printer::Printer;
use crate::analysis::Access;
use crate::analysis::syntax::{bounds, words};

/// The text of a loop that counts up in steps of one, from which other loops can be made.
pub(crate) struct Run {
    pub index: String,
    /// The type of the index.
    pub spelling: String,
    /// The loop's header declares it.
    pub declares: bool,
    pub first: String,
    /// Its number of iterations, in 64 bits and never negative.
    pub count: String,
    limit: String,
    inclusive: bool,
}

impl Run {
    /// `None` for a loop that steps otherwise, or whose bounds might change, or change their meaning
    /// in other arithmetic.
    pub fn of(out: &mut Printer, id: usize) -> Option<Self> {
        let (analysis, facts) = (out.analysis, &out.analysis.loops[id]);
        let (context, counted) = (&analysis.context, facts.counted()?);
        let is_signed =
            |bound| context.integer_type(bound).map_or(context.fortran(), |own| own.signed);
        let signed = analysis.index_type(id).signed && bounds(counted).all(is_signed);
        let mut reads =
            analysis.inside(id).iter().filter(|a| !a.is_index && counted.header.contains(a.span));
        let is_kept = |read: &Access| {
            !analysis
                .inside(id)
                .iter()
                .any(|write| write.writes() && analysis.may_overlap(read, write))
                || facts.is_parallel()
                    && read.root != counted.index
                    && !facts.variables.contains_key(&read.root)
        };
        let sound = facts.runs_to_its_end()
            && analysis.comparable_ends(id).is_some()
            && counted.constant_step() == Some(1)
            && analysis.has_room_above(id)
            && (signed || analysis.interval(&counted.start).low >= 0)
            && counted.start.span.end < counted.limit.span.start
            && !analysis.calls.iter().any(|call| counted.header.contains(call.span))
            && reads.all(is_kept);
        sound.then_some(())?;
        let spelling = if counted.declares_index {
            let lead = context.file.text(Span::new(counted.header.start, counted.start.span.start));
            let (name, own) = words(&lead)
                .skip(1)
                .collect::<Vec<_>>()
                .split_last()
                .map(|(name, own)| (*name, own.join(" ")))?;
            let text = lead.split_once('(')?.1.rsplit_once(name)?.0.trim().to_owned();
            (name == counted.index && !own.contains("auto") && !own.contains("register"))
                .then_some(text)?
        } else {
            out.type_of(&counted.index)
        };
        let (first, limit) = (out.operand(&counted.start), out.operand(&counted.limit));
        let slack = i64::from(counted.inclusive);
        let wide = if context.fortran() {
            out.call("int", &[&limit, "8"])
        } else {
            format!("(long){limit}")
        };
        let width = match first.parse::<i64>() {
            Ok(first) => plus(&wide, slack - first),
            Err(_) => plus(&format!("{wide} - {first}"), slack),
        };
        let mut run = Self {
            index: out.index(counted),
            spelling,
            declares: counted.declares_index,
            first,
            count: String::new(),
            limit,
            inclusive: counted.inclusive,
        };
        run.count = match context.fortran() {
            true => out.call("max", &["0_8", &width]),
            false => format!("({} ? {width} : 0)", run.runs()),
        };
        Some(run)
    }

    /// That a value from the first onwards is still one of the loop's.
    pub fn holds(&self, value: &str) -> String {
        format!("{value} {} {}", if self.inclusive { "<=" } else { "<" }, self.limit)
    }

    /// That the loop has an iteration.
    pub fn runs(&self) -> String {
        self.holds(&self.first)
    }

    /// The index in the last iteration, if there is one.
    pub fn last(&self) -> String {
        plus(&self.limit, i64::from(self.inclusive) - 1)
    }

    /// The index after `done` iterations.
    pub fn after(&self, done: &str) -> String {
        if self.first == "0" { done.to_owned() } else { format!("{} + {done}", self.first) }
    }

    /// Starts a loop of this index over part of its values.
    pub fn begin_part(&self, out: &mut Printer, first: &str, end: &str) {
        out.begin_typed_range(self.declares.then_some(&self.spelling), &self.index, first, end);
    }
}

/// `text` with a number added.
pub(crate) fn plus(text: &str, offset: i64) -> String {
    match offset {
        0 => text.to_owned(),
        _ => format!("{text} {} {}", if offset < 0 { '-' } else { '+' }, offset.unsigned_abs()),
    }
}
