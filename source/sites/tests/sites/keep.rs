use crate::patches::{assert_patch, assert_patches, patched};
use crate::support::{offers_of, program};

#[test]
fn updates_take_just_the_part_that_the_host_touches_inside_its_branch() {
    let patch = r#"
 #include <stdio.h>
 #include <stdlib.h>
 #define N 20
 int main(void) {
     double *a = calloc(N * N, sizeof *a), *b = calloc(N * N, sizeof *b);
+    #pragma acc data copy(a[0:N*N]) copyin(b[0:N*N])
     for (int step = 0; step < 9; step++) {
-        if (step % 4 == 0)
+        if (step % 4 == 0) {
             for (int i = 0; i < N; i++) a[i] = step;
+            #pragma acc update device(a[0:N])
+        }
-        #pragma acc parallel loop copyin(a[0:N*N]) copy(b[0:N*N])
+        #pragma acc parallel loop present(a[0:N*N], b[0:N*N])
         for (int i = N; i < N * N; i++) b[i] = a[i - N];
-        #pragma acc parallel loop copyin(b[0:N*N]) copy(a[0:N*N])
+        #pragma acc parallel loop present(b[0:N*N], a[0:N*N])
         for (int i = N; i < N * N; i++) a[i] += b[i];
-        if (step == 5) printf("%f\n", a[3 * N + N / 2]);
+        if (step == 5) {
+            #pragma acc update self(a[3*N+N/2:1])
+            printf("%f\n", a[3 * N + N / 2]);
+        }
     }
     printf("%f\n", a[N]);
 }"#;
    assert_patch("data", "plate.c", patch);
}

#[test]
fn module_arrays_are_lifted_through_calls_and_updated_inside_them() {
    let patch = "
 module basin
   real, allocatable :: Level(:, :), depth(:, :)
 contains
   subroutine advance()
     !$acc kernels
     Level = Level + depth
     !$acc end kernels
   end subroutine
   subroutine drive(time)
     Level(:, 1) = time
+    !$acc update device(Level(:, 1))
   end subroutine
 end module
 program tide
   use basin
   call start()
+  !$acc data copy(Level) copyin(depth)
   do i = 1, 5
     call drive(real(i))
     call advance()
-    if (i == 3) print *, Level(2, 3)
+    if (i == 3) then
+      !$acc update self(Level(2:2, 3))
+      print *, Level(2, 3)
+    end if
   end do
+  !$acc end data
   print *, sum(Level)
 end program
 subroutine start()
   use basin
   allocate(Level(4, 4), depth(4, 4), source=1.0)
 end subroutine";
    assert_patch("data", "tide.f90", patch);
}

#[test]
fn swapped_pointers_are_copied_back_before_an_early_exit() {
    let patch = r#"
 #include <stdio.h>
 #include <stdlib.h>
 static int solve(double *u, double *v, int n) {
     int step;
+    #pragma acc enter data copyin(u[0:n], v[0:n]) if(n > 0)
     for (step = 0; step < 9; step++) {
-        #pragma acc parallel loop copyin(u[0:n]) copy(v[0:n])
+        #pragma acc parallel loop present(u[0:n], v[0:n])
         for (int i = 1; i < n; i++) v[i] = u[i - 1] + 1;
         double *old = u; u = v; v = old;
+        #pragma acc update self(u[n-1:1])
         if (u[n - 1] > 4) {
+            #pragma acc exit data copyout(u[0:n], v[0:n]) if(n > 0)
             return step;
         }
     }
+    #pragma acc exit data copyout(u[0:n], v[0:n]) if(n > 0)
     return step;
 }
 int main(void) {
     int n = 12;
     double *a = calloc(n, sizeof(double)), *b = calloc(n, sizeof(double));
     printf("%d\n", solve(a, b, n));
 }"#;
    assert_patch("data", "swap.c", patch);
}

