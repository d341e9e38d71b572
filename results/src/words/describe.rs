//! Names for toolchains, kernels, notes, and the report's lists of cases.

use crate::model::{Kernel, Limiter, Note, Objective, Outcome, Severity, Toolchain, Verdict};
use crate::sanitize;

impl Toolchain {
    /// Such as `CUDA 12.4, at most 64 registers`; empty for the project's own settings.
    pub fn describe(&self) -> String {
        let switch = |name: &str, on: bool| format!("{name} {}", if on { "on" } else { "off" });
        let phrases = [
            self.compiler.clone(),
            self.cuda.as_ref().map(|version| format!("CUDA {version}")),
            self.max_registers.map(|cap| format!("at most {cap} registers")),
            self.opt_level.map(|level| format!("-O{level}")),
            self.fma.map(|on| switch("FMA", on)),
            self.fast_math.map(|on| switch("fast math", on)),
        ];
        sanitize(&phrases.into_iter().flatten().collect::<Vec<_>>().join(", "))
    }
}

/// With a capital letter at its start.
pub(super) fn capital(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// Phrases as sentences that are safe for a terminal.
pub(super) fn sentences(phrases: &[String]) -> String {
    sanitize(&phrases.iter().map(|phrase| capital(phrase) + ".").collect::<Vec<_>>().join(" "))
}

impl Kernel {
    /// Such as `l_39 atax.c in rows`, safe for a terminal.
    pub fn name(&self) -> String {
        match self.file.is_empty() || self.function.is_empty() {
            true => self.label(),
            false => format!("{} in {}", self.label(), sanitize(&self.function)),
        }
    }

    /// Such as `l_39 atax.c`, safe for a terminal.
    pub fn label(&self) -> String {
        let place = [&self.file, &self.function].into_iter().find(|name| !name.is_empty());
        match place.or(self.symbols.first()).filter(|&place| *place != self.id) {
            Some(place) => sanitize(&format!("{} {place}", self.id)),
            None => sanitize(&self.id),
        }
    }
}

impl Outcome {
    pub const ALL: [Self; 7] = [
        Self::Identical,
        Self::WithinRounding,
        Self::Wrong,
        Self::BuildFailed,
        Self::Unlaunchable,
        Self::Crashed,
        Self::TimedOut,
    ];

    pub fn describe(self) -> &'static str {
        match self {
            Self::Identical => "identical",
            Self::WithinRounding => "within rounding",
            Self::Wrong => "wrong",
            Self::BuildFailed => "failed to build",
            Self::Unlaunchable => "unlaunchable",
            Self::Crashed => "crashed",
            Self::TimedOut => "timed out",
        }
    }
}

impl Verdict {
    pub fn describe(self) -> &'static str {
        match self {
            Self::NotTuned => "not tuned",
            Self::Searching => "searching",
            Self::Faster => "faster",
            Self::AlreadyBest => "none faster",
            Self::Refused => "refused",
        }
    }
}

impl Limiter {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Nothing => "nothing",
            Self::Registers => "registers",
            Self::SharedMemory => "shared memory",
            Self::GangSize => "gang size",
        }
    }
}

impl Objective {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::Registers => "registers",
            Self::Occupancy => "occupancy",
            Self::LocalMemory => "local memory",
            Self::Difference => "difference",
        }
    }
}

impl Severity {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

impl Note {
    /// The message, after its file and line if it has them.
    pub fn describe(&self) -> String {
        let message = &self.message;
        sanitize(&match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{file}:{line}: {message}"),
            (Some(file), None) => format!("{file}: {message}"),
            (None, _) => message.clone(),
        })
    }
}
