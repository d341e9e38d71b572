//! What a kernel's symbol tells about its source.

use cpp_demangle::{DemangleOptions, Symbol};
use serde::Serialize;

use crate::pattern;

/// Whose way of naming kernels a symbol follows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Naming {
    /// `main$_omp_fn$0`
    #[default]
    Gcc,
    /// `main_11_gpu`
    Nvidia,
    /// `nvkernel_main_F1L174_1`, an OpenMP target region.
    NvidiaOpenMp,
}

/// The parts of a kernel's symbol.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct KernelName {
    pub naming: Naming,
    /// As the compiler spells it, without C++'s scope, template arguments and parameters. It may keep
    /// Fortran's final `_`, and nvfortran's `module_` before it, so compare with [`Self::is_in`].
    pub function: String,
    /// The Fortran module or C++ scope, where the symbol sets it apart.
    pub module: Option<String>,
    /// The source file as newer nvc spells it, such as `layers_c`.
    pub file: Option<String>,
    /// NVIDIA's: the directive's line for `parallel`, the innermost parallel loop's for `kernels`.
    pub line: Option<u32>,
    /// GCC's: rises with the regions' order in the source.
    pub ordinal: Option<u32>,
    /// The last step of a reduction. It belongs to the kernel launched before it, whatever its line.
    pub reduction: bool,
    /// One of the runtime's own kernels, which has no source in the program.
    pub runtime: bool,
}

impl KernelName {
    /// Reads a symbol, mangled or not. `None` if no OpenACC compiler names kernels so.
    pub fn parse(symbol: &str) -> Option<Self> {
        let symbol = symbol.trim();
        Self::of_gcc(symbol).or_else(|| Self::of_openmp(symbol)).or_else(|| Self::of_nvidia(symbol))
    }

    fn of_gcc(symbol: &str) -> Option<Self> {
        // Clones and internal procedures put more between the function and the marker.
        let parts = pattern!(r"^([^$.]+)(?:[$.].*?)?[$.]_omp_fn[$.]([0-9]+)").captures(symbol)?;
        let (module, function) = module_and_function(&parts[1]);
        Some(Self { function, module, ordinal: Some(parts[2].parse().ok()?), ..Self::default() })
    }

    fn of_openmp(symbol: &str) -> Option<Self> {
        let parts =
            pattern!(r"^nvkernel_(.+)_F[0-9]+L([0-9]+)_[0-9]+_?(_?_red)?$").captures(symbol)?;
        let (module, function) = scope_and_name(&parts[1]);
        Some(Self {
            naming: Naming::NvidiaOpenMp,
            function,
            module,
            line: Some(parts[2].parse().ok()?),
            reduction: parts.get(3).is_some(),
            ..Self::default()
        })
    }

    fn of_nvidia(symbol: &str) -> Option<Self> {
        let (mut file, symbol) = without_file(symbol);
        let (module, name) = scope_and_name(symbol);
        let (inner_file, name) = without_file(&name);
        file = file.or(inner_file);
        let parts = pattern!(r"^(.+)_([0-9]+)_gpu(__?red)?$").captures(name)?;
        Some(Self {
            naming: Naming::Nvidia,
            function: parts[1].to_owned(),
            module,
            file: file.map(str::to_owned),
            line: Some(parts[2].parse().ok()?),
            ordinal: None,
            reduction: parts.get(3).is_some(),
            runtime: name.contains("__pgi_uacc_") || name.starts_with("__nv"),
        })
    }

    /// Whether the kernel can lie in the function of this name, as the source or a log spells it.
    /// For a Fortran main program under GCC, see [`Self::is_main_program`].
    pub fn is_in(&self, function: &str) -> bool {
        let wanted = scope_and_name(function).1.to_lowercase();
        let own = self.function.to_lowercase();
        [own.as_str(), own.strip_suffix('_').unwrap_or(&own)].iter().any(|own| {
            own.strip_suffix(&wanted).is_some_and(|before| {
                before.is_empty() || self.naming != Naming::Gcc && before.ends_with('_')
            })
        })
    }
}

/// The Fortran module or C++ scope, and the bare name, in any function's symbol.
pub fn module_and_function(symbol: &str) -> (Option<String>, String) {
    match pattern!(r"^__(\w+?)_MOD_(\w+)$").captures(symbol) {
        Some(names) => (Some(names[1].to_owned()), names[2].to_owned()),
        None => scope_and_name(symbol),
    }
}

/// Splits `_8layers_c_pool` into `layers_c` and `pool`.
fn without_file(symbol: &str) -> (Option<&str>, &str) {
    let split = || {
        let prefix = pattern!(r"^_([0-9]+)").captures(symbol)?;
        let (file, rest) = symbol[prefix[0].len()..].split_at_checked(prefix[1].parse().ok()?)?;
        Some((Some(file), rest.strip_prefix('_')?))
    };
    split().unwrap_or((None, symbol))
}

/// The scope and bare name in a C++ signature or mangled name. Any other name comes back as it is.
pub(crate) fn scope_and_name(text: &str) -> (Option<String>, String) {
    let options = DemangleOptions::new().no_params().no_return_type();
    let demangle = || Symbol::with_tail(text.as_bytes()).ok()?.0.demangle(&options).ok();
    let demangled = text.starts_with("_Z").then(demangle).flatten();
    let signature = demangled.as_deref().unwrap_or(text).replace("(anonymous namespace)::", "");
    // An operator's own brackets open nothing.
    let operator = pattern!(r"\boperator ?(\(\)|[^\w\s(]+)").find(&signature);
    let (head, operator) =
        operator.map_or((&*signature, ""), |found| (&signature[..found.start()], found.as_str()));
    let mut plain = String::new();
    let mut depth = 0_u32;
    for character in head.chars() {
        match character {
            '(' if depth == 0 && operator.is_empty() => break,
            '<' | '(' | '{' | '[' => depth += 1,
            '>' | ')' | '}' | ']' => depth = depth.saturating_sub(1),
            _ if depth == 0 => plain.push(character),
            _ => {}
        }
    }
    let name = format!("{}{operator}", plain.rsplit([' ', '*', '&']).next().unwrap_or_default());
    match name.rsplit_once("::") {
        Some((scope, name)) => (Some(scope.trim_end_matches(':').to_owned()), name.to_owned()),
        None => (None, name),
    }
}