#[test]
fn a_procedure_with_other_callers_keeps_its_clauses_and_updates_only_what_is_present() {
    let main = "
 void step(double *x, int n);
 double a[99], b[99];
 void once(void) { step(b, 99); }
 int main(void) {
     once();
 }
 void run(void) {
+    #pragma acc data copy(a)
     for (int t = 0; t < 9; t++)
         step(a, 99);
 }";
    let step = "
 void step(double *x, int n) {
     #pragma acc parallel loop copy(x[0:n])
     for (int i = 0; i < n; i++) x[i] += 1;
     x[0] = 0;
+    #pragma acc update device(x[0:1]) if_present
 }";
    assert_patches("data", &[("main.c", main), ("step.c", step)]);
}

#[test]
fn a_vector_is_mapped_through_a_pointer_to_its_data() {
    let patch = r#"
 #include <cstdio>
 #include <vector>
 void step(std::vector<double> &field) {
   double *p = field.data();
   int n = field.size();
   #pragma acc parallel loop copy(p[0:n])
   for (int i = 0; i < n; i++) p[i] += i;
 }
 int main() {
   std::vector<double> u(50, 1.0);
+  double *u_data = u.data();
+  #pragma acc data copyin(u_data[0:u.size()])
   for (int t = 0; t < 5; t++) {
     step(u);
+    #pragma acc update self(u_data[7:1])
     printf("%f\n", u[7]);
   }
 }"#;
    assert_patch("data", "vector.cpp", patch);
}

#[test]
fn a_halo_is_updated_around_the_whole_exchange() {
    let patch = "
 void run(double *restrict u, int n, int peer) {
     MPI_Request requests[2];
+    #pragma acc data copy(u[0:n+2])
     for (int t = 0; t < 9; t++) {
-        #pragma acc parallel loop copy(u[0:n+2])
+        #pragma acc parallel loop present(u[0:n+2])
         for (int i = 1; i <= n; i++) u[i] += 1;
+        #pragma acc update self(u[0:1])
+        #pragma acc update self(u[n:1])
         MPI_Irecv(&u[0], 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[0]);
         MPI_Isend(&u[n], 1, MPI_DOUBLE, peer, 0, MPI_COMM_WORLD, &requests[1]);
         MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
+        #pragma acc update device(u[0:1])
     }
 }
 void start(int n) { run(malloc((n + 2) * sizeof(double)), n, 1); }";
    assert_patches("data", &[("halo.c", patch)]);
}

#[test]
fn code_out_of_sight_gets_all_that_it_can_reach() {
    let patch = "
 module fields
   real :: seen(99)
 end module
 program blind
   use fields
   real :: own(99)
+  !$acc data copyin(seen, own)
   do step = 1, 9
     !$acc kernels
     seen = seen + own
     own = own + 1
     !$acc end kernels
+    !$acc update self(seen)
     call mystery(step*2)
+    !$acc update device(seen)
   end do
+  !$acc end data
 end program";
    assert_patches("data", &[("blind.f90", patch)]);
}

#[test]
fn updates_and_the_end_wait_for_the_authors_queues() {
    let patch = "
 program queued
   real :: a(99) = 0
+  !$acc data copy(a)
   do i = 1, 9
     !$acc kernels async(1)
     a = a + 1
     !$acc end kernels
     if (i == 5) then
       !$acc wait(1)
+      !$acc wait
+      !$acc update self(a(3:3))
       print *, a(3)
     end if
   end do
+  !$acc wait
+  !$acc end data
   !$acc wait
   print *, a(4)
 end program";
    assert_patch("data", "queued.f90", patch);
}

#[test]
fn fixed_form_and_its_line_ends_are_kept() {
    let lines = [
        "      PROGRAM OLD",
        "      REAL A(99)",
        "      DO 20 K = 1, 9",
        "C$ACC PARALLEL LOOP",
        "      DO 10 I = 1, 99",
        "        A(I) = K",
        "   10 CONTINUE",
        "      IF (K .EQ. 5) PRINT *, A(3)",
        "   20 CONTINUE",
        "      END",
    ];
    let text = patched("data", &[("old.f", lines.join("\r\n") + "\r\n")]).remove(0);
    let branch = [
        "      IF (K .EQ. 5) THEN",
        "C$ACC UPDATE SELF(A(3:3))",
        "        PRINT *, A(3)",
        "      END IF",
    ];
    let expected = [
        &lines[..2],
        &["C$ACC DATA COPYIN(A)"],
        &lines[2..7],
        &branch,
        &[lines[8], "C$ACC END DATA", lines[9]],
    ];
    assert_eq!(text, expected.concat().join("\r\n") + "\r\n");
}

