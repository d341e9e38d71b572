//! A section may not leave its loop if its bound changes there, in whatever way.

use crate::patches::patched;

#[test]
fn a_bound_that_changes_under_another_name_keeps_its_section_in_the_loop() {
    let is_kept = |name: &str, [top, before, host]: [&str; 3]| {
        let text = format!(
            "{top}\nvoid run(double *a, int n) {{\nint k = n / 2, z = 3;\n{before}
for (int t = 0; t < 4; t++) {{\n#pragma acc parallel loop copy(a[0:k])
for (int i = 0; i < k; i++) a[i] += k;\n{host}\n}}\n}}\n"
        );
        patched("data", &[(name, text.clone())])[0] != text
    };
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
