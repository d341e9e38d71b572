//! Whether the directives and jumps of several nests let them share loops.

use std::collections::BTreeSet;

use acctune_loops::analysis::Nest;
use acctune_loops::write::Style;
use acctune_source::{Directive, Loop, SourceFile};

use crate::hindrance::Hindrance;
use crate::text::clauses::SCHEDULE;

/// Nests that share their first `depth` loops. The last one's loops and clauses stay.
pub struct SharedLoops<'a> {
    pub file: &'a SourceFile,
    pub nests: Vec<&'a Nest<'a>>,
    pub last: &'a Nest<'a>,
    pub depth: usize,
    pub style: Style,
    /// The nests come from several regions.
    pub across: bool,
}

impl<'a> SharedLoops<'a> {
    /// `end` says why no more loops can be shared.
    pub fn new(
        file: &'a SourceFile,
        nests: Vec<&'a Nest<'a>>,
        depth: usize,
        end: Option<Hindrance>,
    ) -> Result<Self, Hindrance> {
        let last = nests[nests.len() - 1];
        let across = !std::ptr::eq(nests[0].region(), last.region());
        let shared_loops =
            Self { file, last, depth, across, style: Style::of(file, last.region()), nests };
        for (position, nest) in shared_loops.nests.iter().enumerate() {
            let refuse = |why| Hindrance::at(nest.stmt().span.start, why);
            let reaches_below = nest.levels().take(depth).enumerate().any(|(level, own)| {
                let collapsed =
                    own.directive.as_ref().and_then(|d| d.clause("collapse")?.constant());
                let tiled =
                    own.directive.as_ref().and_then(|d| d.clause("tile")).map(|c| c.values.len());
                level + collapsed.map(|n| n as usize).or(tiled).unwrap_or(1) > depth
            });
            if reaches_below {
                return Err(end.unwrap_or_else(|| {
                    refuse("one nest collapses more loops than the other has")
                }));
            }
            if nest.skips(depth) && position + 1 < shared_loops.nests.len() {
                return Err(refuse(
                    "a jump to the next iteration would pass over the loops that follow",
                ));
            }
            if nest.levels().nth(depth - 1).is_some_and(|own| own.body.is_empty()) {
                return Err(refuse("a loop is empty"));
            }
            let mut divided_below = false;
            nest.stmt().walk(&mut |stmt| {
                let shared =
                    |own: &Loop| nest.levels().take(depth).any(|level| std::ptr::eq(level, own));
                let directive = stmt
                    .as_loop()
                    .filter(|own| !shared(own))
                    .and_then(|own| own.directive.as_ref());
                divided_below |= directive.is_some_and(|directive| !directive.has("seq"));
            });
            if divided_below && !shared_loops.is_one_schedule() {
                return Err(refuse("the nests divide their loops among threads differently"));
            }
        }
        Ok(shared_loops)
    }

    /// The directives of a nest's shared loops.
    pub fn directives(&self, nest: &Nest<'a>) -> impl Iterator<Item = &'a Directive> {
        nest.levels().take(self.depth).filter_map(|own| own.directive.as_ref())
    }

    /// The same loops have the same levels of parallelism in every nest.
    pub fn is_one_schedule(&self) -> bool {
        let schedule = |nest: &Nest| -> Vec<_> {
            let clauses = |directive: &Directive| -> BTreeSet<_> {
                let own = directive.clauses.iter().filter(|c| {
                    SCHEDULE[..8].contains(&c.name.as_str()) && c.name != "independent"
                });
                own.map(|clause| (clause.name.clone(), clause.argument.clone())).collect()
            };
            nest.levels().take(self.depth).map(|own| own.directive.as_ref().map(clauses)).collect()
        };
        self.nests.iter().all(|nest| schedule(nest) == schedule(self.last))
    }
}
