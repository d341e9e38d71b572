//! Regions whose directives lie under `#if`, as they do beside OpenMP twins: finding what the groups
//! mean, and putting new directives under the same conditions.

use crate::model::{Condition, ConditionTest, Guard, Language, Span};
use crate::text::{Joined, Layout, Tokens, join_c_line};

#[derive(Clone, Copy, PartialEq, Eq)]
enum LineKind {
    /// `#if`, `#elif`, `#else` or `#endif`.
    Branching,
    /// Blank, a comment, or OpenMP.
    Idle,
    Directive,
    Code,
}

/// A line, with those that a backslash joins to it.
struct GuardedLine {
    span: Span,
    kind: LineKind,
    /// What must hold for it to be compiled, as far as the text shows.
    under: Vec<Condition>,
}

/// How the lines of one region are told apart.
#[derive(Clone, Copy)]
pub struct Spelling<'a> {
    pub language: Language,
    /// That of the region's directive, which may be a macro.
    pub sentinel: &'a [u8],
}

impl Spelling<'_> {
    fn kind(self, line: &[u8]) -> LineKind {
        let text = line.trim_ascii();
        let starts = |text: &[u8], word: &[u8]| {
            text.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        let pragma = text
            .strip_prefix(b"#")
            .and_then(|rest| rest.trim_ascii_start().strip_prefix(b"pragma"))
            .map(<[u8]>::trim_ascii_start);
        let comment = match self.language {
            Language::FortranFixed if line.first().is_some_and(|c| b"cC*".contains(c)) => {
                Some(&line[1..])
            }
            Language::FortranFixed if line.starts_with(b"     !") => None,
            Language::FortranFixed | Language::FortranFree => text.strip_prefix(b"!"),
            Language::C | Language::Cpp => None,
        };
        let is_c_comment = text.starts_with(b"//")
            || text.starts_with(b"/*")
                && text.windows(2).position(|pair| pair == b"*/") == Some(text.len() - 2);
        match (pragma, comment) {
            _ if starts(text, self.sentinel) => LineKind::Directive,
            (Some(rest), _) if rest.starts_with(b"acc") => LineKind::Directive,
            (Some(rest), _) if rest.starts_with(b"omp") => LineKind::Idle,
            (_, Some(rest)) if starts(rest, b"$acc") => LineKind::Directive,
            (_, Some(rest)) if starts(rest, b"$omp") || !rest.starts_with(b"$") => LineKind::Idle,
            _ if text.is_empty() || is_c_comment && !self.language.is_fortran() => LineKind::Idle,
            _ => LineKind::Code,
        }
    }

    /// `open` holds the condition of each group that is open at the start.
    fn lines(self, bytes: &[u8], span: Span, open: &[Condition]) -> Option<Vec<GuardedLine>> {
        let bytes = bytes.get(..span.end)?;
        let mut groups: Vec<_> = open.iter().map(|condition| vec![condition.clone()]).collect();
        let (mut lines, mut joined, mut at) = (Vec::new(), Joined::default(), span.start);
        while at < span.end {
            let rest = &bytes[at..];
            let is_hash = rest.iter().find(|byte| !b" \t".contains(byte)) == Some(&b'#');
            let mut end = at + rest.split_inclusive(|&byte| byte == b'\n').next()?.len();
            let mut kind = self.kind(&bytes[at..end]);
            if is_hash || kind == LineKind::Directive && !self.language.is_fortran() {
                end = join_c_line(bytes, at, !self.language.is_fortran(), &mut joined);
            }
            if is_hash && follow(&joined, &mut groups)? {
                kind = LineKind::Branching;
            }
            lines.push(GuardedLine { span: Span::new(at, end), kind, under: groups.concat() });
            at = end;
        }
        Some(lines)
    }
}

