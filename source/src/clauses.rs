//! Parsing a directive's name and clauses.

use crate::names::Names;
use crate::text::{Kind, Macros, Token, Tokens};
use crate::{Clause, Directive, DirectiveKind, RoutineLevel, Span, Variable, expression};

/// Clauses whose argument is a list of variables.
const LISTS: &[&str] = &[
    "attach",
    "cache",
    "copy",
    "copyin",
    "copyout",
    "create",
    "delete",
    "detach",
    "device",
    "device_resident",
    "deviceptr",
    "firstprivate",
    "host",
    "link",
    "local",
    "mirror",
    "no_create",
    "present",
    "private",
    "reduction",
    "reflected",
    "updatein",
    "updateout",
    "use_device",
];

const OTHERS: &[&str] = &[
    "async",
    "auto",
    "bind",
    "capture",
    "collapse",
    "compare",
    "default",
    "default_async",
    "device_num",
    "device_type",
    "finalize",
    "gang",
    "if",
    "if_present",
    "independent",
    "nohost",
    "num_gangs",
    "num_workers",
    "read",
    "routine",
    "self",
    "seq",
    "tile",
    "update",
    "vector",
    "vector_length",
    "wait",
    "worker",
    "write",
];

/// Clauses that only the PGI Accelerator model has, besides its lists.
const LEGACY: &[&str] = &["kernel", "parallel", "unroll"];

/// The words, the kind, and whether that is PGI's spelling. Longer names come first.
const NAMES: &[(&[&str], DirectiveKind, bool)] = &[
    (&["parallel", "loop"], DirectiveKind::ParallelLoop, false),
    (&["kernels", "loop"], DirectiveKind::KernelsLoop, false),
    (&["serial", "loop"], DirectiveKind::SerialLoop, false),
    (&["enter", "data"], DirectiveKind::EnterData, false),
    (&["exit", "data"], DirectiveKind::ExitData, false),
    (&["data", "region"], DirectiveKind::Data, true),
    (&["region", "do"], DirectiveKind::KernelsLoop, true),
    (&["region", "for"], DirectiveKind::KernelsLoop, true),
    (&["parallel"], DirectiveKind::Parallel, false),
    (&["kernels"], DirectiveKind::Kernels, false),
    (&["serial"], DirectiveKind::Serial, false),
    (&["loop"], DirectiveKind::Loop, false),
    (&["data"], DirectiveKind::Data, false),
    (&["host_data"], DirectiveKind::HostData, false),
    (&["update"], DirectiveKind::Update, false),
    (&["wait"], DirectiveKind::Wait, false),
    (&["atomic"], DirectiveKind::Atomic, false),
    (&["cache"], DirectiveKind::Cache, false),
    (&["declare"], DirectiveKind::Declare, false),
    (&["routine"], DirectiveKind::Routine, false),
    (&["init"], DirectiveKind::Init, false),
    (&["shutdown"], DirectiveKind::Shutdown, false),
    (&["set"], DirectiveKind::Set, false),
    (&["compare"], DirectiveKind::Unknown, false),
    (&["region"], DirectiveKind::Kernels, true),
    (&["do"], DirectiveKind::Loop, true),
    (&["for"], DirectiveKind::Loop, true),
    (&["mirror"], DirectiveKind::Declare, true),
    (&["reflected"], DirectiveKind::Declare, true),
    (&["local"], DirectiveKind::Declare, true),
    (&["updatein"], DirectiveKind::Update, true),
    (&["updateout"], DirectiveKind::Update, true),
];

/// OpenACC or the PGI Accelerator model has a clause of this name.
pub fn is_known_clause(name: &str) -> bool {
    [LISTS, OTHERS, LEGACY].iter().any(|names| names.contains(&name))
}

/// A directive whose arguments still wait for the declarations that give them meaning.
#[derive(Clone)]
pub struct RawDirective {
    pub directive: Directive,
    /// Each clause's argument, expanded and without its modifier.
    pub arguments: Vec<Vec<Token>>,
    /// What is wrong with its syntax.
    pub fault: Option<String>,
    /// It lies in a header.
    pub foreign: bool,
    fortran: bool,
}

