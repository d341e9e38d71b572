//! One message of a compiler, and what kind it is.

use serde::Serialize;

use crate::pattern;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Remark {
    pub file: Option<String>,
    /// Empty where the log does not name it.
    pub function: String,
    pub line: u32,
    pub kind: Kind,
    /// The compiler's words, with plain quotes and single spaces.
    pub text: String,
    /// The variables that it places or blames.
    pub variables: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// An analysis found the loop parallel. That is no schedule.
    Parallelizable,
    Dependence,
    Reduction,
    /// A data clause or a transfer.
    Data,
    InRegisters,
    /// Kept or cached in shared memory.
    InSharedMemory,
    InLocalMemory,
    /// Neighbouring threads do not touch neighbouring elements.
    Strided,
    Barrier,
    Routine,
    /// Something that the compiler could not do, or did otherwise than asked.
    Restriction,
    Other,
}

/// The first phrase that a message contains decides its kind.
const PHRASES: [(&str, Kind); 21] = [
    ("accelerator restriction", Kind::Restriction),
    ("accelerator clause", Kind::Restriction),
    ("accelerator region ignored", Kind::Restriction),
    ("accelerator serial kernel", Kind::Restriction),
    ("accelerator scalar kernel", Kind::Restriction),
    (", ignoring ", Kind::Restriction),
    ("loop is parallelizable", Kind::Parallelizable),
    ("loop carried", Kind::Dependence),
    ("prevents parallelization", Kind::Dependence),
    ("would require privatization", Kind::Dependence),
    ("scalar last value needed", Kind::Dependence),
    ("reduction(", Kind::Reduction),
    ("reduction generated", Kind::Reduction),
    ("using register for", Kind::InRegisters),
    ("shared memory used for", Kind::InSharedMemory),
    ("cached references to", Kind::InSharedMemory),
    ("local memory used for", Kind::InLocalMemory),
    ("non-stride-1", Kind::Strided),
    ("barrier inserted", Kind::Barrier),
    ("acc routine", Kind::Routine),
    (" transfers: ", Kind::Data),
];

impl Remark {
    pub(crate) fn new(file: Option<&str>, function: &str, line: u32, text: &str) -> Self {
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let kind = Kind::of(&text);
        let list = match kind {
            Kind::InRegisters | Kind::InSharedMemory | Kind::InLocalMemory | Kind::Strided => {
                pattern!(r"(?:block of|for array|for) (.+)$").captures(&text)
            }
            Kind::Dependence => {
                pattern!(r"(?:dependence|use) (?:of|for) (.+?) (?:prevents|at line)")
                    .captures(&text)
            }
            Kind::Reduction => pattern!(r"(?:reduction\([^:]*:|for )([^)]+)").captures(&text),
            _ => None,
        };
        let list = list.as_ref().map_or("", |list| &list[1]);
        let list = pattern!(r"\([^)]*\)|\[[^\]]*\]").replace_all(list, "");
        let names = list.split(',').map(|name| name.trim_matches([' ', '\'', '-', '>']));
        let variables = names.filter(|name| !name.is_empty()).map(str::to_owned).collect();
        Self {
            file: file.map(str::to_owned),
            function: function.to_owned(),
            line,
            kind,
            text,
            variables,
        }
    }
}

impl Kind {
    pub(crate) fn of(text: &str) -> Self {
        let text = text.to_lowercase();
        let data = pattern!(
            r"^generating (implicit )?(copy|create|present|default|local|mirror|reflected|no_create|(first)?private|update|enter data|exit data|allocate|attach|detach)"
        );
        let listed = PHRASES.iter().find(|(phrase, _)| text.contains(phrase)).map(|found| found.1);
        listed.unwrap_or(if data.is_match(&text) { Self::Data } else { Self::Other })
    }
}
