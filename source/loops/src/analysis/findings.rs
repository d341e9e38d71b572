//! The findings about one region, and the questions about them that need no proof.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use acctune_source::{Span, Stmt};

use super::access::{Access, Call, Effect, common_depth};
use super::conflict::{Conflict, Mention};
use super::context::Context;
use super::facts::LoopFacts;
use super::stated::Header;
use super::syntax::excerpt;
use super::values::{self, Atoms};

/// The analysis of one region.
#[derive(Debug)]
pub struct Analysis<'a> {
    /// In source order.
    pub loops: Vec<LoopFacts<'a>>,
    /// In program order.
    pub accesses: Vec<Access>,
    pub calls: Vec<Call>,
    pub context: Context<'a>,
    pub body: &'a [Stmt],
    /// The scalars whose last value is needed afterwards.
    pub live: BTreeSet<String>,
    pub(super) atoms: Atoms,
    /// The accesses to each scalar and private array.
    pub(super) uses: BTreeMap<String, Vec<usize>>,
    /// One write for each variable and each way to it.
    pub(super) written: Vec<usize>,
    /// How many more pairs of accesses may be compared.
    pub(super) proofs_left: Cell<u32>,
}

impl Analysis<'_> {
    /// The access is to a copy that a clause, a declaration or a rule for loop indices made.
    pub fn is_private_copy(&self, access: &Access) -> bool {
        let stated = &self.context.stated;
        let headers = || access.loops.iter().map(|&id| stated.header(self.loops[id].counted()?));
        let directed = |header: Option<&Header>| header.is_some_and(|h| h.directed);
        let own_index = |&id: &usize| self.loops[id].index() == Some(&access.root);
        let index_depth = access.loops.iter().position(own_index);
        stated.private_to_construct.contains(&access.root)
            || self.context.symbol(&access.root).is_some_and(|s| s.declared_inside && !s.saved)
            || headers().flatten().any(|header| header.private.contains(&access.root))
            || index_depth.is_some_and(|depth| {
                let first = if self.context.fortran() { 0 } else { depth };
                headers().take(depth + 1).skip(first).any(directed)
            })
    }

    /// The accesses inside a loop, those of its header included.
    pub fn inside(&self, id: usize) -> &[Access] {
        let facts = &self.loops[id];
        let before = |position| self.accesses.partition_point(|access| access.position < position);
        &self.accesses[before(facts.start)..before(facts.end)]
    }

    /// The loop that a statement is.
    pub fn id_of(&self, stmt: &Stmt) -> Option<usize> {
        self.loops.iter().position(|facts| std::ptr::eq(facts.stmt, stmt))
    }

    /// `inner` is `outer` or lies inside it.
    pub fn encloses(&self, outer: usize, inner: usize) -> bool {
        (self.loops[outer].start..self.loops[outer].end).contains(&self.loops[inner].start)
    }

    /// It names one element, through no pointer that the region aims.
    pub fn is_element(&self, access: &Access) -> bool {
        !access.rebased
            && access.subscripts.iter().all(|s| self.atoms.mask_of(s) & values::WILD == 0)
    }

    /// The accesses to a scalar or a private array.
    pub fn uses(&self, root: &str) -> impl Iterator<Item = &Access> + Clone {
        self.uses.get(root).into_iter().flatten().map(|&id| &self.accesses[id])
    }

    /// `read` may get the value that `write` stores.
    pub fn reaches(&self, write: &Access, read: &Access) -> bool {
        let repeats = |&id: &usize| self.loops[id].start > read.covered_from;
        write.writes()
            && !read.writes()
            && write.position >= read.covered_from
            && (write.position < read.position
                || read.loops[..common_depth(write, read)].iter().any(repeats))
    }

    /// The loop's body, or its own header, declares the variable.
    pub fn declares(&self, id: usize, root: &str) -> bool {
        self.uses(root).filter(|access| access.loops.contains(&id)).any(|access| {
            let own = access.loops.last().and_then(|&inner| self.loops[inner].counted());
            access.effect == Effect::Declare
                || access.is_index && own.is_some_and(|l| l.declares_index)
        })
    }

    pub fn line(&self, span: Span) -> u32 {
        self.context.file.line_of(span.start)
    }
}

impl Analysis<'_> {
    fn site(&self, span: Span, writes: bool) -> Mention {
        Mention { span, line: self.line(span), text: excerpt(self.context.file, span), writes }
    }

    pub fn conflict(&self, reason: &str, first: &Access, second: Option<&Access>) -> Conflict {
        let site = |access: &Access| {
            let site = self.site(access.span, access.writes());
            if access.is_index { Mention { text: access.path.clone(), ..site } } else { site }
        };
        Conflict {
            reason: reason.to_owned(),
            variable: first.path.clone(),
            first: site(first),
            second: second.map(site),
        }
    }

    pub fn obstacle(&self, reason: &str, span: Span) -> Conflict {
        let first_line = self.context.file.lines.span_of(self.line(span));
        let first = self.site(Span::new(span.start, span.end.min(first_line.end)), false);
        Conflict { reason: reason.to_owned(), variable: String::new(), first, second: None }
    }

    /// Two accesses that may meet, with the reason that their names give.
    pub fn doubt(&self, first: &Access, second: &Access) -> Conflict {
        let reason = if self.proofs_left.get() == 0 {
            "the region has too many accesses to compare them all"
        } else if first.path == second.path {
            "two iterations may use the same element"
        } else if self.context.fortran() {
            "two names may share storage"
        } else {
            "two pointers may overlap, unless one is declared `restrict`"
        };
        self.conflict(reason, first, Some(second))
    }
}