impl RawDirective {
    /// `tokens` follow the sentinel. The line is left for the caller to fill in.
    pub fn parse(sentinel: Span, tokens: &[Token], macros: &Macros, fortran: bool) -> Self {
        let mut tokens = tokens.to_vec();
        let span = tokens.last().map_or(sentinel, |last| sentinel.to(last.span));
        if tokens.name_at(0).is_some_and(|name| macros.is_defined(name) && !is_directive_word(name))
        {
            tokens = macros.expand(tokens);
        }
        let mut words: Vec<String> =
            tokens.iter().take(3).map(|t| t.text.to_ascii_lowercase().into()).collect();
        let mut used = 0;
        let is_end = fortran && words.first().is_some_and(|word| word.starts_with("end"));
        if is_end && words[0] == "end" {
            words.remove(0);
            used = 1;
        } else if is_end {
            words[0].drain(..3);
        }
        let matches = |name: &[&str]| {
            words.len() >= name.len() && name.iter().zip(&words).all(|(a, b)| a == b)
        };
        let (length, kind, legacy) = NAMES.iter().find(|(name, ..)| matches(name)).map_or(
            (tokens.len() - used, DirectiveKind::Unknown, false),
            |&(name, kind, legacy)| (name.len(), kind, legacy),
        );
        used += length;
        let name_span = if used == 0 { sentinel } else { tokens[..used].span() };
        let generated = tokens.first().is_some_and(|token| token.expanded);
        let directive = Directive {
            kind,
            is_end,
            legacy,
            line: 0,
            span,
            sentinel,
            name_span,
            clauses: Vec::new(),
            generated,
        };
        let mut raw =
            Self { directive, arguments: Vec::new(), fault: None, foreign: false, fortran };
        // `compare` is NVIDIA's own, and is passed over.
        if kind == DirectiveKind::Unknown && !matches(&["compare"]) {
            raw.fault = Some(format!(
                "`{}` is not an OpenACC directive",
                tokens.between(0, tokens.len().min(2)).spell()
            ));
        }
        // `wait(1)`, `cache(a)` and `routine(f)` read as a first clause.
        let first_clause = used - usize::from(used > 0 && tokens.word(used) == "(");
        raw.read_clauses(tokens.from(first_clause), macros);
        raw
    }

    fn read_clauses(&mut self, tokens: &[Token], macros: &Macros) {
        let mut at = 0;
        while let Some(token) = tokens.get(at) {
            if token.is(",") || token.is(";") {
                at += 1;
                continue;
            }
            let argument = tokens.parenthesised(at + 1);
            if !token.is_name() {
                self.fault = Some(format!("`{}` stands where a clause should", token.text));
                return;
            } else if argument.is_none() && tokens.word(at + 1) == "(" {
                self.fault = Some(format!("the `(` after `{}` is never closed", token.text));
                return;
            }
            let whole = &tokens[at..argument.map_or(at + 1, |(_, after)| after)];
            at += whole.len();
            let name = todays_name(&token.text.to_ascii_lowercase());
            if !token.expanded && !is_known_clause(&name) && macros.is_defined(&token.text) {
                let mut expanded = macros.expand(whole.to_vec());
                expanded.iter_mut().for_each(|token| token.expanded = true);
                let before = self.directive.clauses.len();
                self.read_clauses(&expanded, macros);
                if self.directive.clauses.len() > before {
                    continue;
                }
                // A macro that is empty now may not be in another build, so it stays in sight.
                self.add_clause(name, whole, None, macros);
                self.directive.clauses[before].from_macro = true;
            } else {
                self.add_clause(name, whole, argument.map(|(inside, _)| inside), macros);
            }
        }
    }

