//! Correct programs that were once offered a wrong variant. Line 1 of each gives its output.

use std::collections::BTreeSet;
use std::path::Path;

use acctune_loops::{Dialect, Level, plan};
use acctune_source::apply_edits;

use crate::support::{run, schedules, source};

/// The whole text of the program with each placement of its last region, and that region's level.
fn variants(name: &str, dialect: Dialect) -> (Vec<u8>, Level, BTreeSet<String>) {
    let text = std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/faults").join(name));
    let file = source(name, text.unwrap());
    let (last, region) = file.regions.iter().enumerate().next_back().unwrap();
    let plan = plan(&file, last, dialect);
    let whole = |schedule| {
        let edits = plan.rewritten(&file, &schedule).edits(region);
        String::from_utf8(apply_edits(&file.bytes, &edits).unwrap()).unwrap()
    };
    let texts = schedules(&plan).into_iter().map(whole).collect();
    (file.bytes, plan.level, texts)
}

/// Runs every variant on the host, and gives their texts.
fn check(name: &str, dialect: Dialect, level: Level) -> BTreeSet<String> {
    let (original, found, texts) = variants(name, dialect);
    assert!(found >= level, "{name} stops at {found}");
    let right = run(name, &original, &["-O1", "-fno-openacc", "-lgomp"]);
    let promised = String::from_utf8_lossy(&original);
    let promised = promised.lines().next().unwrap();
    assert!(right.split_whitespace().all(|word| promised.contains(word)), "{right}");
    // GCC refuses what only NVIDIA's compilers take, so it runs those variants' statements alone.
    let flags = ["-O1", if dialect == Dialect::Gcc { "-fopenacc" } else { "-fno-openacc" }];
    let mut seen = BTreeSet::new();
    for text in &texts {
        // One thread runs all levels alike.
        let mut outline = text.clone();
        for level in ["worker", "(static:1)", "num_s(2)", " ", "\\", "&", "\n"] {
            outline = outline.replace(level, "");
        }
        if seen.insert(outline) {
            assert_eq!(run(name, text.as_bytes(), &flags), right, "{text}");
        }
    }
    texts
}

/// Each program has only right variants, and reaches the level.
macro_rules! programs {
    ($($name:ident $extension:literal $level:ident,)*) => {$(
        #[test]
        fn $name() {
            check(concat!(stringify!($name), ".", $extension), Dialect::Gcc, Level::$level);
        }
    )*};
}

programs! {
    ptrarith "c" Remap,
    handle "c" Remap,
    unseenwrite "c" Remap,
    stmtfn "f90" Remap,
    overflow "c" Remap,
    widerange "c" Sizes,
    emptyunsigned "c" Remap,
    zerodiv "c" Remap,
    unsignedstart "c" Remap,
    narrowlane "c" Remap,
    longsection "f90" Restructure,
    emptysum "c" Restructure,
    optionalsum "f90" Sizes,
    parenloop "cpp" Remap,
    parencond "c" Sizes,
    templateindex "cpp" Sizes,
    member "cpp" Sizes,
    qualified "cpp" Remap,
    scopedtype "cpp" Restructure,
    register "c" Sizes,
    maxname "f90" Sizes,
    namelist "f90" Sizes,
    allocdummy "f90" Sizes,
    defaultnone "f90" Restructure,
    duplabel "f90" Remap,
    comment "c" Restructure,
}

#[test]
fn notequal() {
    check("notequal.cpp", Dialect::Nvhpc, Level::Remap);
}

#[test]
fn an_array_that_a_call_changes_is_copied_back() {
    let nests = "for (i = 0; i < 8; i++)\nscale(w + i);\nfor (i = 0; i < 8; i++)\na[i] = w[7 - i];";
    let planned = crate::support::c(&format!("#pragma acc kernels\n{{\n{nests}\n}}"));
    let texts = crate::support::texts(&planned);
    assert!(
        !texts.is_empty() && texts.iter().all(|text| text.contains("data copy(w)")),
        "{texts:?}"
    );
}

// The rest go wrong only on a GPU, so their text is checked too. `scripts/gpu variants` runs them.

#[test]
fn a_recurrence_stays_on_one_thread() {
    for name in ["seqassoc.f90", "overlapadd.c"] {
        for text in check(name, Dialect::Gcc, Level::Sizes) {
            let mut lines = text.lines().zip(text.lines().skip(1));
            let is_outer = |next: &str| next.contains("do i = 2") || next.contains("int f = 0");
            let is_spread = |line: &str| {
                ["gang", "worker", "vector"].iter().any(|own| line.contains(&format!(" {own} ")))
            };
            assert!(
                text.contains("acc kernels")
                    || !lines.any(|(line, next)| is_outer(next) && is_spread(line)),
                "{text}"
            );
            assert!(
                text.contains("acc kernels") || !text.contains("parallel loop gang collapse"),
                "{text}"
            );
        }
    }
}

#[test]
fn waitscalar() {
    for text in check("waitscalar.c", Dialect::Gcc, Level::Remap) {
        assert!(text.contains("copyin(total)"), "{text}");
    }
}

#[test]
fn devptr() {
    for text in check("devptr.c", Dialect::Gcc, Level::Remap) {
        assert_eq!(text.matches("g->n").count(), 1, "{text}");
    }
}
