//! Regions on different `async` queues that use the same array.

use std::collections::HashMap;

use acctune_loops::analysis::{Access, Analysis, Effect, Storage};
use acctune_source::{Directive, DirectiveKind, Region, SourceFile, Span};

use crate::code::Code;
use crate::report::Findings;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Queue {
    Synchronous,
    Default,
    Numbered(i64),
}

impl Queue {
    /// `None` where it is only known at run time.
    fn of(directive: &Directive) -> Option<Self> {
        match directive.clause("async") {
            None => Some(Self::Synchronous),
            Some(clause) if clause.values.is_empty() => Some(Self::Default),
            Some(clause) => clause.constant().filter(|&number| number >= 0).map(Self::Numbered),
        }
    }
}

/// The accesses that may still be under way, within one function.
#[derive(Default)]
pub struct Queues {
    /// By array: the queue, the access, and whether it writes.
    pending: HashMap<String, Vec<(Queue, Span, bool)>>,
    /// The last region, and its function.
    last: (Span, Option<Span>),
}

impl Queues {
    pub fn check(&mut self, findings: &mut Findings, region: &Region, analysis: &Analysis) {
        let function = region.function.as_ref().map(|function| function.span);
        let (previous, previous_function) =
            std::mem::replace(&mut self.last, (region.span, function));
        if function != previous_function {
            self.pending.clear();
        }
        self.pass(findings.file, Span::new(previous.end, region.directive.span.end));
        let Some(queue) = Queue::of(&region.directive) else { return self.pending.clear() };
        let certain = |access: &&Access| {
            access.storage == Storage::Shared && access.effect != Effect::MayWrite && !access.atomic
        };
        let accesses = || analysis.accesses.iter().filter(certain);
        let clash = accesses().find_map(|access| {
            let earlier = self.pending.get(&access.path)?;
            Some((
                access,
                *earlier
                    .iter()
                    .find(|&&(other, _, writes)| other != queue && (writes || access.writes()))?,
            ))
        });
        if let Some((access, (other, span, writes))) = clash {
            let (name, wait) = match other {
                Queue::Numbered(number) => (format!("queue {number}"), format!("wait({number})")),
                _ => ("the default queue".to_owned(), "wait".to_owned()),
            };
            let verb = if writes { "writing" } else { "reading" };
            let message =
                format!("this region uses `{}` while {name} may still be {verb} it", access.path);
            findings
                .add(
                    Code::MissingWait,
                    access.span,
                    message,
                    format!("add `{wait}` to this region's directive"),
                )
                .label(span, format!("on {name}"));
            self.pending.clear();
        }
        for access in accesses().filter(|_| queue != Queue::Synchronous) {
            let entries = self.pending.entry(access.path.clone()).or_default();
            if !entries
                .iter()
                .any(|&(other, _, writes)| (other, writes) == (queue, access.writes()))
            {
                entries.push((queue, access.span, access.writes()));
            }
        }
    }

    /// Forgets what the text between two regions waits for.
    fn pass(&mut self, file: &SourceFile, between: Span) {
        let first =
            file.directives.partition_point(|directive| directive.span.start < between.start);
        let mut code = between;
        let mut text = Vec::new();
        for directive in file.directives[first..]
            .iter()
            .take_while(|directive| directive.span.start < between.end)
        {
            text.extend_from_slice(file.slice(Span::new(code.start, directive.span.start)));
            code.start = directive.span.end;
            let wait = directive.clause("wait");
            if wait.is_some() || directive.kind == DirectiveKind::Wait {
                let numbers: Option<Vec<i64>> = wait
                    .iter()
                    .flat_map(|clause| &clause.values)
                    .map(|value| value.constant())
                    .collect();
                let numbers = numbers.filter(|numbers| !numbers.is_empty());
                let goes_on = |queue: Queue| {
                    numbers.as_ref().is_some_and(|numbers| {
                        !numbers.iter().any(|&n| queue == Queue::Numbered(n))
                    })
                };
                self.pending
                    .values_mut()
                    .for_each(|entries| entries.retain(|entry| goes_on(entry.0)));
            }
        }
        // A call may wait, and after `else` or `case` the earlier region has not run.
        text.make_ascii_lowercase();
        let mut words = text.split(|byte| !byte.is_ascii_alphanumeric());
        if words.any(|word| {
            matches!(word, b"call" | b"wait" | b"else" | b"elseif" | b"case" | b"return")
        }) {
            self.pending.clear();
        }
    }
}