/// Obeys a preprocessor line, and says whether it branches. `None` if it has no `#if`.
fn follow(line: &Joined, groups: &mut Vec<Vec<Condition>>) -> Option<bool> {
    let tokens = line.lex(false);
    let (command, rest) = (tokens.word(1), tokens.from(2));
    let defined =
        |name: &str, holds| Condition { test: ConditionTest::Defined(name.into()), holds };
    let own = || match rest.iter().map(|token| token.text.as_str()).collect::<Vec<_>>()[..] {
        [name, ..] if command.ends_with("def") => defined(name, !command.ends_with("ndef")),
        ["defined", name] | ["defined", "(", name, ")"] => defined(name, true),
        ["!", "defined", name] | ["!", "defined", "(", name, ")"] => defined(name, false),
        _ => Condition { test: ConditionTest::Expression(rest.spell()), holds: true },
    };
    match command {
        "if" | "ifdef" | "ifndef" => groups.push(vec![own()]),
        "elif" | "elifdef" | "elifndef" | "else" => {
            let group = groups.last_mut()?;
            group.last_mut()?.holds ^= true;
            group.extend((command != "else").then(own));
        }
        "endif" => _ = groups.pop()?,
        _ => return Some(false),
    }
    Some(true)
}

fn contradicts(line: &GuardedLine, known: &[Condition]) -> bool {
    line.under.iter().any(|own| known.iter().any(|k| k.test == own.test && k.holds != own.holds))
}

/// The guard of the region on the lines `own`, whose directive is at `directive`, and those lines
/// widened to whole groups if that adds no code. `None` where a group that crosses their edge gives
/// the region another shape in some build.
pub fn find(
    bytes: &[u8],
    layout: &Layout,
    spelling: Spelling,
    own: Span,
    directive: Span,
) -> Option<(Guard, Span)> {
    let marks = |span: Span| {
        let before = |offset| layout.marks.partition_point(|&(at, _)| at < offset);
        &layout.marks[before(span.start)..before(span.end)]
    };
    let line_start =
        |at: usize| bytes[..at].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
    let whole = marks(own).iter().map(|&(_, group)| layout.groups[group]).reduce(Span::to)?.to(own);
    let whole = Span::new(line_start(whole.start), whole.end);
    let lines = spelling.lines(bytes, whole, &[])?;
    let branching = lines.iter().filter(|line| line.kind == LineKind::Branching).count();
    let first = lines.iter().position(|line| line.span.end > directive.start)?;
    let conditions = lines[first].under.clone();
    let openacc = [Condition { test: ConditionTest::Defined("_OPENACC".into()), holds: true }];
    let known = [&conditions[..], &openacc].concat();
    let tail = queue_clauses(bytes, spelling.language, &lines[first..]);
    let counts = |line: &&GuardedLine| {
        matches!(line.kind, LineKind::Directive | LineKind::Code) && !contradicts(line, &known)
    };
    let varies = |line: &&GuardedLine| {
        !line.under.iter().all(|condition| known.contains(condition))
            && !tail.is_some_and(|tail| tail.contains(line.span))
    };
    let varying: Vec<Span> = lines.iter().filter(counts).filter(varies).map(|l| l.span).collect();
    let is_settled = |group: &Span| {
        let next = varying.partition_point(|line| line.start < group.start);
        varying.get(next).is_none_or(|line| line.start >= group.end)
    };
    let opened = marks(whole).iter().filter(|&&(at, group)| layout.groups[group].start == at);
    let (settled, open): (Vec<Span>, Vec<Span>) =
        opened.map(|&(_, group)| layout.groups[group]).partition(is_settled);
    // A directive outside the guard may also serve a construct that another build opens.
    let is_loose = |line: &GuardedLine| {
        line.kind == LineKind::Directive
            && conditions.iter().any(|c| !line.under.contains(c) && !openacc.contains(c))
    };
    let has_rival = || {
        let above = bytes[..whole.start].rsplit(|&byte| byte == b'\n').skip(1);
        let above = above.filter(|line| !line.trim_ascii_start().starts_with(b"#"));
        let mut above = above.take_while(|line| spelling.kind(line) != LineKind::Code);
        above.any(|line| spelling.kind(line) == LineKind::Directive && opens_construct(line))
            || lines.iter().any(|l| l.kind == LineKind::Directive && contradicts(l, &conditions))
    };
    let above = settled.iter().filter(|group| group.start < own.start).count();
    let below = settled.iter().filter(|group| group.end > own.end).count();
    let widens = lines.iter().filter(counts).all(|line| own.contains(line.span));
    let is_sound = branching == marks(whole).len()
        && (widens || above == conditions.len())
        && open.iter().all(|group| own.contains(*group))
        && !(lines.iter().filter(counts).any(is_loose) && (has_rival() || !open.is_empty()));
    let (cut, span) = if widens { ((0, 0), whole) } else { ((above, below), own) };
    let queue_clauses_from = tail.map(|tail| tail.start);
    is_sound.then_some((Guard { conditions, settled, cut, queue_clauses_from }, span))
}

