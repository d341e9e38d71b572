use acctune_source::{ObstacleKind, RoutineLevel};

use crate::sketch::{body, obstacles, read};

fn region(text: &str) -> String {
    let file = read("a.c", format!("void f(int n) {{\n#pragma acc kernels\n{{\n{text}\n}}\n}}\n"));
    body(&file.regions[0].body)
}

#[test]
fn a_pragma_between_unbraced_loops_keeps_them_nested() {
    let text = "void f(int n) {\n  if (n)\n#  pragma acc parallel loop \\\n  /* } */ gang // why\n  for (i = 0; i < n; i++)\n#pragma acc loop\n    for (j = 0; j < n; j++)\n      a[i][j] = '}';\n  g();\n}\n";
    let file = read("a.c", text);
    let region = &file.regions[0];
    assert_eq!(body(&region.body), "@for i 0..n {@for j 0..n {a[i,j] = text}}");
    assert_eq!((region.line, region.end_line, region.sole_statement), (3, 8, true));
    assert!(file.text(region.directive.span).ends_with("gang"));
    assert!(file.text(region.body[0].as_loop().unwrap().body_span).starts_with("#pragma acc loop"));
}

#[test]
fn counted_loops_come_in_many_spellings() {
    assert_eq!(region("for (int i = n; i >= 1; --i) ;"), "for i n..=1 by Negate(1) {{}}");
    assert_eq!(region("for (i = 0; n > i; i = i + 2) {}"), "for i 0..n by 2 {}");
    assert_eq!(region("for (i = 0; i != n; i += 1) {}"), "for i 0..n {}");
}

#[test]
fn a_loop_that_does_not_count_keeps_its_header_in_sight() {
    assert_eq!(
        region("for (i = 1; i < n; i *= 2) x = 1;"),
        "{i = 1; while {if true {i Mul= 2}; x = 1}}"
    );
    assert_eq!(
        region("for (i = 0; i > n; i++) x = 1;"),
        "{i = 0; while {if true {i Add= 1}; x = 1}}"
    );
    assert_eq!(region("do { x++; if (x) break; } while (x);"), "while {x Add= 1; if x {exit 1}}");
}

#[test]
fn assignments_declarations_and_calls_are_told_apart() {
    assert_eq!(region("a = b = 0; n *= 2; g(*p);"), "{b = 0; a = b}; n Mul= 2; call g(*p)");
    assert_eq!(region("const real_t t = 1, v[2] = {t, 2}, *p;"), "let t=1,v=[t,2],p");
    assert_eq!(region("#pragma acc atomic update\nh[k]++;"), "atomic {h[k] Add= 1}");
}

#[test]
fn only_a_switch_without_fall_through_becomes_branches() {
    assert_eq!(
        region("switch (n) { case 1: case 2: x = 1; break; default: x = 2; }"),
        "if Or(Eq(n,1),Eq(n,2)) {x = 1} else {x = 2}"
    );
    assert!(region("switch (n) { case 1: x = 1; case 2: x = 2; }").starts_with('?'));
}

#[test]
fn code_on_a_regions_last_line_entangles_it() {
    let with = |rest: &str| {
        obstacles(
            &read("a.c", format!("void f() {{\n#pragma acc serial\nx = 1; {rest}\n}}\n")).regions
                [0],
        )
    };
    assert_eq!(with("/* done */"), []);
    assert_eq!(with("y = 2;"), [ObstacleKind::Entangled]);
    assert_eq!(with("/* not\ndone */"), [ObstacleKind::Entangled]);
}

#[test]
fn two_variables_of_one_name_entangle_a_region() {
    let file = read(
        "a.c",
        "void f(float t) {\n#pragma acc serial\n{\nx = t;\n{ float t = 1; y = t; }\n}\n}\n",
    );
    assert_eq!(obstacles(&file.regions[0]), [ObstacleKind::Entangled]);
}

#[test]
fn methods_see_their_class_and_lambdas_are_entered() {
    let text = "namespace n {\ntemplate <class T> class S {\npublic:\n  S() : size{1} {}\n  void own() {\n#pragma acc serial\n    a[0] = size;\n  }\nprivate:\n  T *restrict a;\n  int size;\n};\ntemplate <class T> void S<T>::fill() {\n  run([&](double *b) {\n#pragma acc serial\n    a[0] = b[0];\n  });\n}\n}\n";
    let file = read("a.cpp", text);
    let names: Vec<_> = file
        .regions
        .iter()
        .map(|r| r.function.clone().unwrap())
        .map(|f| (f.module.unwrap(), f.name))
        .collect();
    assert_eq!(names, [("S".into(), "own".into()), ("S".into(), "fill".into())]);
    assert!(
        file.regions
            .iter()
            .all(|region| region.symbols["a"].restrict && region.symbols["a"].global)
    );
    assert_eq!(file.regions[1].symbols["b"].rank, 1);
}

#[test]
fn routines_have_their_level() {
    let file = read(
        "a.c",
        "#pragma acc routine vector\nstatic float f(float *x) { return *x; }\nint g(int);\n#pragma acc routine(g) seq\n",
    );
    assert_eq!(
        ["f", "g"].map(|name| file.routine(name).unwrap().level),
        [RoutineLevel::Vector, RoutineLevel::Seq]
    );
}

#[test]
fn a_truncated_file_has_a_located_message_and_a_malformed_region() {
    let file = read(
        "a.c",
        "void f() {\n#pragma acc parallel loop\nfor (i = 0; i < n; i++) {\n  a[i] = 1;\n",
    );
    assert_eq!(
        (file.diagnostics[0].line, file.diagnostics[0].message.as_str()),
        (3, "this `{` has no partner")
    );
    assert!(obstacles(&file.regions[0]).contains(&ObstacleKind::Malformed));
}
