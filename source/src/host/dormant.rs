//! Code that another build would compile: dead branches of `#if`, the arguments that macros drop, and
//! Fortran's `!$` and `D` lines.

use crate::text::Layout;
use crate::{Language, Span};

pub struct Dormant<'a> {
    bytes: &'a [u8],
    fortran: bool,
    /// In file order.
    stretches: Vec<Span>,
    groups: Vec<Span>,
}

impl<'a> Dormant<'a> {
    /// `live` holds the span of every token or statement that is compiled, in order.
    pub fn of(bytes: &'a [u8], layout: &Layout, live: &[Span], language: Language) -> Self {
        let fortran = language.is_fortran();
        let is_dead = |stretch: &Span| {
            let next = live.partition_point(|span| span.end <= stretch.start);
            // A statement that goes on around the stretch says nothing about it.
            live.get(next)
                .is_none_or(|span| span.start >= stretch.end || span.start < stretch.start)
        };
        let between = layout.marks.windows(2).map(|pair| Span::new(pair[0].0, pair[1].0));
        let mut stretches: Vec<Span> = between.filter(is_dead).collect();
        stretches.extend(&layout.dropped);
        let mut start = 0;
        for line in bytes.split_inclusive(|&byte| byte == b'\n').take_while(|_| fortran) {
            let rest = match line {
                [b'c' | b'C' | b'*', b'$', rest @ ..] => Some(rest),
                _ => line.trim_ascii_start().strip_prefix(b"!$"),
            };
            if rest.and_then(<[u8]>::first).is_some_and(|byte| !byte.is_ascii_alphabetic()) {
                stretches.push(Span::new(start, start + line.len()));
            } else if language == Language::FortranFixed && matches!(line, [b'd' | b'D', ..]) {
                stretches.push(Span::new(start + 1, start + line.len()));
            }
            start += line.len();
        }
        stretches.sort_unstable();
        Self { bytes, fortran, stretches, groups: layout.groups.clone() }
    }

    /// The stretches that start inside `span`, each with its words.
    pub fn within(&self, span: Span) -> Vec<(Span, Vec<String>)> {
        let first = self.stretches.partition_point(|stretch| stretch.start < span.start);
        let own = self.stretches[first..].iter().take_while(|stretch| stretch.start < span.end);
        own.map(|&stretch| (stretch, self.words(stretch))).filter(|it| !it.1.is_empty()).collect()
    }

    /// The groups from `#if` to `#endif` that start inside `span`.
    pub fn groups_within(&self, span: Span) -> Vec<Span> {
        let first = self.groups.partition_point(|group| group.start < span.start);
        self.groups[first..].iter().copied().take_while(|group| group.start < span.end).collect()
    }

    fn words(&self, stretch: Span) -> Vec<String> {
        let text = String::from_utf8_lossy(self.bytes.get(stretch.range()).unwrap_or_default());
        let code = text.lines().map(str::trim_start).filter(|line| {
            let is_comment = match self.fortran {
                true => {
                    line.starts_with('!')
                        && !["!$ ", "!$\t", "!$&"].iter().any(|it| line.starts_with(it))
                }
                false => line.starts_with("//"),
            };
            let starts = |with: &str| {
                line.get(..with.len()).is_some_and(|start| start.eq_ignore_ascii_case(with))
            };
            starts("!$acc") || starts("#pragma acc") || !is_comment && !line.starts_with('#')
        });
        let fold = |word: &str| if self.fortran { word.to_lowercase() } else { word.to_owned() };
        let mut words: Vec<String> = code.flat_map(crate::words).map(fold).collect();
        words.sort_unstable();
        words.dedup();
        words
    }
}
