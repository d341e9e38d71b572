use crate::patches::{assert_patch, patched};
use crate::running::printed;
use crate::support::{offers_of, program};

#[test]
fn guarded_edges_of_different_arrays_get_a_gang_each() {
    let patch = "
 subroutine halo(u, v, n, depth, sides)
   integer :: n, depth, sides(2), i, k
   real :: u(-1:n, -1:n), v(-1:n, -1:n), t
+  integer :: edge_part_1
+  logical :: when_1, when_2
   !$acc data copy(u, v)
-  if (sides(1) == 1) then
-    !$acc parallel loop collapse(2)
-    do k = 1, depth
-      do i = 1, n
-        u(i, 1 - k) = u(i, k)
-      end do
-    end do
-    if (sides(2) == 1) then
-      !$acc parallel loop
-      do i = -1, n
-        t = u(1, i)
-        u(0, i) = -t
-      end do
-    end if
-  end if
+  when_1 = sides(1) == 1
+  when_2 = sides(2) == 1
+  if (when_1 .or. when_2) then
+    !$acc parallel loop gang num_gangs(2)
+    do edge_part_1 = 1, 2
+      select case (edge_part_1)
+      case (1)
+        if (when_1) then
+          !$acc loop seq
+          do k = 1, depth
+            !$acc loop worker vector
+            do i = 1, n
+              u(i, 1 - k) = u(i, k)
+            end do
+          end do
+          if (when_2) then
+            !$acc loop worker vector private(t)
+            do i = -1, n
+              t = u(1, i)
+              u(0, i) = -t
+            end do
+          end if
+        end if
 
-  ! The same for v.
-  if (sides(2) == 1) then
-    !$acc kernels
-    !$acc loop independent
-    do i = 1, n
-      v(0, i) = v(1, i) + i
-    end do
-    !$acc end kernels
-  end if
+      case (2)
+        ! The same for v.
+        if (when_2) then
+          !$acc loop worker vector
+          do i = 1, n
+            v(0, i) = v(1, i) + i
+          end do
+        end if
+      end select
+    end do
+  end if
   !$acc end data
 end subroutine
 program p
   real :: u(11, 11), v(11, 11) = 1
   u = reshape([(i, i = 1, 121)], [11, 11])
   call halo(u, v, 9, 2, [1, 1])
   print *, u, v
 end program";
    assert_patch("merge", "halo.f90", patch);
}

#[test]
fn edges_of_one_array_share_a_gang_and_a_condition_waits_for_the_one_that_guards_it() {
    let patch = r#"
 #include <stdio.h>
 void walls(double u[][9], int n, int m) {
   #pragma acc data copy(u[0:9][0:9])
   {
-    #pragma acc parallel loop
-    for (int i = 0; i < n; i++) u[0][i] = u[1][i] + i;
-    if (m) {
-      if (n / m > 1) {
-        #pragma acc parallel loop
-        for (int i = 0; i < n; i++) u[i][0] = u[i][1];
-      }
-    }
+    const int when_1 = (m) != 0;
+    const int when_2 = when_1 && (n / m > 1);
+    #pragma acc parallel num_gangs(1) firstprivate(when_1, when_2)
+    {
+      #pragma acc loop worker vector
+      for (int i = 0; i < n; i++) u[0][i] = u[1][i] + i;
+      if (when_1) {
+        if (when_2) {
+          #pragma acc loop worker vector
+          for (int i = 0; i < n; i++) u[i][0] = u[i][1];
+        }
+      }
+    }
   }
 }
 int main(void) {
   double u[9][9] = {{1, 2}, {3, 4}};
   walls(u, 9, 0);
   walls(u, 9, 2);
   printf("%f %f\n", u[0][0], u[1][0]);
 }"#;
    assert_patch("merge", "walls.c", patch);
}

/// Two edges, each under a condition, with these clauses and bodies.
fn walls(data: &str, [first, second]: [[&str; 3]; 2]) -> String {
    let edge = |[condition, clauses, body]: [&str; 3]| {
        format!(
            "if ({condition}) then\n!$acc parallel loop {clauses}\ndo i = 1, n\n{body}\nend do\nend if\n"
        )
    };
    format!(
        "subroutine walls(u, v, w, n, s)\ninteger :: n, i\nreal :: u(n, n), v(n, n), s
real, optional :: w(n, n)\nlogical, external :: due\n{}{}{}{}end subroutine\n",
        if data.is_empty() { String::new() } else { format!("!$acc data {data}\n") },
        edge(first),
        edge(second),
        if data.is_empty() { "" } else { "!$acc end data\n" }
    )
}

const TOP: [&str; 3] = ["n > 1", "", "u(i, 1) = 0"];

#[test]
fn edges_stay_apart_where_one_launch_would_do_something_else() {
    for (data, second, why) in [
        ("copy(u)", ["n > 2", "", "v(1, i) = 0"], "`v` is not surely on the device"),
        ("copy(u) if(n > 5)", ["n > 2", "", "u(1, i) = 0"], "`u` is not surely on the device"),
        ("copy(u, w)", ["present(w)", "", "w(1, i) = 0"], "`w` is neither an array"),
        ("copy(u, s)", ["n > 2", "", "u(1, i) = s"], "`s` is neither an array"),
        ("copy(u)", ["u(1, 1) > 0", "", "u(1, i) = 0"], "may read what a region writes"),
        ("copy(u)", ["due(n)", "", "u(1, i) = 0"], "a condition"),
        ("copy(u)", ["(n > 1) == (n > 2)", "", "u(1, i) = 0"], "does more than compare"),
        ("copy(u)", ["n > 2", "async(1)", "u(1, i) = 0"], "more than a schedule and data clauses"),
        ("copy(u)", ["n > 2", "reduction(+:s)", "u(1, i) = 0\ns = s + 1"], "no temporary"),
        ("copy(u, v)", ["n > 2", "present(v(:, 1:3))", "v(i, 3) = 0"], "`v` is not surely on"),
    ] {
        let text = walls(data, [TOP, second]);
        let [offer] = &offers_of("merge", &program("walls.f90", &text))[..] else {
            panic!("{text}")
        };
        assert_eq!(offer.candidates, [], "{text}");
        assert!(offer.refusals[0].why.contains(why), "{}\n{text}", offer.refusals[0]);
    }
}

