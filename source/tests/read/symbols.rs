use std::fs;

use acctune_source::{ParseOptions, RoutineLevel, SourceFile, TypeClass, load};

use crate::sketch::{body, read};

fn project(files: &[(&str, &str)]) -> (tempfile::TempDir, SourceFile) {
    let root = tempfile::tempdir().unwrap();
    fs::create_dir(root.path().join("lib")).unwrap();
    for (name, text) in files {
        fs::write(root.path().join(name), text).unwrap();
    }
    let file = load(root.path(), &[files[0].0.into()], &ParseOptions::default()).unwrap().remove(0);
    (root, file)
}

#[test]
fn fortran_modules_supply_constants_types_and_routines() {
    let main = "subroutine s(g)\nuse facade, only: count => n, grid, f\nimplicit none\ntype(grid) :: g\ninteger i\n!$acc parallel loop\ndo i = 1, count\ng%h(i, 1) = f(i)\nend do\nend\n";
    let base = "module base\ninteger, parameter :: m = 4, n = 2*m\ntype flat\nreal(8), pointer :: h(:, :)\nend type\ntype, extends(flat) :: grid\nend type\ncontains\nreal function f(i)\n!$acc routine vector\nend function\nend module\n";
    let (_root, file) = project(&[
        ("main.f90", main),
        ("lib/base.f90", base),
        ("lib/other.f90", "MODULE Facade\nuse base\nend\n"),
    ]);
    let region = &file.regions[0];
    assert_eq!(body(&region.body), "@for i 1..=count {g.h[i,1] = f!(i)}");
    assert_eq!(region.body[0].as_loop().unwrap().trip(), Some(8));
    let member = &region.symbols["g%h"];
    assert_eq!((member.rank, member.pointer, member.type_spelling.as_str()), (2, true, "real(8)"));
    assert_eq!(file.routine("f").unwrap().level, RoutineLevel::Vector);
    assert_eq!(file.reparse(file.bytes.clone()), file);
}

#[test]
fn a_name_from_an_unseen_module_is_undeclared_but_has_a_rank() {
    let file = read(
        "a.f90",
        "subroutine s\nuse unseen\n!$acc serial\na(1, 2) = k\n!$acc end serial\nend\n",
    );
    let symbol = &file.regions[0].symbols["a"];
    assert_eq!((symbol.declared, symbol.rank, symbol.read_after), (false, 2, true));
    let alone = read("a.f90", "subroutine s\n!$acc serial\nx = k\n!$acc end serial\nend\n");
    assert_eq!(
        ["k", "x"].map(|name| alone.regions[0].symbols[name].class),
        [TypeClass::Integer, TypeClass::Real]
    );
}

#[test]
fn fortran_attributes_are_read_in_every_style() {
    let text = "subroutine s(d, o)\nreal*8, dimension(0:3, 2), intent(in) :: d\noptional o\ncommon /c/ g(5)\nreal :: kept = 1\nequivalence (e, f)\n!$acc serial\nblock\nreal t\nt = d(1, 1) + o + g(1) + kept + e\nend block\n!$acc end serial\nend\n";
    let file = read("a.f90", text);
    let symbols = &file.regions[0].symbols;
    let d = &symbols["d"];
    assert!(d.dummy && d.read_only && d.type_spelling == "real*8");
    assert_eq!(
        d.extents.iter().map(|e| (e.lower, e.size)).collect::<Vec<_>>(),
        [(Some(0), Some(4)), (Some(1), Some(2))]
    );
    assert!(symbols["o"].optional && symbols["g"].global && symbols["g"].rank == 1);
    assert!(symbols["kept"].saved && symbols["e"].aliased && symbols["t"].declared_inside);
}

#[test]
fn c_headers_supply_macros_types_and_constants() {
    let main = "#include <stdio.h>\n#include \"grid.h\"\nvoid f(struct grid *g, const real (*restrict a)[N], real b[N][2]) {\nreal *own = (real *)malloc(8), *view = own;\n#pragma acc parallel loop\nfor (int i = 0; i < LAST; i++) g->h[i] = a[i][0] + b[i][0] + own[i] + view[i];\n}\n";
    let header = "#pragma once\n#include \"grid.h\"\n#define N (2 * 3)\ntypedef double real;\nenum { FIRST = N, LAST };\nstruct grid { int n; real *h; };\n";
    let (_root, file) = project(&[("main.c", main), ("lib/grid.h", header)]);
    let (region, symbols) = (&file.regions[0], &file.regions[0].symbols);
    assert_eq!(region.body[0].as_loop().unwrap().trip(), Some(7));
    let a = &symbols["a"];
    assert_eq!(
        (a.class, a.rank, a.extents[1].size, a.restrict, a.read_only),
        (TypeClass::Real, 2, Some(6), true, true)
    );
    assert!(symbols["b"].array_parameter && symbols["g.h"].pointer && symbols["i"].declared_inside);
    assert_eq!((symbols["own"].fresh, symbols["view"].fresh), (true, false));
}

