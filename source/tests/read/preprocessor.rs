use acctune_source::ObstacleKind::{Conditional, Entangled, Generated, SplicedDirective, Unparsed};

use crate::sketch::{body, obstacles, read, read_with};

#[test]
fn the_flags_choose_the_live_branch() {
    let text = "!$acc kernels\n#if defined(SWAP) && SWAP > 1 || UNSET(2)\ndo i=1,n\ndo j=1,m\n#else\ndo j=1,m\ndo i=1,n\n#endif\nend do\nend do\n!$acc end kernels\nend\n";
    let order = |flags: &[&str]| body(&read_with("a.F90", text, flags).regions[0].body);
    assert_eq!(order(&["-D", "SWAP=2"]), "for i 1..=n {for j 1..=m {}}");
    assert_eq!(order(&["-DSWAP"]), "for j 1..=m {for i 1..=n {}}");
    assert_eq!(order(&["-DSWAP=2", "-USWAP"]), order(&[]));
    assert_eq!(obstacles(&read("a.F90", text).regions[0]), [Conditional]);
}

#[test]
fn a_region_in_dead_code_is_inactive() {
    let file = read(
        "a.F90",
        "#ifndef _OPENACC\n#if 1\n!$acc serial\nx=1\n!$acc end serial\n#endif\n#endif\nend\n",
    );
    let [dead] = &file.inactive_regions[..] else { panic!("{file:?}") };
    assert_eq!((dead.line, dead.end_line, dead.condition_line, file.regions.len()), (3, 5, 1, 0));
}

#[test]
fn a_dead_region_names_the_macro_that_brings_it_to_life() {
    let file = read(
        "a.c",
        "void f() {\n#if defined(MPI) /* why */\n#pragma acc serial\nx = 1;\n#endif\n}\n",
    );
    assert_eq!(file.inactive_regions[0].wanted_macro.as_deref(), Some("MPI"));
    assert_eq!(file.with_macro("MPI").regions[0].line, 3);
}

#[test]
fn a_group_that_crosses_a_regions_edge_fixes_it_only_if_another_build_shares_its_directives() {
    let with = |before: &str, other: &str, inner: &str| {
        let nest = format!("do j = 1, n\n{inner}\ndo i = 1, n\nend do\nend do\nend\n");
        let text =
            format!("#ifndef CPU\n{before}\n!$acc kernels loop\n#else\n{other}\n#endif\n{nest}");
        read("a.F90", text).regions.remove(0)
    };
    let guarded = with("! why", "!$omp parallel do", "!$acc loop");
    assert_eq!((obstacles(&guarded), guarded.span.start), (vec![Conditional], 0));
    assert_eq!(guarded.guard.conditions[0].opening(), "#ifndef CPU");
    let shared = with("x = 1", "", "");
    assert_eq!((obstacles(&shared), shared.guard.cut), (vec![Entangled], (1, 0)));
    assert_eq!(shared.fixed_by().count(), 0);
    assert_ne!(with("", "!$acc parallel loop", "!$acc loop").fixed_by().count(), 0);
}

#[test]
fn a_condition_or_macro_among_the_clauses_splices_the_directive() {
    let file = read(
        "a.F90",
        "!$acc serial &\n#ifdef X\n!$acc copy(a) &\n#endif\n!$acc copy(b)\n!$acc end serial\nend\n",
    );
    assert_eq!(
        file.regions[0].directive.variables("copy").map(|v| v.name.as_str()).collect::<Vec<_>>(),
        ["b"]
    );
    assert!(obstacles(&file.regions[0]).contains(&SplicedDirective));

    let file = read(
        "a.c",
        "#define W 32\n#define SIZE vector_length(2*W)\nvoid f() {\n#pragma acc parallel SIZE num_gangs(W)\n;\n}\n",
    );
    let clauses = &file.regions[0].directive.clauses;
    assert_eq!(
        clauses.iter().map(|c| (c.constant(), c.from_macro)).collect::<Vec<_>>(),
        [(Some(64), true), (Some(32), false)]
    );
    assert_eq!(clauses[1].argument.as_deref(), Some("W"));
    assert_eq!(obstacles(&file.regions[0]), [SplicedDirective]);
}

#[test]
fn macros_expand_for_analysis_and_keep_the_span_of_their_use() {
    let text = "#define N 8\n#define AT(i, j) ((i) * N + (j))\n#define CAT(a, b) a ## b\n#define a a\nvoid f() {\n#pragma acc serial\na[AT(CAT(r, 1),\n c)] = N;\n}\n";
    let file = read("a.c", text);
    let statement = &file.regions[0].body[0];
    assert_eq!(body(std::slice::from_ref(statement)), "a[Add(Mul(r1,8),c)] = 8");
    assert_eq!(file.text(statement.expressions()[1].span), "N");
}

#[test]
fn what_a_macro_makes_cannot_be_patched() {
    let c = |macros: &str, code: &str| {
        obstacles(&read("a.c", format!("{macros}\nvoid f() {{\n{code}\n}}\n")).regions[0])
    };
    assert_eq!(
        c("#define ACC(x) _Pragma(#x)", "ACC(acc parallel loop) for (i = 0; i < n; i++) x = 1;"),
        [Generated]
    );
    assert_eq!(
        c("#define EACH for (i = 0; i < n; i++)", "#pragma acc parallel loop\nEACH x = 1;"),
        [Generated]
    );
    assert_eq!(
        c("#define BOTH do { x = 1; y = 2; } while (0)", "#pragma acc serial\nBOTH;"),
        [Unparsed]
    );
    let file = read("a.F90", "#define ACC !$acc serial\nACC\nx = 1\n!$acc end serial\nend\n");
    assert!(obstacles(&file.regions[0]).contains(&Generated));
}

#[test]
fn an_unbalanced_condition_is_reported_at_its_line() {
    let lines =
        |text: &str| read("a.c", text).diagnostics.iter().map(|d| d.line).collect::<Vec<_>>();
    assert_eq!(lines("int a;\n#ifdef X\n"), [2]);
    assert_eq!(lines("int a;\n\n#endif\n"), [3]);
}
