//! The programs: which pattern a seed takes, and the procedure that they all share.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{choices, nests};

/// The name and the text of each file of `patterns/`.
const PATTERNS: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/patterns.rs"));

/// The share of programs that are planned by the rules of NVIDIA's compilers.
const NVHPC_SHARE: f64 = 0.15;

const C_RUN: &str = "void run_q(int n, int m, int (*__restrict a)[40], int (*__restrict b)[40], \
    int (*__restrict c)[40], int *__restrict u, int *__restrict v, int *__restrict f, \
    int *__restrict x, double *__restrict d, long *__restrict out)";
/// GCC gives a kernel the host's address for a pointer that no directive around it names.
const C_PRESENT: &str = "#pragma acc data \
    present(a[0:40], b[0:40], c[0:40], u[0:40], v[0:40], f[0:1600], x[0:40], d[0:1600])";
const FORTRAN_RUN: &str = "subroutine run_q(n, m, a, b, c, u, v, f, x, d, out) bind(c)";
const FORTRAN_ARGUMENTS: &str = "integer, value :: n, m
  integer :: a(0:39, 0:39), b(0:39, 0:39), c(0:39, 0:39), u(0:39), v(0:39), f(0:1599), x(0:39)
  real(8) :: d(0:1599)
  integer(8) :: out(0:7)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Language {
    C,
    Cpp,
    Fortran,
}

impl Language {
    pub fn extension(self) -> &'static str {
        ["c", "cpp", "f90"][self as usize]
    }

    pub fn compiler(self) -> &'static str {
        ["gcc", "g++", "gfortran"][self as usize]
    }

    pub fn is_fortran(self) -> bool {
        self == Self::Fortran
    }
}

/// One source file, whose `run_q` works on the driver's arrays.
#[derive(Clone, Debug)]
pub struct Program {
    pub pattern: &'static str,
    pub seed: u64,
    pub language: Language,
    pub text: String,
    /// It is planned for NVIDIA's compilers. GCC then runs its variants without their directives.
    pub nvhpc: bool,
    /// The pattern's `%% key: value` lines.
    settings: Vec<(String, String)>,
}

impl Program {
    /// The patterns' names, which end in their language's extension.
    pub fn patterns() -> impl Iterator<Item = &'static str> {
        PATTERNS.iter().map(|(name, _)| *name)
    }

    /// Seeds take the patterns in turn, among those whose name holds `only`.
    pub fn new(seed: u64, only: &str) -> Option<Self> {
        let turns = PATTERNS.iter().filter(|(name, _)| name.contains(only)).flat_map(|own| {
            let weight = own.1.lines().find_map(|line| line.strip_prefix("%% weight: "));
            std::iter::repeat_n(
                own,
                weight.map_or(1, |own| own.parse().expect("a weight is a number")),
            )
        });
        let turns: Vec<_> = turns.collect();
        let (pattern, text) = turns[usize::try_from(seed).ok()?.checked_rem(turns.len())?];
        let mut languages = [Language::C, Language::Cpp, Language::Fortran].into_iter();
        let language = languages.find(|own| pattern.rsplit('.').next() == Some(own.extension()))?;
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut text = choices::expand(text, &mut random);
        if text.contains("NESTS") {
            text = text.replace("NESTS", &nests::region(&mut random, language.is_fortran()));
        }
        let (notes, code): (Vec<_>, Vec<_>) = text.lines().partition(|line| line.starts_with("%%"));
        let settings = notes.iter().filter_map(|note| note[2..].split_once(':'));
        let settings =
            settings.map(|(key, value)| (key.trim().into(), value.trim().into())).collect();
        let code = code.iter().filter(|line| !line.trim().is_empty());
        let text: String = code.map(|line| format!("{}\n", line.trim_end())).collect();
        let text = match language {
            Language::C => text.replace("RUN", C_RUN),
            Language::Cpp => text.replace("RUN", &format!("extern \"C\" {C_RUN}")),
            Language::Fortran => {
                text.replace("RUN", FORTRAN_RUN).replace("ARGUMENTS", FORTRAN_ARGUMENTS)
            }
        };
        Some(Self {
            pattern,
            seed,
            language,
            text,
            nvhpc: random.random_bool(NVHPC_SHARE),
            settings,
        })
    }

    /// The program as a GPU can run it, if it can.
    pub fn for_device(mut self) -> Option<Self> {
        self.setting("target").all(|own| own != "host").then_some(())?;
        if !self.language.is_fortran() {
            self.text.insert_str(self.text.rfind("\n}\n")?, "\n  }");
            let body = format!("{C_RUN}\n{{\n");
            self.text = self.text.replace(&body, &format!("{body}{C_PRESENT}\n  {{\n"));
        }
        Some(Self { nvhpc: false, ..self })
    }

    /// The words of a setting.
    pub fn setting<'p>(&'p self, key: &'p str) -> impl Iterator<Item = &'p str> {
        let own = self.settings.iter().filter(move |(own, _)| own == key);
        own.flat_map(|(_, value)| value.split_whitespace())
    }

    pub fn file_name(&self) -> String {
        format!("program.{}", self.language.extension())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_is_well_formed_and_takes_its_turn() {
        let programs: Vec<_> = (0..3000).map(|seed| Program::new(seed, "").unwrap()).collect();
        for pattern in Program::patterns() {
            assert!(programs.iter().any(|program| program.pattern == pattern), "{pattern}");
        }
        for Program { text, pattern, .. } in &programs {
            assert!(text.contains("run_q") && text.contains("acc "), "{pattern}:\n{text}");
        }
    }
}