fn words(line: &[u8]) -> impl Iterator<Item = String> {
    let words = line.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
    words.filter(|word| !word.is_empty()).map(|word| String::from_utf8_lossy(word).to_lowercase())
}

fn opens_construct(line: &[u8]) -> bool {
    words(line).take(3).all(|word| word != "end")
        && words(line).take(3).any(|word| matches!(&*word, "parallel" | "kernels" | "serial"))
}

/// A free-form directive's text after its sentinel, without a comment.
fn clauses(line: &[u8]) -> &[u8] {
    let text = line.trim_ascii();
    let text = &text[text.iter().position(|byte| b" \t&".contains(byte)).unwrap_or(text.len())..];
    text.split(|&byte| byte == b'!').next().unwrap_or_default().trim_ascii()
}

/// The one group that ends the directive which starts `lines`, if it only chooses the queue.
fn queue_clauses(bytes: &[u8], language: Language, lines: &[GuardedLine]) -> Option<Span> {
    let text = |line: &GuardedLine| clauses(&bytes[line.span.range()]);
    let continues = |line: &&GuardedLine| match line.kind {
        LineKind::Directive => text(line).ends_with(b"&"),
        kind => kind == LineKind::Idle,
    };
    let depth = lines.first().filter(|_| language == Language::FortranFree)?.under.len();
    let rest = &lines[lines.iter().take_while(continues).count()..];
    let group = &rest[..rest.iter().take_while(|line| line.under.len() > depth).count()];
    let picks_queue = |line: &GuardedLine| match line.kind {
        LineKind::Directive => {
            let mut joined = Joined::default();
            text(line).iter().for_each(|&byte| joined.push(byte.to_ascii_lowercase(), 0));
            let tokens = joined.lex(true);
            let mut at = usize::from(tokens.word(0) == "&");
            while matches!(tokens.word(at), "async" | "wait") {
                at = tokens.parenthesised(at + 1).map_or(at + 1, |(_, after)| after);
            }
            at == tokens.len()
        }
        kind => kind != LineKind::Code,
    };
    let ends_it = group.iter().any(|line| line.kind == LineKind::Directive);
    (ends_it && group.iter().all(picks_queue)).then_some(group.first()?.span.to(group.last()?.span))
}

/// A changed region's `text`, with the guard's conditions around each directive that lacks them, and
/// without the groups that lost their only directive. `atomic` and `cache` stay as they are.
pub fn protect(text: &[u8], spelling: Spelling, guard: &Guard, end: &str) -> Vec<u8> {
    let (conditions, all) = (&guard.conditions, Span::new(0, text.len()));
    let Some(lines) = spelling.lines(text, all, &conditions[..guard.cut.0]) else {
        return text.to_vec();
    };
    let missing = |line: &GuardedLine| -> Vec<&Condition> {
        let mut head = words(&text[line.span.range()]).take(3);
        let wanted = line.kind == LineKind::Directive
            && !contradicts(line, conditions)
            && !head.any(|word| word == "atomic" || word == "cache");
        conditions.iter().filter(|condition| wanted && !line.under.contains(condition)).collect()
    };
    let emptied = |pair: &[GuardedLine]| {
        pair.iter().all(|line| line.kind == LineKind::Branching)
            && pair[0].under.len() > pair[1].under.len()
            && words(&text[pair[0].span.range()]).next().is_some_and(|w| w.starts_with("if"))
            && pair[0].under.last().is_some_and(|own| conditions.contains(own))
    };
    let mut result = Vec::with_capacity(text.len());
    let mut rest = &lines[..];
    while let Some(first) = rest.first() {
        if rest.get(..2).is_some_and(emptied) {
            rest = &rest[2..];
            continue;
        }
        let needed = missing(first);
        let length = rest.iter().take_while(|line| !needed.is_empty() && missing(line) == needed);
        let (run, after) = rest.split_at(length.count().max(1));
        needed.iter().for_each(|condition| result.extend((condition.opening() + end).bytes()));
        result.extend(&text[first.span.to(run[run.len() - 1].span).range()]);
        if !needed.is_empty() && !result.ends_with(b"\n") {
            result.extend(end.bytes());
        }
        result.extend(format!("#endif{end}").repeat(needed.len()).bytes());
        rest = after;
    }
    result
}
