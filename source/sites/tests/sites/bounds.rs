//! A section may not leave its loop if its bound changes there, in whatever way.

use crate::patches::patched;

fn is_moved(name: &str, bound: &str, [top, before, host]: [&str; 3]) -> bool {
    let text = format!(
        "{top}\nvoid run(double *a, int n) {{\nint k = n / 2, z = 3;\n{before}
for (int t = 0; t < 4; t++) {{\n#pragma acc parallel loop copy(a[0:{bound}])
for (int i = 0; i < {bound}; i++) a[i] += 1;\n{host}\n}}\n}}\n"
    );
    patched("data", &[(name, text.clone())])[0] != text
}

#[test]
fn a_bound_that_changes_under_another_name_keeps_its_section_in_the_loop() {
    let is_kept = |name, case| is_moved(name, "k", case);
    for case in [
        ["", "", ""],
        ["", "", "#ifdef DEBUG\nif (k == z && k >= 2) printf(\"%d\", k);\n#endif"],
        ["typedef int &R;", "R r = z;", "z = 2;"],
        ["struct S { void operator<<(const int &x) {} };", "S s;", "s << k;"],
        ["", "auto p = std::make_shared(k); int *seen = new int[4];", "seen[t] = t;"],
    ] {
        assert!(is_kept("p.cpp", case), "{case:?}");
    }
    for case in [
        ["typedef int &R;", "R r = k;", "r += 1;"],
        ["using R = int &; static void bump(R x) { x += 1; }", "", "bump(k);"],
        ["", "std::reference_wrapper<int> r = k;", "r.get() += 1;"],
        ["", "auto both = std::tie(k, z);", "std::get<0>(both) += 1;"],
        ["struct S { void operator%(auto &x) { x += 1; } };", "S s;", "s % k;"],
        ["", "", "#ifdef M_PI\nstd::cin >> k;\n#endif"],
        ["", "", "#ifdef M_PI\ngrow(k);\n#endif"],
        ["", "", "#pragma acc update self(k)"],
        ["", "", "acc_update_self(&k, sizeof k);"],
        ["", "int *p = std::addressof(k);", "*p += 1;"],
        ["struct S { void operator<<(int &x) { x += 1; } };", "S s;", "s << k;"],
        ["struct S { void operator[](int &x) { x += 1; } };", "S s;", "s[k];"],
        ["struct S {}; static void operator&(int &x, S) { x += 1; }", "S s;", "k & s;"],
    ] {
        assert!(!is_kept("p.cpp", case), "{case:?}");
    }
    for case in
        [["", "int *p = memcpy(&k, &z, 4);", "*p += 1;"], ["", "", "#ifdef M_PI\nk++;\n#endif"]]
    {
        assert!(!is_kept("p.c", case), "{case:?}");
    }
}

#[test]
fn so_does_a_member_or_a_reference_whose_storage_is_written_whole() {
    let top = "struct G { int n; };";
    let before = "G x = {4}, y = {6}, all[2] = {{4}, {6}}, *g = &x, *h = &all[0];
int d[2] = {4, 5}; const int &r = d[0];
std::vector<int> v(2, 4); const int &e = v[0]; std::vector<G> levels(2); G &level = levels[0];";
    let is_moved = |bound, host| is_moved("p.cpp", bound, [top, before, host]);
    assert!(is_moved("g->n", "y = all[1];") && is_moved("r", ""));
    for (bound, host) in [
        ("g->n", "x = y;"),
        ("g->n", "memcpy(&x, &y, sizeof x);"),
        ("h->n", "all[0].n++;"),
        ("x.n", "#ifdef M_PI\n++x.n;\n#endif"),
        ("r", "d[0]++;"),
        ("e", "v[0]++;"),
        ("level.n", "levels[0].n++;"),
    ] {
        assert!(!is_moved(bound, host), "{host}");
    }
}