    fn add_clause(
        &mut self,
        name: String,
        whole: &[Token],
        argument: Option<&[Token]>,
        macros: &Macros,
    ) {
        let mut rest = argument.unwrap_or_default();
        let mut modifier = None;
        if let Some(colon) = rest.find_outside(":").filter(|&colon| colon == 1) {
            modifier = Some(macros.expand(rest[..colon].to_vec()).spell().to_ascii_lowercase());
            rest = &rest[colon + 1..];
        }
        let is_self_list = name == "self" && self.directive.kind == DirectiveKind::Update;
        let mut variables = Vec::new();
        if LISTS.contains(&name.as_str()) || is_self_list {
            for entry in rest.split_outside(",") {
                if macros.is_defined(entry.word(0)) {
                    let expanded = macros.expand(entry.to_vec());
                    variables.extend(
                        expanded.split_outside(",").into_iter().filter_map(|e| self.variable(e)),
                    );
                } else {
                    variables.extend(self.variable(entry));
                }
            }
        }
        let mut expanded = macros.expand(rest.to_vec());
        if self.fortran {
            expanded.iter_mut().for_each(Token::fold_case);
        }
        self.arguments.push(expanded);
        self.directive.clauses.push(Clause {
            name,
            span: whole.span(),
            argument: argument.map(Tokens::spell),
            modifier,
            variables,
            values: Vec::new(),
            from_macro: whole[0].expanded,
        });
    }

    fn variable(&self, entry: &[Token]) -> Option<Variable> {
        let mut names = Vec::new();
        let mut depth = 0;
        for (at, token) in entry.iter().enumerate() {
            if depth == 0 && token.kind == Kind::Name && entry.word(at + 1) != "::" {
                names.push(token.text.as_str());
            }
            depth += token.nesting();
        }
        if names.len() > 1 && names[0] == "this" && !self.fortran {
            names.remove(0);
        }
        let name =
            if self.fortran { names.join("%").to_ascii_lowercase() } else { names.join(".") };
        let name = if entry.word(0) == "/" { format!("/{name}/") } else { name };
        let has_section = entry.last()?.nesting() < 0;
        (!name.is_empty()).then(|| Variable {
            name,
            text: entry.spell(),
            span: entry.span(),
            has_section,
        })
    }

    /// The directive with the values of its clauses.
    pub fn resolve(&self, names: &dyn Names) -> Directive {
        let mut directive = self.directive.clone();
        for (clause, argument) in directive.clauses.iter_mut().zip(&self.arguments) {
            if clause.variables.is_empty() {
                let value = |piece: &[Token]| {
                    let named = piece.name_at(0).is_some() && piece.word(1) == ":";
                    expression::parse(piece.from(if named { 2 } else { 0 }), self.fortran, names)
                };
                let pieces =
                    argument.split_outside(",").into_iter().filter(|piece| !piece.is_empty());
                clause.values = pieces.map(value).collect();
            }
        }
        directive
    }

    /// The procedure that a `routine` directive names, if any, and its level.
    pub fn routine(&self) -> Option<(Option<String>, RoutineLevel)> {
        let directive = &self.directive;
        let levels = [
            ("gang", RoutineLevel::Gang),
            ("worker", RoutineLevel::Worker),
            ("vector", RoutineLevel::Vector),
        ];
        let level = levels
            .iter()
            .find(|(name, _)| directive.has(name))
            .map_or(RoutineLevel::Seq, |found| found.1);
        let name = directive
            .has("routine")
            .then(|| self.arguments[0].last().map(|token| token.text.to_string()));
        (directive.kind == DirectiveKind::Routine).then(|| (name.flatten(), level))
    }

    /// Each clause's name and argument.
    pub fn clause_tokens(&self) -> impl Iterator<Item = (&Clause, &[Token])> {
        self.directive.clauses.iter().zip(self.arguments.iter().map(Vec::as_slice))
    }
}

fn is_directive_word(word: &str) -> bool {
    NAMES.iter().any(|(name, ..)| name[0].eq_ignore_ascii_case(word))
}

fn todays_name(name: &str) -> String {
    match name {
        "pcopy" | "pcopyin" | "pcopyout" | "pcreate" => &name[1..],
        "dtype" => "device_type",
        _ => name.strip_prefix("present_or_").unwrap_or(name),
    }
    .to_owned()
}
