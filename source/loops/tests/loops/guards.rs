//! Directives under `#if` beside OpenMP ones, and directives whose sentinel is a macro.

use acctune_loops::Level;

use crate::support::{Planned, planned, run, schedules, texts};

const NEST: &str = "do j = 1, 8\nINNER\ndo i = 1, 6\na(i, j) = a(i, j) + i * j\nend do\nend do";

fn fortran(macros: &str, region: &str) -> String {
    format!("{macros}\nreal a(6, 8), b(6)\na = 1\nb = 2\n{region}\nprint *, sum(a), sum(b)\nend\n")
}

fn c(macros: &str, opening: &str) -> String {
    let nest = "for (int j = 0; j < 8; j++)\nfor (int i = 0; i < 6; i++)\na[j][i] = i * j;";
    let print = "printf(\"%g\\n\", a[7][5] + a[3][2]);";
    format!(
        "#include <stdio.h>\n{macros}\nfloat a[8][6];\nint main() {{\n{opening}\n{nest}\n{print}\n}}\n"
    )
}

/// The whole file with each variant in place of the region.
fn variants(Planned { file, .. }: &Planned, texts: Vec<String>) -> Vec<String> {
    let span = file.regions[0].span;
    let (before, after) = (&file.bytes[..span.start], &file.bytes[span.end..]);
    let whole =
        |text: String| String::from_utf8([before, text.as_bytes(), after].concat()).unwrap();
    texts.into_iter().map(whole).collect()
}

/// Variants and a trial's copies give the original's answer with and without `-DOTHER`, which also turns OpenMP on.
fn check(name: &str, text: &str) -> Vec<String> {
    let planned = planned(name, text);
    assert!(planned.plan.level >= Level::Remap, "{:?}", planned.plan.held_back);
    let (expected, all) = (run(name, text.as_bytes(), &[]), variants(&planned, texts(&planned)));
    for variant in all.iter().step_by(all.len().div_ceil(4)) {
        for flags in [&[][..], &["-DOTHER", "-fopenmp"]] {
            assert_eq!(run(name, variant.as_bytes(), flags), expected, "{variant}");
        }
    }
    let Planned { file, plan } = &planned;
    let copy = plan.render_trial(file, &schedules(plan)[0], None, 1);
    let copies =
        [b"if (.true.) then\n", &*plan.original_trial(file, 0), b"else\n", &copy, b"end if\n"];
    let trial = variants(&planned, vec![String::from_utf8(copies.concat()).unwrap()]);
    assert!(name == "a.c" || run(name, trial[0].as_bytes(), &[]) == expected, "{}", trial[0]);
    all
}

/// What the compiler sees with `OTHER` defined, where each group is `#ifndef` or `#ifdef OTHER`.
fn other_build(text: &str) -> Vec<&str> {
    let mut live = Vec::new();
    let keep = |line: &&str| {
        match *line {
            "#ifndef OTHER" => live.push(false),
            "#else" => *live.last_mut().unwrap() ^= true,
            "#endif" => _ = live.pop(),
            _ if line.starts_with("#if") => live.push(true),
            _ => return !live.contains(&false),
        }
        false
    };
    text.lines().filter(keep).collect()
}

#[test]
fn the_openmp_branch_stays_exactly_as_it_was() {
    let twins = |acc: &str, omp: &str| format!("#ifndef OTHER\n{acc}\n#else\n{omp}\n#endif");
    let apart =
        |acc: &str, omp: &str| format!("#ifdef OTHER\n{omp}\n#endif\n#ifndef OTHER\n{acc}\n#endif");
    let nest = |inner: &str| NEST.replace("INNER\n", inner);
    let second = "do i = 1, 6\nb(i) = b(i) + i\nend do";
    let omp = "!$omp parallel do collapse(2)";
    for region in [
        [
            twins("!$acc data copy(a)\n!$acc kernels", omp),
            nest(""),
            twins("!$acc end kernels\n!$acc end data", ""),
        ]
        .join("\n"),
        [twins("!$acc parallel loop", omp), nest("")].join("\n"),
        [
            twins("!$acc kernels\n!$acc loop", omp),
            nest(""),
            second.into(),
            twins("!$acc end kernels", ""),
        ]
        .join("\n"),
        [
            apart("!$acc parallel loop gang", omp),
            nest("#ifndef OTHER\n!$acc loop vector\n#endif\n"),
        ]
        .join("\n"),
    ] {
        let text = fortran("", &region);
        for variant in check("a.F90", &text) {
            assert_eq!(other_build(&variant), other_build(&text), "{variant}");
            assert!(!variant.contains("#ifndef OTHER\n#endif"), "{variant}");
        }
    }
    let text = c("", &twins("#pragma acc parallel loop", "#pragma omp parallel for collapse(2)"));
    for variant in check("a.c", &text) {
        assert_eq!(other_build(&variant), other_build(&text), "{variant}");
    }
}

#[test]
fn an_if_that_picks_the_queue_stays_at_the_end_of_the_directive() {
    for test in ["#ifndef OTHER", "#ifdef OTHER"] {
        let tail = format!(" &\n{test}\n!$acc& async(1)\n#else\n!$acc& wait(2)\n#endif\n");
        let nest = NEST.replace("INNER\n", "");
        let region = format!("!$acc parallel loop collapse(2) copy(a){tail}{nest}\n!$acc wait");
        for variant in check("a.F90", &fortran("", &region)) {
            let counts = ["async", "wait(2)", &tail].map(|text| variant.matches(text).count());
            assert_eq!(counts, [1; 3], "{variant}");
        }
    }
}

#[test]
fn new_directives_use_the_macro_that_makes_the_sentinel() {
    let nest = NEST.replace("INNER\n", "");
    let either = |acc: &str, other: &str| {
        format!("#ifndef OTHER\n#define {acc}\n#else\n#define {other}\n#endif")
    };
    let opening =
        |sentinel: &str| format!("{sentinel} parallel loop & ! why\n{sentinel} copy(a)\n{nest}");
    for (name, text) in [
        ("a.F90", fortran(&either("GPU $acc", "GPU off"), &opening("!GPU"))),
        ("a.F90", fortran(&either("GPU !$acc", "GPU !!"), &opening("GPU"))),
        (
            "a.c",
            c(&either("GPU(x) S(acc x)\n#define S(x) _Pragma(#x)", "GPU(x)"), "GPU(parallel loop)"),
        ),
        ("a.c", c(&either("GPU(x) _Pragma(#x)", "GPU(x)"), "GPU(acc parallel loop copy(a))")),
    ] {
        let written = |text: &str| text.matches("$acc").count() + text.matches("#pragma").count();
        let all = check(name, &text);
        assert!(all.iter().all(|variant| written(variant) == written(&text)));
        assert!(all.iter().any(|variant| variant.contains("loop vector")), "{all:?}");
    }
}