#[test]
fn an_array_counts_as_present_if_every_launch_would_have_asked_for_it() {
    let merged = |second| {
        let text = walls("", [["n > 1", "present(u)", "u(i, 1) = 0"], second]);
        Some(patched("merge", &[("walls.f90", text.clone())]).remove(0)).filter(|it| *it != text)
    };
    let both = merged(["n > 2", "present(u)", "u(1, i) = 0"]).unwrap();
    assert!(
        both.contains("if (when_1 .or. when_2) then\n  !$acc parallel num_gangs(1) present(u)"),
        "{both}"
    );
    assert_eq!(merged(["n > 2", "present(v)", "v(1, i) = 0"]), None);
    assert_eq!(merged(["n > 2", "", "u(1, i) = 0"]), None);
}

#[test]
fn a_clause_is_kept_only_for_an_array_that_is_held_in_full() {
    let edge = |condition| [condition, "create(v)", "v(i, 1) = 0"];
    for (data, candidates) in [("copy(v)", 1), ("copy(v(:, 5:n))", 0)] {
        let text = walls(data, [edge("n > 1"), edge("n > 2")]);
        assert_eq!(
            offers_of("merge", &program("walls.f90", &text))[0].candidates.len(),
            candidates
        );
    }
}

#[test]
fn a_loop_around_the_long_one_gets_an_index_of_its_own() {
    let edge = |array| {
        format!(
            "#pragma acc parallel loop collapse(3)\nfor (k = 0; k < 2; k++)\nfor (l = 0; l < 2; l++)
for (i = 0; i < n; i++) {array}[2 * k + l][i] += 1;\n"
        )
    };
    let text = format!(
        "double u[8][8], v[8][8];\nvoid f(int n) {{\n#pragma acc data copy(u, v)\n{{\nint i, k, l;\n{}{}}}\n}}\n",
        edge("u"),
        edge("v")
    );
    let merged = patched("merge", &[("f.c", text)]).remove(0);
    let lines: Vec<_> = merged.lines().map(str::trim).collect();
    let directed =
        lines.windows(2).filter(|it| it == &["#pragma acc loop seq", "for (l = 0; l < 2; l++)"]);
    assert_eq!(directed.count(), 2, "{merged}");
}

#[test]
fn a_statement_that_reads_what_an_earlier_one_wrote_joins_its_gang() {
    let gangs = |body| {
        let text =
            patched("merge", &[("walls.f90", walls("copy(u, v)", [TOP, ["n > 2", "", body]]))]);
        text[0].split("num_gangs(").nth(1).unwrap()[..1].to_owned()
    };
    assert_eq!(gangs("v(1, i) = v(2, i)"), "2");
    assert_eq!(gangs("v(1, i) = u(i, 1)"), "1");
}

#[test]
fn a_continued_condition_is_set_on_one_line() {
    for condition in ["n > &\n  22", "n > 2&\n  &2", "&\n  n > 22 &\n  "] {
        let text = walls("copy(u, v)", [TOP, [condition, "", "v(1, i) = 0"]]);
        let merged = patched("merge", &[("walls.f90", text)]).remove(0);
        assert!(merged.contains("when_2 = n > 22\n"), "{merged}");
    }
}

#[test]
fn loops_over_a_whole_grid_or_a_long_vector_are_left_to_all_gangs() {
    let sweep = ["n > 2", "", "do j = 1, n\nu(j, i) = 0\nend do"];
    assert_eq!(offers_of("merge", &program("walls.f90", &walls("copy(u)", [TOP, sweep]))), []);
    let vectors = walls("copy(u)", [TOP, TOP]).replace("(n, n)", "(n)").replace("(i, 1)", "(i)");
    assert_eq!(offers_of("merge", &program("walls.f90", &vectors)), []);
}

#[test]
fn fixed_form_and_windows_line_ends_give_the_same_answers() {
    let text = "      PROGRAM P
      REAL U(9,9), V(9,9)
      N = 9
      U = 1
      V = 2
C$ACC DATA COPY(U,V)
      IF (N .GT. 1) THEN
C$ACC PARALLEL LOOP
      DO I = 1, N
        U(I,1) = U(I,2) + I
      END DO
C$ACC END PARALLEL LOOP
      ENDIF
C$ACC PARALLEL LOOP
      DO I = 1, N
        V(1,I) = V(2,I) + I
      END DO
C$ACC END DATA
      PRINT *, SUM(U), SUM(V)
      END
"
    .replace('\n', "\r\n");
    let merged = patched("merge", &[("p.f", text.clone())]).remove(0);
    assert!(
        merged.contains("NUM_GANGS(2)") && !merged.replace("\r\n", "").contains('\n'),
        "{merged}"
    );
    assert_eq!(printed("p.f", &merged), printed("p.f", &text));
}
