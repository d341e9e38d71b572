use crate::patches::{assert_patch, patched};

#[test]
fn scalars_that_regions_only_read_join_the_construct() {
    let patch = r#"
 #include <stdio.h>
 #include <stdlib.h>
 static double run(int n, double rate) {
     enum { HALF = sizeof(double) / 2 };
     int i, unused = 3, late = 2;
     double *a = calloc(n, sizeof *a);
-    #pragma acc data copy(a[0:n])
+    #pragma acc data copy(a[0:n]) copyin(n, rate)
     for (int t = 0; t < 5; t++) {
         #pragma acc parallel loop
         for (i = 0; i < n; i++) a[i] += rate * HALF;
         #pragma acc parallel loop
         for (i = 0; i < n; i++) a[i] += t * late;
     }
     return a[3] + unused;
 }
 int main(void) { printf("%f\n", run(9, 0.5)); }"#;
    assert_patch("constants", "steps.c", patch);
}

#[test]
fn a_scalar_stays_with_its_launches_unless_the_one_copy_is_surely_right() {
    let is_offered = |[before, data, host, region]: [&str; 4]| {
        let text = format!(
            "void other(int *);\nstatic void stack(void);\nvoid run(double *restrict a, int n) {{\n{before}
#pragma acc data copy(a[0:n]) {data}\nfor (int t = 0; t < 5; t++) {{
#pragma acc parallel loop {region}\nfor (int i = 0; i < n; i++) a[i] += k;\n{host}\n}}\n}}\n"
        );
        let changed = patched("constants", &[("p.c", text)]).remove(0);
        changed.lines().any(|line| line.contains("acc data") && line.contains("copyin(k"))
    };
    let plain = "int k = n / 2;";
    assert!(is_offered([plain, "", "", ""]));
    let anchored = "int k = n / 2; static int held[4];\n#pragma acc enter data create(held)";
    assert!(is_offered([anchored, "", "", ""]));
    assert!(is_offered(["int k = n;\n#define AT(i, j) ((i) * k + (j))", "", "", ""]));
    for case in [
        [plain, "", "k++;", ""],
        [plain, "", "other(&k);", ""],
        [
            plain,
            "",
            "#pragma acc parallel loop reduction(+:k)\nfor (int i = 0; i < n; i++) k++;",
            "",
        ],
        [
            plain,
            "",
            "#pragma acc parallel loop\nfor (int i = 0; i < n; i++) { k = i; a[i] = k; }",
            "",
        ],
        [plain, "", "#pragma acc parallel loop\nfor (k = 0; k < n; k++) a[k] = 0;", ""],
        [plain, "", "#pragma acc wait", "async"],
        [plain, "if(n > 9)", "", ""],
        ["int k = n / 2, *p = &k;", "", "*p = t;", ""],
        ["double k = n; keep(&k);", "", "bump();", ""],
        ["int k = n, *p = memcpy(&(k), &n, 4);", "", "++*p;", ""],
        [
            "int k = 0;\n#pragma acc parallel loop reduction(+:k) async\nfor (int i = 0; i < n; i++) k++;",
            "",
            "acc_wait_all();",
            "",
        ],
        [plain, "", "#ifdef M_PI\nk++;\n#endif", ""],
        [
            "int k = n;\n#ifdef RAMP\n#define TICK \\\n k++\n#else\n#define TICK\n#endif",
            "",
            "TICK;",
            "",
        ],
        [plain, "", "#ifdef RAMP\n#include \"ramp.h\"\n#endif", ""],
        ["static int k = 2;", "", "", ""],
        ["volatile int k = 2;", "", "", ""],
        ["register int k = n;", "", "", ""],
        ["int k = 1;\n#pragma acc enter data copyin(k)\nk = 2;", "", "", ""],
        ["int k = n / 2, left[4];\n#pragma acc enter data create(left)", "", "", ""],
    ] {
        assert!(!is_offered(case), "{case:?}");
    }
}

#[test]
fn in_cpp_a_scalar_must_be_const_and_no_callee_may_queue_work_or_map_a_reference() {
    let is_offered = |declaration: &str, region: &str| {
        let text = format!(
            "static void add(double *a, int n, const double &k) {{
#pragma acc {region} present(a[0:n])\nfor (int i = 0; i < n; i++) a[i] += k;\n}}
void run(double *a, const int n) {{\n{declaration} k = n / 2.0;
#pragma acc data present(a[0:n])\nfor (int t = 0; t < 5; t++) {{
#pragma acc parallel loop\nfor (int i = 0; i < n; i++) a[i] += k;\nadd(a, n, k);\n}}\n}}\n"
        );
        patched("constants", &[("p.cpp", text.clone())])[0] != text
    };
    assert!(is_offered("const double", "parallel loop"));
    assert!(!is_offered("double", "parallel loop"));
    assert!(!is_offered("const double", "parallel loop async"));
    assert!(!is_offered("const double", "kernels"));
}
