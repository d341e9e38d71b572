//! A constraint or a whole space file, read and then applied to a real kernel's schedules.
#![no_main]

use std::path::Path;
use std::sync::LazyLock;

use acctune_loops::{Dialect, Plan, plan};
use acctune_source::{ParseOptions, parse};
use acctune_spaces::{DeviceLimits, KernelSpace, Random, Space, Spec};
use rand::SeedableRng;

acctune_fuzz::target!(read);

/// Few sizes keep the rate up, since a constraint is evaluated on every schedule.
const SIZES: &str = "num_gangs = ['auto', 'trip/2', 8]\nnum_workers = 2\nvector_length = 32";

static KERNEL: LazyLock<Plan> = LazyLock::new(|| {
    let source = include_bytes!("../../../benches/cases/atax/atax.c");
    plan(&parse(Path::new("a.c"), source.to_vec(), &ParseOptions::default()), 0, Dialect::Gcc)
});

fn read(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let text = match text.contains("version") {
        true => text.into_owned(),
        false => format!("version = 1\n{SIZES}\nconstraints = '''\n{text} '''"),
    };
    let spec = match Spec::parse(&text, "space.toml") {
        Ok(spec) => spec.for_kernel(|_| true),
        Err(error) => return assert!(error.to_string().starts_with("space.toml"), "{error}"),
    };
    let structures = &KERNEL.structures[..1];
    if let Ok(space) = KernelSpace::new(structures, &spec, &DeviceLimits::default(), Dialect::Gcc) {
        assert!(space.size() > 0);
        if let Some(point) = space.sample(None, &mut Random::seed_from_u64(0)) {
            assert!(space.contains(&point));
            space.schedule(&point);
        }
    }
}
