use acctune_flow::{Aliases, Summaries};

use crate::support::{program, variable};

fn may_overlap(name: &str, text: &str, one: &str, other: &str) -> bool {
    let program = program(&[(name, text)]);
    let aliases = Aliases::new(&Summaries::new(&program));
    let [one, other] = [one, other].map(|name| aliases.objects(&variable(&program, "f", name)));
    aliases.may_overlap(&one, &other)
}

#[test]
fn each_call_of_an_allocating_function_gives_storage_of_its_own() {
    let text = "double *make(int n) { double *p = malloc(n * sizeof *p); return p; }
                void f(int n) { double *a = make(n), *b = make(n), *c = a + 1; }";
    assert!(!may_overlap("f.c", text, "a", "b"));
    assert!(may_overlap("f.c", text, "a", "c"));
}

#[test]
fn a_swap_in_another_function_mixes_two_pointers() {
    let text = "void flip(double **x, double **y) { double *t = *x; *x = *y; *y = t; }
                void f() { double *a = malloc(8), *b = malloc(8), *c = malloc(8); flip(&a, &b); }";
    assert!(may_overlap("f.c", text, "a", "b"));
    assert!(!may_overlap("f.c", text, "a", "c"));
}

#[test]
fn parameters_with_no_caller_in_sight_may_overlap_unless_restricted() {
    let text = "void f(double *a, double *b, double *restrict c) {}";
    assert!(may_overlap("f.c", text, "a", "b"));
    assert!(!may_overlap("f.c", text, "a", "c"));
}

#[test]
fn a_vectors_data_is_the_vector() {
    let text =
        "void f(int n) { std::vector<double> u(n), v(n); auto p = u.data(); double *q = &v[0]; }";
    assert!(may_overlap("f.cpp", text, "u", "p") && may_overlap("f.cpp", text, "v", "q"));
    assert!(!may_overlap("f.cpp", text, "p", "q"));
}

#[test]
fn the_temporaries_of_a_global_initialiser_belong_to_no_procedure() {
    let program = program(&[("a.cpp", "double *first();\ndouble *u = next(first());")]);
    assert!(program.variables.iter().any(|it| it.name.is_empty()));
    assert!(program.variables.iter().all(|it| it.owner.is_none()));
}
