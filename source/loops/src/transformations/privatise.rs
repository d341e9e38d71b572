//! Gives each iteration its own copy of a variable that they all use as scratch: a small local array,
//! or a scalar that is saved though nothing else names it.

use std::collections::BTreeSet;

use acctune_source::{Construct, Span, Symbol};
use acctune_steps::Step;

use crate::analysis::syntax::words;
use crate::analysis::{Access, Analysis, List, Storage};
use crate::nest::changes::Rewrite;
use crate::nest::draft::Draft;
use crate::nest::promises::with_clause;
use crate::transformation::{Findings, Transformation};

/// A longer array would fill a thread's local memory.
const MOST_ELEMENTS: i64 = 1024;

pub(super) struct Privatise;

impl Transformation<Rewrite> for Privatise {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let (mut edits, mut all) = (Vec::new(), BTreeSet::new());
        let is_kernels = analysis.context.region.construct == Construct::Kernels;
        // The innermost loop that has a variable to itself leaves the most loops parallel.
        for id in (0..analysis.loops.len())
            .rev()
            .filter(|&id| is_kernels && !analysis.loops[id].is_parallel())
        {
            let written =
                analysis.inside(id).iter().filter(|access| access.writes() && !access.is_index);
            let roots: BTreeSet<_> = written.map(|access| access.root.as_str()).collect();
            let own = roots.into_iter().filter(|root| is_scratch(analysis, id, root));
            let names: Vec<_> = own
                .filter_map(|root| analysis.name_in(List::Private, root))
                .filter(|name| !all.contains(name))
                .collect();
            let clause = draft.style.clause("private", names.join(draft.style.comma));
            if let Some(edit) =
                with_clause(analysis, draft.style, id, clause).filter(|_| !names.is_empty())
            {
                edits.push(edit);
                all.extend(names);
            }
        }
        if let Some(variable) = all.pop_first() {
            found.proven(Rewrite::new(Step::Privatise { variable }, edits));
        }
    }
}

/// Each iteration of the loop sets whatever it reads of the variable, and nothing else uses it.
fn is_scratch(analysis: &Analysis, id: usize, root: &str) -> bool {
    let (context, facts) = (&analysis.context, &analysis.loops[id]);
    let Some(symbol) = context.symbol(root).filter(|symbol| is_local(symbol)) else { return false };
    let is_own = |access: &Access| {
        access.loops.contains(&id)
            && access.path == root
            && !access.hidden
            && !access.atomic
            && !analysis.calls.iter().any(|call| call.span.contains(access.span))
            && (access.writes() || access.covered_from > facts.start)
    };
    let mut uses = analysis.accesses.iter().filter(|access| access.root == root);
    let is_shared = uses.clone().any(|access| access.storage == Storage::Shared)
        || analysis.live.contains(root);
    let is_dead = context.fortran() && !symbol.saved && !symbol.read_after;
    is_shared
        && !context.stated.private.contains(root)
        && uses.all(is_own)
        && (is_dead || is_named_only_in(analysis, symbol, facts.stmt.span))
}

fn is_local(symbol: &Symbol) -> bool {
    let elements = symbol.extents.iter().try_fold(1, |all: i64, own| all.checked_mul(own.size?));
    symbol.declared
        && !(symbol.global || symbol.dummy || symbol.pointer || symbol.reference || symbol.target)
        && !(symbol.aliased || symbol.allocatable || symbol.declared_inside || symbol.on_device)
        && elements.is_some_and(|count| count <= MOST_ELEMENTS)
}

/// Outside `span`, the procedure and those inside it name the variable only to declare it.
fn is_named_only_in(analysis: &Analysis, symbol: &Symbol, span: Span) -> bool {
    let (file, function) = (analysis.context.file, analysis.context.region.function.as_ref());
    let Some(function) = function.filter(|_| symbol.declaration.is_some()) else { return false };
    let inner = file.functions.iter().filter(|other| other.host.as_ref() == Some(&function.name));
    let whole = inner.fold(function.span, |whole, other| whole.to(other.span));
    let count = |span: Span| {
        words(&file.text(span)).filter(|word| word.eq_ignore_ascii_case(&symbol.name)).count()
    };
    // A macro, or a file that is included, could name it unseen.
    let is_open = words(&file.text(whole)).any(|word| word.eq_ignore_ascii_case("include"))
        || file.text(Span::new(0, whole.start)).lines().any(|line| {
            line.trim_start().starts_with('#') && words(line).any(|word| word == symbol.name)
        });
    !is_open && count(whole) == count(span) + 1
}