#[test]
fn a_second_candidate_keeps_no_more_than_one_region_needs() {
    let text = "program two\n real :: a(9), b(9), c(9)\n do i = 1, 9
        !$acc kernels\n a = b\n !$acc end kernels\n !$acc kernels\n c = 1\n !$acc end kernels\n end do\n end\n";
    let offers = offers_of("data", &program("two.f90", text));
    let names: Vec<_> = offers[0].candidates.iter().map(|it| it.name()).collect();
    assert_eq!(names, ["keep-3-b-a-c", "keep-3-b-a"]);
}

#[test]
fn arrays_that_only_another_file_can_name_enter_and_exit_there() {
    let main = "
 int main(void) {
     start(99);
     for (int t = 0; t < 9; t++) {
         step();
         if (t == 5) show();
     }
     finish();
     return 0;
 }";
    let solver = r#"
 static int n;
 static double *u;
 void start(int size) {
     n = size;
     u = calloc(n, sizeof *u);
+    #pragma acc enter data copyin(u[0:n]) if(n > 0)
 }
 void step(void) {
-    #pragma acc parallel loop copy(u[0:n])
+    #pragma acc parallel loop present(u[0:n])
     for (int i = 0; i < n; i++) u[i] += 1;
 }
 void show(void) {
+    #pragma acc update self(u[2:1])
     printf("%f\n", u[2]);
 }
 void finish(void) {
+    #pragma acc exit data copyout(u[0:n]) if(n > 0)
     printf("%f\n", u[3]);
     free(u);
 }"#;
    assert_patches("data", &[("main.c", main), ("solver.c", solver)]);
}

