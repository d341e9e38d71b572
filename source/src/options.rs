//! What the compile command says about how to read a file.

use std::path::PathBuf;

/// Stands for NVIDIA's flags that give host and device one copy of what is allocated.
pub(crate) const UNIFIED_MEMORY: &str = "__NVCOMPILER_GPU_MANAGED_MEM";

/// Stands for the flags that give every local variable of Fortran `save`.
pub(crate) const SAVES_ALL: &str = "__ACCTUNE_SAVES_ALL";

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ParseOptions {
    /// In order: a macro and its value, or `None` to undefine it. `_OPENACC` starts out defined.
    pub macros: Vec<(String, Option<String>)>,
    /// Fortran's source form. `None` goes by the file's extension and its look.
    pub fixed_form: Option<bool>,
    /// The last column read in fixed form; 0 for no limit, `None` for 72.
    pub fixed_line_length: Option<usize>,
    /// The last column read in free form; 0 for no limit, `None` for 132.
    pub free_line_length: Option<usize>,
    pub include_dirs: Vec<PathBuf>,
}

impl ParseOptions {
    /// Reads the words of a GCC or NVIDIA compile command, and passes over those that do not matter.
    /// The compiler's name, if it comes first, defines the macros that identify it.
    pub fn from_flags(flags: &[String]) -> Self {
        let mut options = Self::default();
        if let Some(first) = flags.first().filter(|first| !first.starts_with('-')) {
            for name in compiler_macros(first.rsplit('/').next().unwrap_or(first)) {
                options.define(&name);
            }
        }
        let mut words = flags.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let mut value = |flag: &str| match word.strip_prefix(flag)? {
                "" => words.next(),
                joined => Some(joined),
            };
            if let Some(definition) = value("-D") {
                options.define(definition);
            } else if let Some(name) = value("-U") {
                options.macros.push((name.to_owned(), None));
            } else if let Some(dir) = value("-I").or_else(|| value("-iquote")) {
                options.include_dirs.push(dir.into());
            } else if let Some(length) = word.strip_prefix("-ffixed-line-length-") {
                options.fixed_line_length = Some(length.parse().unwrap_or(0));
            } else if let Some(length) = word.strip_prefix("-ffree-line-length-") {
                options.free_line_length = Some(length.parse().unwrap_or(0));
            } else if word.starts_with("-gpu=") || word.starts_with("-ta=") {
                if word.split([',', ':', '=']).any(|part| matches!(part, "managed" | "unified")) {
                    options.define(UNIFIED_MEMORY);
                }
            } else {
                match word {
                    "-ffixed-form" | "-Mfixed" | "-Mnofree" => options.fixed_form = Some(true),
                    "-ffree-form" | "-Mfree" | "-Mfreeform" => options.fixed_form = Some(false),
                    "-Mextend" => options.fixed_line_length = Some(132),
                    "-fno-automatic" | "-Msave" => options.define(SAVES_ALL),
                    "-fopenmp" | "-mp" => options.define("_OPENMP=201511"),
                    _ => {}
                }
            }
        }
        options
    }

    pub(crate) fn defines(&self, name: &str) -> bool {
        self.macros.iter().any(|(own, _)| own == name)
    }

    /// Takes `NAME` or `NAME=VALUE`, as `-D` does.
    pub fn define(&mut self, definition: &str) {
        let (name, value) = definition.split_once('=').unwrap_or((definition, "1"));
        self.macros.push((name.to_owned(), Some(value.to_owned())));
    }
}

/// GCC's name may have a target before it and a version after it. Without one, it counts as 12.
fn compiler_macros(program: &str) -> Vec<String> {
    let mut parts = program.split('-');
    let version = program.rsplit('-').next().and_then(|last| last.split('.').next()?.parse().ok());
    let gnu = format!("__GNUC__={}", version.unwrap_or(12_u32));
    let macros = |part| match part {
        "gfortran" => Some(vec!["__GFORTRAN__".into(), gnu.clone()]),
        "gcc" | "g++" => Some(vec![gnu.clone()]),
        "nvc" | "nvc++" | "nvfortran" => Some(vec!["__NVCOMPILER".into(), "__PGI".into()]),
        "pgcc" | "pgc++" | "pgfortran" | "pgf90" => Some(vec!["__PGI".into()]),
        _ => None,
    };
    parts.find_map(macros).unwrap_or_default()
}
