use crate::patches::{assert_patch, assert_patches, patched};

#[test]
fn the_host_waits_before_reductions_updates_and_the_loops_end() {
    let patch = r#"
 #include <stdio.h>
 double a[50], b[50];
 int main(void) {
     double sum = 0;
     #pragma acc data copy(a, b)
+    {
     for (int t = 0; t < 9; t++) {
-        #pragma acc parallel loop
+        #pragma acc parallel loop async(1) firstprivate(t)
         for (int i = 0; i < 50; i++) b[i] = a[i] + t;
-        #pragma acc parallel loop
+        #pragma acc parallel loop async(1)
         for (int i = 0; i < 50; i++) a[i] = b[i];
         if (t == 4) {
+            #pragma acc wait(1)
             #pragma acc parallel loop reduction(+:sum)
             for (int i = 0; i < 50; i++) sum += a[i];
         }
         if (t == 6) {
+            #pragma acc wait(1)
             #pragma acc update self(a)
             printf("%f\n", a[3]);
         }
     }
+    #pragma acc wait(1)
+    }
     printf("%f %f\n", sum, a[7]);
 }"#;
    assert_patch("async", "queue.c", patch);
}

#[test]
fn regions_that_copy_or_that_hand_back_scalars_stay_off_the_queue() {
    let unchanged = "
 program copying
   real :: a(9), b(9)
   !$acc data copy(a)
   do k = 1, 9
     !$acc kernels
     a = a + k
     !$acc end kernels
     !$acc parallel loop
     do i = 1, 9
       b(i) = a(i)
     end do
   end do
   !$acc end data
 end program";
    assert_patches("async", &[("copying.f90", unchanged)]);
}

#[test]
fn a_region_whose_bounds_gfortran_copies_back_is_queued_only_once_it_is_unnested() {
    let text =
        "program p\nreal :: a(9)\nread *, n\n!$acc data copy(a)\ndo k = 1, 9\n!$acc parallel loop
        do i = 1, n\na(i) = k\nend do\nend do\n!$acc end data\nend\n";
    let queued = |text: &str| patched("async", &[("a.f90", text.into())])[0].contains("async(1)");
    assert!(!queued(text) && queued(&text.replace("1, n", "1, 9")));
    assert!(queued(&patched("unnest", &[("a.f90", text.into())])[0]));
}

#[test]
fn a_region_is_queued_only_where_its_array_is_surely_on_the_device() {
    let is_queued = |before: &str| {
        let text = format!(
            "double a[9];
            void put(void) {{\n#pragma acc enter data copyin(a)\n}}
            void take(void) {{\n#pragma acc exit data copyout(a)\n}}
            void run(void) {{\nfor (int t = 0; t < 9; t++) {{\n#pragma acc parallel loop
            for (int i = 0; i < 9; i++) a[i] += i;\n}}\n}}
            int main(int n, char **v) {{\n{before}\nrun();\ntake();\n}}\n"
        );
        patched("async", &[("a.c", text)])[0].contains("async(1)")
    };
    for sure in ["#pragma acc data copy(a)", "#pragma acc data copy(a[0:9])"] {
        assert!(is_queued(sure), "{sure}");
    }
    let conditional = "#pragma acc data copy(a) if(n > 1)";
    for unsure in ["", "put();\ntake();", "run();\n#pragma acc data copy(a)", conditional] {
        assert!(!is_queued(unsure), "{unsure}");
    }
}

#[test]
fn a_caller_must_hold_the_very_array_that_it_passes() {
    let is_queued = |held: &str, passed: &str| {
        let text = format!(
            "program p\ntype level\nreal :: u(9)\nend type\ntype(level) :: s(2)\nreal :: q(9, 2), r(9)
            !$acc data copy({held})\ncall run({passed})\n!$acc end data\nend
            subroutine run(a)\nreal :: a(9)\ndo k = 1, 9\n!$acc parallel loop copy(a)
            do i = 1, 9\na(i) = a(i) + k\nend do\nend do\nend\n"
        );
        patched("async", &[("a.f90", text)])[0].contains("async(1)")
    };
    assert!(is_queued("r", "r") && is_queued("q", "q(:, 2)"));
    for (held, passed) in [("q", "r"), ("q(:, 1)", "q(:, 2)"), ("s(1)%u", "s(2)%u")] {
        assert!(!is_queued(held, passed), "{held}");
    }
}
