//! Which schedules and toolchain settings to try: a preset, or the user's TOML on top of one.

mod error;
pub(crate) mod expression;
pub(crate) mod read;
pub(crate) mod values;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use acctune_loops::Gangs;
use acctune_results::Value;

pub use error::SpecError;
use expression::Constraint;
use values::{GangValue, GangValues};

/// The names of the built-in specs, smallest first.
pub const PRESETS: [&str; 3] = ["quick", "default", "thorough"];

const PRESET_TEXTS: [&str; 3] = [
    include_str!("../../presets/quick.toml"),
    include_str!("../../presets/default.toml"),
    include_str!("../../presets/thorough.toml"),
];

/// The values that each parameter may take.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    pub toolchains: ToolchainAxes,
    pub(crate) structures: Vec<String>,
    pub(crate) placements: Vec<String>,
    pub(crate) gangs: GangValues,
    pub(crate) workers: Vec<u32>,
    pub(crate) vector_lengths: Vec<u32>,
    /// Gangs that may lack registers are left out. Sizes that a user lists are all taken.
    pub(crate) spares_registers: bool,
    pub(crate) constraints: Vec<Constraint>,
    kernels: Vec<(String, Layer)>,
}

/// Settings to try on the best schedules, besides the project's own. An empty list tries none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ToolchainAxes {
    pub cuda: CudaVersions,
    pub compiler: Vec<String>,
    pub max_registers: Vec<u32>,
    pub opt_level: Vec<u32>,
    pub fma: Vec<bool>,
    pub fast_math: Vec<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CudaVersions {
    /// Every version that is installed.
    AllFound,
    /// Such as `12.8`.
    Listed(Vec<String>),
}

impl Default for CudaVersions {
    fn default() -> Self {
        Self::Listed(Vec::new())
    }
}

/// The keys that one table of a file sets.
#[derive(Clone, Debug, Default, PartialEq)]
struct Layer {
    structures: Option<Vec<String>>,
    placements: Option<Vec<String>>,
    gangs: Option<GangValues>,
    workers: Option<Vec<u32>>,
    vector_lengths: Option<Vec<u32>>,
    constraints: Vec<Constraint>,
    cuda: Option<CudaVersions>,
    compiler: Option<Vec<String>>,
    max_registers: Option<Vec<u32>>,
    opt_level: Option<Vec<u32>>,
    fma: Option<Vec<bool>>,
    fast_math: Option<Vec<bool>>,
}

impl Default for Spec {
    fn default() -> Self {
        Self::preset("default").expect("`default` is a preset")
    }
}

impl Spec {
    /// One of [`PRESETS`].
    pub fn preset(name: &str) -> Option<Self> {
        let text = PRESET_TEXTS[PRESETS.iter().position(|preset| *preset == name)?];
        let mut spec = Self {
            toolchains: ToolchainAxes::default(),
            structures: Vec::new(),
            placements: Vec::new(),
            gangs: GangValues::default(),
            workers: Vec::new(),
            vector_lengths: Vec::new(),
            spares_registers: false,
            constraints: Vec::new(),
            kernels: Vec::new(),
        };
        spec.overlay(read::document(text).expect("the presets are valid").top);
        spec.spares_registers = name != "thorough";
        Some(spec)
    }

    /// Reads the text of a space file, which errors call `origin`.
    pub fn parse(text: &str, origin: &str) -> Result<Self, SpecError> {
        let text = text.strip_prefix('\u{feff}').unwrap_or(text);
        let document = read::document(text).map_err(|mistake| mistake.locate(text, origin))?;
        let mut spec = document.preset.and_then(Self::preset).unwrap_or_default();
        spec.overlay(document.top);
        spec.kernels = document.kernels;
        Ok(spec)
    }

    /// What `--space` names: a preset, or else a file.
    pub fn load(name: &Path) -> Result<Self, SpecError> {
        if let Some(preset) = name.to_str().and_then(Self::preset) {
            return Ok(preset);
        }
        let origin = name.display().to_string();
        match acctune_text::read(name, acctune_text::SETTINGS_BYTES) {
            Ok(text) => Self::parse(&text, &origin),
            Err(cause) => Err(SpecError::Unreadable { origin, cause: cause.to_string() }),
        }
    }

    /// A spec with every size that occurs in these schedules from a report, and the default ones.
    pub fn covering<'a>(schedules: impl IntoIterator<Item = &'a BTreeMap<String, Value>>) -> Self {
        let mut spec = Self { spares_registers: false, ..Self::default() };
        let values: BTreeSet<_> = schedules.into_iter().flatten().collect();
        for (name, value) in values {
            let count = match value {
                Value::Number(count) => u32::try_from(*count).ok().filter(|&count| count > 0),
                Value::Word(_) => None,
            };
            if name.starts_with("num_gangs") {
                spec.gangs.listed.extend(match value {
                    Value::Word(word) => GangValue::parse(word),
                    Value::Number(_) => count.map(|count| GangValue::Plain(Gangs::Fixed(count))),
                });
            } else if name.starts_with("num_workers") {
                spec.workers.extend(count);
            } else if name.starts_with("vector_length") {
                spec.vector_lengths.extend(count);
            }
        }
        for sizes in [&mut spec.workers, &mut spec.vector_lengths] {
            sizes.sort_unstable();
            sizes.dedup();
        }
        spec
    }

    /// The names of the `[kernel.NAME]` tables, so that a caller can report one that fits no kernel.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        self.kernels.iter().map(|(name, _)| name.as_str())
    }

    /// The spec for one kernel: with each `[kernel.NAME]` table applied whose name `fits` it.
    pub fn for_kernel(&self, mut fits: impl FnMut(&str) -> bool) -> Self {
        let mut spec = Self { kernels: Vec::new(), ..self.clone() };
        for (_, layer) in self.kernels.iter().filter(|(name, _)| fits(name)) {
            spec.overlay(layer.clone());
        }
        spec
    }

    fn overlay(&mut self, layer: Layer) {
        fn set<T>(slot: &mut T, value: Option<T>) {
            if let Some(value) = value {
                *slot = value;
            }
        }
        self.spares_registers &= layer.workers.is_none() && layer.vector_lengths.is_none();
        set(&mut self.structures, layer.structures);
        set(&mut self.placements, layer.placements);
        set(&mut self.gangs, layer.gangs);
        set(&mut self.workers, layer.workers);
        set(&mut self.vector_lengths, layer.vector_lengths);
        self.constraints.extend(layer.constraints);
        set(&mut self.toolchains.cuda, layer.cuda);
        set(&mut self.toolchains.compiler, layer.compiler);
        set(&mut self.toolchains.max_registers, layer.max_registers);
        set(&mut self.toolchains.opt_level, layer.opt_level);
        set(&mut self.toolchains.fma, layer.fma);
        set(&mut self.toolchains.fast_math, layer.fast_math);
    }
}
