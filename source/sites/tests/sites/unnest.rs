use crate::patches::{assert_patch, assert_patches, patched};
use crate::support::{offers_of, program};

#[test]
fn a_construct_that_only_says_present_moves_into_its_regions() {
    let patch = "
 subroutine halo(u, v, n)
   real :: u(n), v(n)
-  !$acc data present(u, v)
-  !$acc parallel loop
+  !$acc parallel loop present(u)
   do i = 1, n - 1
     u(i) = i
   end do
-  !$acc parallel loop copy(u)
+  !$acc parallel loop copy(u) present(v)
   do i = 2, n
     v(i) = u(i)
   end do
-  !$acc end data
 end subroutine
 program p
   real :: u(9) = 0, v(9) = 0
   !$acc data copy(u, v)
   call halo(u, v, 9)
   !$acc end data
   print *, u, v
 end program";
    assert_patch("unnest", "halo.f90", patch);
}

#[test]
fn a_construct_that_copies_becomes_enter_and_exit() {
    let patch = r#"
 #include <stdio.h>
 #include <stdlib.h>
 int main(void) {
     int n = 9;
     double *a = calloc(n, sizeof *a), *b = calloc(n, sizeof *b);
-    #pragma acc data copy(a[0:n]) create(b[0:n])
+    #pragma acc enter data copyin(a[0:n]) create(b[0:n]) if(n > 0)
     for (int t = 0; t < 5; t++) {
-        #pragma acc parallel loop
+        #pragma acc parallel loop present(a[0:n], b[0:n])
         for (int i = 0; i < n; i++) a[i] += b[i] = t;
     }
+    #pragma acc exit data copyout(a[0:n]) delete(b[0:n]) if(n > 0)
     printf("%f\n", a[3]);
 }"#;
    assert_patch("unnest", "steps.c", patch);
}

#[test]
fn only_a_construct_that_copies_needs_its_reads_checked() {
    for (clause, is_checked) in [("present", false), ("copy", true)] {
        let text = format!(
            "subroutine s(u, n)\nreal :: u(9)\n!$acc data {clause}(u)\n!$acc parallel loop
do i = 1, n\nu(i) = i\nend do\n!$acc end data\nend\n"
        );
        let offers = offers_of("unnest", &program("s.f90", &text));
        assert_eq!(offers[0].candidates[0].needs_inspection(), is_checked);
    }
}

#[test]
fn a_construct_stays_where_its_end_or_its_scalars_would_change() {
    let text = |host: &str, body: &str| {
        format!(
            "\n void run(double *restrict a, int n) {{\n #pragma acc data copy(a[0:n])\n for (int t = 0; t < 5; t++) {{
 double x = 0;\n #pragma acc parallel loop\n for (int i = 0; i < n; i++) {body}\n {host}\n }}\n }}"
        )
    };
    for host in ["n--;", "a++;", "#pragma acc exit data delete(a[0:n]) finalize"] {
        assert_patches("unnest", &[("a.c", &text(host, "a[i] = t;"))]);
    }
    assert_patches("unnest", &[("a.c", &text("", "a[i] = x = t;"))]);
    let strict = text("", "a[i] = t;").replace("loop", "loop default(none) firstprivate(n)");
    assert_patches("unnest", &[("a.c", &strict)]);
}

#[test]
fn a_construct_without_clauses_goes_with_its_end() {
    let patch = "
 program p
   real :: u(9) = 0
-  !$acc data
   !$acc parallel loop
   do i = 1, 9
     u(i) = i
   end do
-  !$acc end data
   print *, u
 end program";
    assert_patch("unnest", "bare.f90", patch);
}

#[test]
fn a_construct_can_still_go_once_a_block_is_held_before_it() {
    let text = "subroutine f(u, n)\nreal :: u(n)\n!$acc data present(u)\n!$acc parallel loop
        do i = 1, n - 1\nu(i) = i\nend do\n!$acc end data\nend\n";
    let held = patched("launches", &[("f.f90", text.into())]).remove(0);
    let both = patched("unnest", &[("f.f90", held)]).remove(0);
    assert!(both.contains("create(launch_anchor)") && !both.contains("acc data"), "{both}");
}