/// The updates that a C++ time loop gets, which has `setup` before it and ends each pass with `host`.
fn updates_in_cpp(setup: &str, host: &str) -> Vec<String> {
    let text = format!(
        "struct View {{ View(double *p) : at(p) {{}} double *at; }};\nint main() {{\ndouble a[9];\n{setup}
        for (int t = 0; t < 9; t++) {{\n#pragma acc parallel loop\nfor (int i = 0; i < 9; i++) a[i] = t;\n{host}\n}}\n}}\n"
    );
    let text = patched("data", &[("a.cpp", text)]).remove(0);
    text.lines().filter_map(|line| Some(line.split_once("update ")?.1.to_owned())).collect()
}

#[test]
fn a_lambda_and_an_object_reach_what_they_were_made_with() {
    assert_eq!(
        updates_in_cpp("auto get = [&](int i) { return a[i]; };", "get(2);"),
        ["self(a)", "device(a)"]
    );
    assert_eq!(
        updates_in_cpp("View view(a);", "printf(\"%f\", view.at[2]);"),
        ["self(at_data[2:1]) if_present"]
    );
}

#[test]
fn swapped_fortran_pointers_are_never_mapped_by_their_own_names() {
    let patch = |start: &str, opening: &str, closing: &str| {
        format!(
            "
 program swap
   real, target :: a(9) = 1, b(9) = 2
   real, pointer :: now(:), next(:), old(:)
   {start}
{opening}
   do k = 1, 5
     !$acc kernels
     next = now + 1
     !$acc end kernels
     old => now; now => next; next => old
   end do
{closing}
   print *, now(3)
 end program"
        )
    };
    assert_patch(
        "data",
        "swap.f90",
        &patch("now => a; next => b", "+  !$acc data copy(a, b)", "+  !$acc end data"),
    );
    let opening = "+  associate (next_data => next, now_data => now)\n+  !$acc data copy(next_data, now_data)";
    let closing = "+  !$acc end data\n+  end associate";
    assert_patch(
        "data",
        "swap.f90",
        &patch("allocate(now(9), next(9), source=1.0)", opening, closing),
    );
}

#[test]
fn a_structures_array_is_mapped_and_updated_through_a_plain_pointer() {
    let patch = r#"
 #include <stdio.h>
 #include <stdlib.h>
 typedef struct { int n; double *u; } Grid;
 void step(Grid *g) {
     #pragma acc parallel loop copy(g[0:1]) copy(g->u[0:g->n])
     for (int i = 0; i < g->n; i++) g->u[i] += i;
 }
 int main(void) {
     Grid g;
     g.n = 20;
     g.u = calloc(g.n, sizeof(double));
+    double *u_data = g.u;
+    #pragma acc data copy(u_data[0:g.n])
     for (int t = 0; t < 9; t++) {
         step(&g);
         g.u[1] = t;
+        #pragma acc update device(u_data[1:1])
     }
     printf("%f\n", g.u[3]);
 }"#;
    assert_patch("data", "grid.c", patch);
}

#[test]
fn a_length_in_bytes_and_an_array_of_structures_are_understood() {
    let patch = r#"
 #include <stdio.h>
 #include <stdlib.h>
 typedef struct { float x, speed; } Particle;
 int main(int argc, char **argv) {
     int n = 20;
     if (argc > 1) n = atoi(argv[1]);
     size_t bytes = n * sizeof(float);
     float *heat = malloc(bytes);
     Particle *p = calloc(n, sizeof *p);
+    #pragma acc data copyin(p[0:n], heat[0:n])
     for (int t = 0; t < 9; t++) {
-        #pragma acc parallel loop copy(p[0:n]) copyout(heat[0:n])
+        #pragma acc parallel loop present(p[0:n], heat[0:n])
         for (int i = 0; i < n; i++) heat[i] = p[i].x += p[i].speed;
+        #pragma acc update self(p[2:1], heat[n/2:1])
         p[2].speed = heat[n / 2] + t;
+        #pragma acc update device(p[2:1])
     }
 }"#;
    assert_patch("data", "particles.c", patch);
}

#[test]
fn fortran_statements_on_one_line_get_their_updates_together() {
    let patch = "
 program ends
   real :: u(9) = 0
+  !$acc data copy(u)
   do k = 1, 5
     x = k; u(1) = x; y = 0
+    !$acc update device(u(1:1))
     !$acc kernels
     u = u + 1
     !$acc end kernels
   end do
+  !$acc end data
   print *, u
 end program";
    assert_patch("data", "ends.f90", patch);
}

#[test]
fn an_objects_subscript_reaches_the_array_that_it_handed_out() {
    let updates = |start: &str| {
        let text = format!(
            "struct Field {{ double *at; Field() {{ at = new double[9]; }} double *raw() {{ return at; }} }};
            int main() {{\n{start}\nfor (int t = 0; t < 9; t++) {{\n#pragma acc parallel loop copy(p[0:9])
            for (int i = 0; i < 9; i++) p[i] = t;\nprintf(\"%f\", u[2]);\n}}\n}}\n"
        );
        patched("data", &[("a.cpp", text)])[0].matches("update self(p[0:9])").count()
    };
    assert_eq!(updates("Field u; double *p = u.raw();"), 1);
    assert_eq!(updates("std::unique_ptr<double[]> u(new double[9]); double *p = u.get();"), 1);
    assert_eq!(updates("Field u; double *p = u.at;"), 1);
}

#[test]
fn a_shared_update_never_fetches_a_scratch_array() {
    let text = "void touch(double *x) {\n#pragma acc wait\nprintf(\"%f\", x[0]);\n}\nint main() {\ndouble a[9], s[9];
        for (int t = 0; t < 9; t++) {\n#pragma acc parallel loop create(s)
        for (int i = 0; i < 9; i++) a[i] = s[i] = t;\ntouch(a);\ntouch(s);\n}\n}\n";
    let text = patched("data", &[("a.c", text.into())]).remove(0);
    assert!(text.contains("data create(s)") && !text.contains("update"), "{text}");
}

#[test]
fn loops_of_pointers_and_references_and_streams_get_their_updates() {
    for host in [
        "for (auto &x : a) x -= 1;",
        "for (double *p = a; p < a + 9; p++) *p += 1;",
        "if (std::cin >> a[2]) t++;",
    ] {
        let updates = updates_in_cpp("", host).join(" ");
        assert!(updates.contains("self(a") && updates.contains("device(a"), "{host}: {updates}");
    }
}

#[test]
fn a_loop_that_never_runs_gives_no_negative_length() {
    assert_eq!(
        updates_in_cpp("", "for (int i = 2; i < 1; i++) a[i] = 0;"),
        ["self(a)", "device(a)"]
    );
}

#[test]
fn an_array_that_is_named_in_a_way_that_is_not_understood_is_updated_in_whole() {
    assert_eq!(updates_in_cpp("", "std::cout << a;"), ["self(a)", "device(a)"]);
    assert!(updates_in_cpp("", "std::cout << sizeof(a);").is_empty());
}

/// Inside a `data` construct, GCC would let all threads share `old`.
#[test]
fn a_temporary_that_is_declared_in_the_time_loop_stays_private() {
    let patch = "
 double a[99];
 void run(void) {
+    #pragma acc enter data copyin(a)
     for (int t = 0; t < 9; t++) {
         double old;
         #pragma acc parallel loop
         for (int i = 0; i < 99; i++) { old = a[i]; a[i] = old * old; }
     }
+    #pragma acc exit data copyout(a)
 }";
    assert_patches("data", &[("old.c", patch)]);
}

#[test]
fn a_section_whose_length_is_a_negative_constant_is_never_written() {
    let text = |length: &str| {
        let text = format!(
            "void run(double *restrict a) {{\nfor (int t = 0; t < 9; t++) {{
            #pragma acc parallel loop copy(a[4:{length}])\nfor (int i = 4; i < 6; i++) a[i] = t;\n}}\n}}\n"
        );
        offers_of("data", &program("a.c", &text))[0].candidates.len()
    };
    assert_eq!([text("6 - 4"), text("4 - 4"), text("4 - 6")], [1, 0, 0]);
}

#[test]
fn a_section_that_may_be_empty_is_never_updated_or_called_present() {
    let patch = "
 subroutine twice(x, y, n)
   real :: x(n), y(99)
+  !$acc data copy(x, y)
   do k = 1, 9
     !$acc parallel loop copy(x, y(1:n))
     do i = 1, n
       x(i) = x(i) + y(i)
       y(i) = k
     end do
+    !$acc update self(x) if_present
+    !$acc update self(y(1:n)) if(n > 0)
     print *, x, y(1:n)
   end do
+  !$acc end data
 end subroutine";
    assert_patches("data", &[("twice.f90", patch)]);
}

#[test]
fn a_polymorphic_pointer_is_updated_by_its_targets_name() {
    let text = "program p\nreal, target :: a(9)\nclass(*), pointer :: q(:)\nq => a\ndo k = 1, 5\n!$acc kernels
        a = k\n!$acc end kernels\nselect type (q)\ntype is (real)\nprint *, q(2)\nend select\nend do\nend\n";
    assert!(patched("data", &[("a.f90", text.into())])[0].contains("update self(a)"));
}

#[test]
fn c_statements_on_one_line_get_lines_of_their_own() {
    let patch = "
 double a[9], b[9];
 void run(void) {
+    #pragma acc data copy(b, a)
     for (int t = 0; t < 9; t++) {
         #pragma acc parallel loop
         for (int i = 0; i < 9; i++) a[i] = b[i] = t;
-        a[0] = 1; b[0] = b[1];
+        a[0] = 1;
+        #pragma acc update device(a[0:1])
+        #pragma acc update self(b[1:1])
+        b[0] = b[1];
+        #pragma acc update device(b[0:1])
     }
 }";
    assert_patches("data", &[("line.c", patch)]);
}

#[test]
fn a_length_that_only_the_loop_shows_to_be_positive_is_tested() {
    let patch = "
 void relax(double *p, int n, int steps) {
+    #pragma acc enter data copyin(p[1:n-2]) if(n > 2)
     for (int t = 0; t < steps; t++) {
-        #pragma acc parallel loop copy(p[1:n-2])
+        #pragma acc parallel loop present(p[1:n-2])
         for (int i = 1; i < n - 1; i++) p[i] += i;
     }
+    #pragma acc exit data copyout(p[1:n-2]) if(n > 2)
 }";
    assert_patches("data", &[("relax.c", patch)]);
}
