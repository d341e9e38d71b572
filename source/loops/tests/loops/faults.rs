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
        // The host runs all up to the end of the compute directive.
        let joined = text.replace("\\\n", "");
        let (before, rest) = joined.split_once("#pragma acc parallel").unwrap();
        assert!(!before.contains("g->") && !rest.lines().next().unwrap().contains("g->"), "{text}");
    }
}

/// The rewrite, known by a word that it writes, is offered with the first text at `@`, and not with
/// the second.
fn only_the_first(word: &str, region: &str, texts: [&str; 2]) {
    let offers = |own: &str| {
        let text = format!(
            "struct B {{ unsigned whole, bits : 3; }};\nstruct B w[64];\n\
             double a[3000], b[3000], c[3000];\nint x[3000];\n\
             void k(int n, int m, int d, unsigned e, double *p, double *q) {{\n{}\n}}\n",
            region.replace('@', own)
        );
        let planned = crate::support::planned("k.c", text);
        crate::support::texts(&planned).iter().any(|text| text.contains(word))
    };
    assert_eq!(texts.map(offers), [true, false]);
}

#[test]
fn a_reduction_that_a_jump_may_skip_is_not_cut_into_pieces() {
    let region = "#pragma acc parallel loop gang\nfor (int i = 0; i < m; i++) {\n@\ndouble s = 0;\n\
        #pragma acc loop vector reduction(+:s)\nfor (int j = 0; j < n; j++) s += a[i + j];\nc[i] = s;\n}";
    only_the_first("s_pieces", region, ["", "if (x[i]) continue;"]);
}

#[test]
fn a_bit_field_is_not_kept_in_a_wider_scalar() {
    let region = "#pragma acc parallel loop copy(w)\nfor (int i = 0; i < n; i++) {\n#pragma acc loop seq\n\
        for (int j = 0; j < m; j++) {\nw[i].@ = w[i].@ + x[j];\nc[i*m + j] = w[i].@;\n}\n}";
    only_the_first("_kept", region, ["whole", "bits"]);
}

#[test]
fn a_split_leaves_no_constant_behind() {
    let region = "#pragma acc parallel loop gang\nfor (int i = 0; i < n; i++) {\ndouble s = 0;\n@ K = 2;\n\
        for (int j = 0; j < m; j++) s = s*.5 + a[j + i];\n#pragma acc loop vector\n\
        for (int j = 0; j < m; j++) c[i*m + j] = s + K;\n}";
    only_the_first("s_each", region, ["int", "const int"]);
}

#[test]
fn a_variable_under_sizeof_is_not_renamed() {
    let region = "#pragma acc parallel loop gang\nfor (int i = 0; i < n; i++) {\ndouble s = 0;\n\
        for (int j = 0; j < m; j++) s = s*.5 + a[j + i];\n#pragma acc loop vector\n\
        for (int j = 0; j < m; j++) c[i*m + j] = s + sizeof(@);\n}";
    only_the_first("s_each", region, ["double", "s"]);
}

#[test]
fn an_offset_that_may_wrap_gets_no_test_of_its_extent() {
    let region = "#pragma acc kernels\nfor (int i = 1; i <= n; i++) p[i] = q[i + @] + 1;";
    only_the_first("(unsigned long)(&", region, ["d", "e"]);
}