fn fortran_reads_t(before: &str, after: &str) -> bool {
    let text = format!(
        "subroutine s(c, y)\nlogical c\n{before}\n!$acc serial\nt = 1\n!$acc end serial\n{after}\nend\n"
    );
    read("a.f90", text).regions[0].symbols["t"].read_after
}

#[test]
fn a_fortran_value_is_read_later_unless_every_path_overwrites_it() {
    assert!(!fortran_reads_t("y = t", ""));
    assert!(fortran_reads_t("", "y = t"));
    assert!(!fortran_reads_t("", "t = 2\ny = t"));
    assert!(fortran_reads_t("", "if (c) t = 2\ny = t"));
    assert!(fortran_reads_t("", "do i = 1, n\nt = 2\nend do\ny = t"));
    assert!(!fortran_reads_t("", "if (c) then\nt = 2\nelse\nt = 3\nend if\ny = t"));
    assert!(fortran_reads_t("if (c) then\nt = 2", "else\nt = 3\nend if\ny = t"));
    assert!(fortran_reads_t("t = 0\ndo i = 1, n\ny = t", "end do"));
    assert!(!fortran_reads_t("do i = 1, n\nt = 0\ny = t", "end do"));
    assert!(fortran_reads_t("", "if (c) goto 5\nt = 2\n5 y = t"));
    assert!(fortran_reads_t("t = 0\n5 y = t", "if (c) goto 5"));
    assert!(fortran_reads_t("real t", "contains\nsubroutine inner\ny = t\nend subroutine"));
    assert!(fortran_reads_t("!$acc data copyout(t)", "!$acc end data\ncall show(t)"));
}

#[test]
fn a_c_value_is_read_later_unless_every_path_overwrites_it() {
    let reads = |before: &str, after: &str| {
        let text = format!(
            "int f(int c) {{\nint t, y;\n{before}\n#pragma acc serial\nt = 1;\n{after}\n}}\n"
        );
        read("a.c", text).regions[0].symbols["t"].read_after
    };
    assert!(!reads("", "for (t = 0; t < c; t++) y = t;"));
    assert!(reads("", "return t;"));
    assert!(reads("", "{ int t = 2; }\nreturn t;"));
    assert!(reads("", "for (int t = 0; t < c; t++) y = t;\nreturn t;"));
    assert!(reads("int *p = &t;", "return *p;"));
    assert!(reads("t = 0; while (t) {", "}"));
    assert!(reads("", "switch (c) { case 1: t = 2; case 2: y = t; }"));
    assert!(!reads("", "if (c) { t = 2; } else t = 3;\nreturn t;"));
}

#[test]
fn a_name_that_a_used_module_declares_is_taken() {
    let module = "module kinds\ninteger, parameter :: i1 = 1\nend module\n";
    let (_root, file) =
        project(&[("a.f90", "subroutine s\nuse kinds\nend\n"), ("kinds.f90", module)]);
    assert!(file.has_name("I1") && file.has_name("kinds") && !file.has_name("i2"));
}

#[test]
fn a_common_block_is_placed_under_any_of_its_names() {
    let region = "subroutine s(a)\ncommon /b/ x, y // z\n!$acc kernels\na = x + y + z\n!$acc end kernels\nend\n";
    for (other, clause, placed) in [
        ("/b/ x, y", "/b/", "xy"),
        ("/b/ x, y", "y", "y"),
        ("/b/ p(2)", "p", "xy"),
        ("w", "w", "z"),
        ("/c/ p, b", "b", ""),
    ] {
        let sender =
            format!("subroutine t\ncommon {other}\n!$acc enter data copyin({clause})\nend\n");
        let (_root, file) = project(&[("a.f90", &(sender + region))]);
        let symbols = file.regions[0].symbols.values().filter(|own| own.placed);
        let found: String = symbols.map(|own| own.name.as_str()).collect();
        assert_eq!(found, placed, "{other}: {clause}");
    }
}

#[test]
fn a_stray_comma_in_a_clause_names_nothing() {
    for list in ["a,", ",a", "a,,"] {
        let text =
            format!("real a(9)\n!$acc kernels copy({list})\na = 0\n!$acc end kernels\nend\n");
        let (_root, file) = project(&[("a.f90", &text)]);
        let names = file.directives[0].variables("copy").map(|it| it.name.as_str());
        assert_eq!(names.collect::<Vec<_>>(), ["a"], "{list}");
    }
}
