use acctune_sites::{RegionId, Revision};

use crate::running::printed;
use crate::support::{offers_of, program, text_after};

const C_HEAD: &str = "\
double f(int n, int m, double *restrict a, double *restrict b, double (*restrict g)[64], double *p)
{
  double s = 0, t = 0;
  int i, j;
";
const FORTRAN_HEAD: &str = "\
subroutine f(n, m, a, b, g, h, s)
  integer :: n, m, i, j, k
  real :: a(n), b(n), g(n, m), h(n, m), s, t
";

fn c(code: &str) -> Revision {
    program("f.c", &format!("{C_HEAD}{}  return s;\n}}\n", &code[1..]))
}

fn fortran(code: &str) -> Revision {
    program("f.f90", &format!("{FORTRAN_HEAD}{}end\n", &code[1..]))
}

/// The text with each site's first candidate, without what `c` and `fortran` add.
fn fused(revision: &Revision) -> String {
    let offers = offers_of("fusion", revision);
    let first: Vec<_> = offers.iter().filter_map(|offer| offer.candidates.first()).collect();
    assert!(!first.is_empty(), "{offers:#?}");
    let text = text_after(revision, first);
    let inside = |head, tail| text.strip_prefix(head)?.strip_suffix(tail);
    let inside = inside(C_HEAD, "  return s;\n}\n").or(inside(FORTRAN_HEAD, "end\n"));
    inside.map_or(text.clone(), |inside| format!("\n{inside}"))
}

#[track_caller]
fn assert_refused(revision: &Revision, words: &str) {
    let offers = offers_of("fusion", revision);
    assert!(offers.iter().all(|offer| offer.candidates.is_empty()), "{}", fused(revision));
    let reasons: Vec<_> =
        offers.iter().flat_map(|offer| &offer.refusals).map(|r| r.to_string()).collect();
    assert!(reasons.iter().any(|reason| reason.contains(words)), "{reasons:#?}");
}

/// Two C regions over `0..n`, given their clauses and bodies, with `between` between them.
fn pair(first: [&str; 2], between: &str, second: [&str; 2]) -> Revision {
    let region = |[clauses, body]: [&str; 2]| {
        let directive = format!("#pragma acc parallel loop {clauses}");
        format!("  {}\n  for (i = 0; i < n; i++) {{\n    {body}\n  }}\n", directive.trim_end())
    };
    c(&format!("\n{}{between}{}", region(first), region(second)))
}

fn directive(revision: &Revision) -> String {
    let text = fused(revision).replace("\\\n", "");
    let line = text.lines().find(|line| line.contains("acc parallel")).unwrap();
    line.split_whitespace().skip(4).collect::<Vec<_>>().join(" ")
}

const CHAIN: &str = include_str!("../../../../benches/programs/chain/chain.f90");

#[test]
fn a_stencil_is_never_fused_with_the_updates_of_what_it_reads() {
    let revision = program("chain.f90", CHAIN);
    let [offer] = &offers_of("fusion", &revision)[..] else { panic!("one site") };
    let names: Vec<_> = offer.candidates.iter().map(|candidate| candidate.name()).collect();
    assert_eq!(names[0], "fuse-17-21+fuse-25-29-33-37-41+scalar-rate");
    assert_eq!(names[1], "fuse-17-21-25+fuse-29-33-37-41");
    let expected = printed("chain.f90", &CHAIN.replace("100000", "1000"));
    for candidate in &offer.candidates {
        for (stencil, update) in [(0, 3), (1, 4)] {
            let both = [stencil, update].map(|region| RegionId { file: 0, region });
            assert!(!candidate.merged.iter().any(|group| both.iter().all(|id| group.contains(id))));
        }
        let text = text_after(&revision, [candidate]).replace("100000", "1000");
        assert_eq!(printed("chain.f90", &text), expected, "{text}");
    }
    assert_eq!(
        offer.refusals[0].to_string(),
        "cannot fuse the loops on lines 17, 21, 25, 29, because different iterations use the same \
         element: `u(i - 1)` is read on line 19 and `u(i)` is written on line 31"
    );
    assert!(offer.refusals[0].proven);
}

#[test]
fn only_regions_that_were_named_are_fused() {
    let mut revision = program("chain.f90", CHAIN);
    revision.restrict_to([3, 4, 6].map(|region| RegionId { file: 0, region }));
    let names: Vec<_> = offers_of("fusion", &revision)
        .iter()
        .flat_map(|o| &o.candidates)
        .map(|c| c.name())
        .collect();
    assert_eq!(names, ["fuse-29-33"]);
}

#[test]
fn indices_take_one_name_and_comments_stay() {
    let before = "
  ! First.
  !$acc parallel loop collapse(2) ! both
  do k = 1, m
    do j = 1, n
      g(j, k) = j ! own
    end do
  end do

  ! Second.
  !$acc parallel loop collapse(2)
  rows: do j = 1, m
    do i = 1, n
      h(i, j) = g(i, j)
    end do
  end do rows
  !$acc end parallel loop
";
    let after = "
  ! First.
  !$acc parallel loop collapse(2)
  rows: do j = 1, m
    do i = 1, n
      ! both
      g(i, j) = i ! own

      ! Second.
      h(i, j) = g(i, j)
    end do
  end do rows
  !$acc end parallel loop
";
    assert_eq!(fused(&fortran(before)), after);
}

#[test]
fn a_narrower_loop_gets_a_test_and_unbraced_bodies_get_braces() {
    let before = "
  #pragma acc parallel loop
  for (int k = 0; k <= n; k++) a[k] = k;
  #pragma acc parallel loop
  for (i = 1; i < n; i++)
    b[i] = a[i];
";
    let after = "
  #pragma acc parallel loop
  for (i = 0; i < n + 1; i++) {
    a[i] = i;
    if (i >= 1 && i < n) {
      b[i] = a[i];
    }
  }
";
    assert_eq!(fused(&c(before)), after);
}

#[test]
fn bounds_that_only_the_run_can_compare_take_the_larger() {
    let before = "
  !$acc parallel loop
  do i = 1, n
    a(i) = b(i)
  end do
  !$acc parallel loop
  do i = 1, m
    g(1, i) = 2
  end do
";
    let text = fused(&fortran(before));
    assert!(
        ["do i = 1, max(m, n)", "if (i <= n) then", "if (i <= m) then"]
            .iter()
            .all(|line| text.contains(line)),
        "{text}"
    );
}

#[test]
fn a_dependence_is_sought_over_the_wider_range() {
    let code = "
  #pragma acc parallel loop
  for (i = 0; i < 8; i++) a[i] = 1;
  #pragma acc parallel loop
  for (i = 0; i < 16; i++) b[i] = a[15 - i];
";
    assert_refused(&c(code), "same element");
}

#[test]
fn nests_of_one_region_are_fused() {
    let before = "
  !$acc kernels
  t = 2
  do i = 1, n
    a(i) = t
  end do
  do j = 1, n
    b(j) = a(j)
  end do
  !$acc end kernels
";
    let after = "
  !$acc kernels
  t = 2
  do j = 1, n
    a(j) = t
    b(j) = a(j)
  end do
  !$acc end kernels
";
    assert_eq!(fused(&fortran(before)), after);
}

#[test]
fn only_the_outer_loops_are_fused_where_the_inner_ones_meet() {
    let code = "
  !$acc parallel loop gang
  do j = 1, m
    !$acc loop vector
    do i = 1, n
      g(i, j) = i
    end do
  end do
  !$acc parallel loop gang
  do j = 1, m
    !$acc loop vector
    do i = 2, n
      h(i, j) = g(i - 1, j)
    end do
  end do
";
    let text = fused(&fortran(code));
    assert_eq!([text.matches("do j").count(), text.matches("loop vector").count()], [1, 2]);
    let collapsed = code.replace("gang", "collapse(2)").replace("    !$acc loop vector\n", "");
    assert_refused(&fortran(&collapsed), "same element");
}

#[test]
fn fixed_form_keeps_its_labels_and_columns() {
    let before = "      PROGRAM P
      INTEGER A(9,9), B(9,9)
C$ACC PARALLEL LOOP COLLAPSE(2)
      DO 10 L = 1, 9
      DO 10 K = 1, 9
        A(K,L) = K +
     &    L
   10 CONTINUE
C     Then B.
C$ACC PARALLEL LOOP COLLAPSE(2)
      DO 20 J = 1, 9
      DO 20 I = 1, 9
   20   B(I,J) = 2*A(I,J)
      PRINT *, SUM(A), SUM(B)
      END
";
    let after = fused(&program("p.f", before));
    assert!(
        after.contains("DO 20 I = 1, 9\n        A(I,J) = I +\n     &    J\nC     Then B.\n   20 "),
        "{after}"
    );
    assert_eq!(printed("p.f", &after), printed("p.f", before));
}

#[test]
fn a_line_is_not_pushed_past_its_margin() {
    let long = format!("{:<67}+ A(I)", "        A(I) = 1");
    let region = |index: &str, line: &str| {
        format!("C$ACC PARALLEL LOOP\n      DO {index} = 1, 9\n{line}\n      END DO\n")
    };
    let text = format!(
        "      SUBROUTINE S(A)\n      REAL A(9)\n{}{}      END\n",
        region("I", &long[1..]),
        region("IROW", "        A(IROW) = 2")
    );
    assert_refused(&program("s.f", &text), "length of a line");
}

#[test]
fn windows_line_ends_give_the_same_result() {
    let crlf = CHAIN.replace('\n', "\r\n");
    assert_eq!(
        fused(&program("c.f90", &crlf)),
        fused(&program("c.f90", CHAIN)).replace('\n', "\r\n")
    );
}

#[test]
fn local_names_that_clash_are_kept_apart() {
    let twice = fused(&pair(["", "double x = i; a[i] = x;"], "", ["", "int x = 2; b[i] = x;"]));
    assert!(
        twice.contains("double x = i;") && twice.contains("int x_2 = 2; b[i] = x_2;"),
        "{twice}"
    );
    let hiding = fused(&pair(["", "double t = i; a[i] = t;"], "", ["", "b[i] = t;"]));
    assert!(hiding.contains("a[i] = t_1;") && hiding.contains("b[i] = t;"), "{hiding}");
}

#[test]
fn an_index_that_a_macro_names_is_not_renamed() {
    let text = "#define HERE a[k]\nvoid f(double *a)\n{\n#pragma acc parallel loop\nfor (int k = 0; k < 9; k++) HERE = 1;\n#pragma acc parallel loop\nfor (int i = 0; i < 9; i++) a[i] += 2;\n}\n";
    assert_refused(&program("f.c", text), "a macro");
}

#[test]
fn reductions_join_and_their_first_values_move_up() {
    let revision = pair(
        ["reduction(max:t)", "t = fmax(t, a[i]);"],
        "  s = 0.0; // anew\n",
        ["reduction(+:s)", "s += b[i];"],
    );
    assert_eq!(directive(&revision), "reduction(+:s) reduction(max:t)");
    assert!(fused(&revision).starts_with("\n  s = 0.0; // anew\n  #pragma"));
}

#[test]
fn a_result_that_the_next_region_needs_ends_the_run() {
    let sum = ["reduction(+:s)", "s += a[i];"];
    assert_refused(&pair(sum, "", ["", "b[i] = s;"]), "whose value the other needs");
    assert_refused(
        &pair(sum, "", ["reduction(max:s)", "s = fmax(s, b[i]);"]),
        "whose value the other needs",
    );
    assert_refused(&pair(sum, "  s = 0;\n", sum), "lies between");
    assert_refused(
        &pair(["reduction(+:m)", "m += 1;"], "", ["copy(b[0:m])", "b[i] = 1;"]),
        "may change",
    );
    // The second region gets the host's `t`, which the first never changed.
    assert_refused(
        &pair(["", "t = i; a[i] = t;"], "", ["", "b[i] = t;"]),
        "whose value the other needs",
    );
}

#[test]
fn a_value_that_an_earlier_clause_reads_is_not_set_before_it() {
    let first = ["copy(a[0:m])", "a[i] = 1;"];
    for second in [["", "b[i] = m;"], ["reduction(+:m)", "m += b[i] > 0;"]] {
        assert_refused(&pair(first, "  m = 1;\n", second), "lies between");
    }
}

#[test]
fn data_clauses_keep_their_meaning() {
    let merged =
        |first, second| directive(&pair([first, "a[i] = 1;"], "", [second, "b[i] = a[i];"]));
    assert_eq!(
        merged("copyout(a[0:n])", "copyin(a[0:n]) copyout(b[0:n])"),
        "copyout(b[0:n], a[0:n])"
    );
    assert_eq!(merged("copy(a[0:n])", "copyin(a[0:n])"), "copy(a[0:n])");
    assert_eq!(merged("present(a[0:n])", "present(b[0:n])"), "present(b[0:n], a[0:n])");
    assert_eq!(merged("async(1) wait(2) if(m)", "if(m) async(1)"), "if(m) async(1) wait(2)");
    let refused = |first, second, why| {
        assert_refused(&pair([first, "a[i] = 1;"], "", [second, "b[i] = a[i];"]), why)
    };
    refused("copyin(a[0:n])", "copyin(a[0:n])", "different values of `a`");
    refused("create(a[0:n])", "copy(a[0:n])", "different values of `a`");
    refused("copy(a[0:n])", "copy(a[0:m])", "different parts of `a`");
    refused("deviceptr(a)", "", "different clauses for `a`");
    refused("async(1)", "async(2)", "`async` clauses");
    refused("async", "", "`async` clauses");
    refused("if(m)", "", "`if` clauses");
}

#[test]
fn whatever_is_not_understood_ends_the_run() {
    let (first, second) = (["", "a[i] = 1;"], ["", "b[i] = 2;"]);
    assert_refused(&pair(first, "  #pragma acc update self(a[0:n])\n", second), "lies between");
    assert_refused(&pair(first, "  if (m)\n", second), "lies between");
    assert_refused(&pair(first, "#ifdef X\n  n--;\n#endif\n", second), "lies between");
    assert_refused(&pair(first, "", ["", "b[i] = unseen(i);"]), "cannot be seen");
    assert_refused(&pair(["", "if (m) continue; a[i] = 1;"], "", second), "jump");
    assert_refused(&pair(["", "p[i] = 1;"], "", ["", "b[i] = q[i];"]), "may overlap");
    let conditional = "\n  if (m)\n  #pragma acc parallel loop\n  for (i = 0; i < n; i++) a[i] = 1;\n  #pragma acc parallel loop\n  for (i = 0; i < n; i++) b[i] = 1;\n";
    assert_refused(&c(conditional), "different blocks");
}

#[test]
fn an_array_becomes_a_scalar_only_if_nothing_else_reads_it() {
    let text = |first: &str, after: &str| {
        let region = |body: &str| {
            format!("#pragma acc parallel loop\nfor (int i = 0; i < n; i++) {{\n  {body}\n}}\n")
        };
        let code = format!(
            "void f(int n, double *restrict a)\n{{\ndouble *w = malloc(8 * n);\n#pragma acc data create(w[0:n])\n{{\n{}{}}}\n{after}free(w);\n}}\n",
            region(first),
            region("a[i] = w[i];")
        );
        fused(&program("f.c", &code))
    };
    assert!(text("w[i] = i;", "").contains("  double w_i = i;\n  a[i] = w_i;\n"));
    for (first, after) in [
        ("w[i] = i;", "a[0] = w[0];\n"),
        ("w[i] = i;", "g(w);\n"),
        ("w[i] += i;", ""),
        ("if (n > 1) w[i] = i;", ""),
    ] {
        assert!(!text(first, after).contains("w_i"), "{first} {after}");
    }
}

#[test]
fn an_array_that_a_contained_procedure_reads_stays_an_array() {
    let text = CHAIN.replace(
        "end program",
        "contains\n  subroutine show\n    print *, rate(2)\n  end subroutine\nend program",
    );
    assert!(!fused(&program("chain.f90", &text)).contains("rate_i"));
}

#[test]
fn neighbours_with_the_same_bounds_share_a_test_and_a_scalar() {
    let tides = include_str!("../../../../benches/programs/tides/tides.cpp").replace("1500", "20");
    let text = fused(&program("tides.cpp", &tides));
    assert_eq!([text.matches("acc parallel").count(), text.matches("if (j >= 1").count()], [2, 2]);
    assert!(
        ["double slope_ji =", "double outflow_ji ="].iter().all(|it| text.contains(it)),
        "{text}"
    );
    assert_eq!(printed("tides.cpp", &text), printed("tides.cpp", &tides));
}

#[test]
fn a_pure_function_may_read_what_another_region_writes() {
    let text = |written: &str| {
        let region = |body: String| format!("!$acc parallel loop\ndo i = 1, 9\n{body}\nend do\n");
        let regions = region(format!("{written}(i) = i")) + &region("b(i) = mirror(i)".into());
        let mirror = "pure real function mirror(i)\n!$acc routine seq\ninteger, intent(in) :: i\nmirror = table(10 - i)\nend function\n";
        program(
            "m.f90",
            &format!(
                "module m\nreal :: table(9)\ncontains\n{mirror}subroutine s\nreal :: a(9), b(9)\n{regions}print *, a, b\nend subroutine\nend module\n"
            ),
        )
    };
    assert_eq!(fused(&text("a")).matches("parallel loop").count(), 1);
    assert_refused(&text("table"), "table");
}

const STEP: &str = "{
#pragma acc parallel loop
for (int i = 0; i < n; i++) u[i] = i;
#pragma acc parallel loop
for (int i = 0; i < n; i++) v[i] += u[i];
}
";

#[test]
fn pointers_are_apart_if_every_call_shows_it() {
    let called = |calls: &str| {
        let main = format!(
            "int main(void)\n{{\ndouble *a = malloc(80), *b = malloc(80), *c;\n{calls}\n}}\n"
        );
        program("p.c", &format!("void step(int n, double *u, double *v)\n{STEP}{main}"))
    };
    let candidate = &offers_of("fusion", &called("step(9, a, b);"))[0].candidates[0];
    assert_eq!(candidate.name(), "fuse-3-5+apart");
    assert!(!candidate.steps.iter().all(|step| step.is_local()));
    for calls in [
        "step(9, a, b); step(8, a, a + 1);",
        "c = a + 1; step(8, a, c);",
        "step(9, a, unseen());",
        "unseen(step); step(9, a, b);",
        "step(9, a, b);\n#ifdef SHIFTED\nstep(8, a, a + 1);\n#endif",
    ] {
        assert_refused(&called(calls), "may overlap");
    }
    let mut part = called("step(9, a, b);");
    part.is_whole = false;
    assert_refused(&part, "may overlap");
}

#[test]
fn vectors_and_members_are_apart_if_each_has_its_own_storage() {
    let vectors = |second: &str| {
        let head = format!(
            "int main()\n{{\nint n = 9;\nstd::vector<double> a(10), b(10);\ndouble *u = a.data(), *v = {second};\n"
        );
        program("p.cpp", &format!("{head}{STEP}}}\n"))
    };
    let members = |second: &str| {
        let class = format!(
            "struct Field {{\nint n;\ndouble *u, *v;\nField() {{ n = 9; u = new double[10]; v = {second}; }}\nvoid step()\n{STEP}}};\n"
        );
        program("p.cpp", &format!("{class}int main()\n{{\nField field;\nfield.step();\n}}\n"))
    };
    for apart in [vectors("b.data()"), members("new double[10]")] {
        assert_eq!(fused(&apart).matches("parallel loop").count(), 1);
    }
    for overlapping in [vectors("a.data() + 1"), vectors("&a[1]"), members("u + 1")] {
        assert_refused(&overlapping, "may overlap");
    }
}

#[test]
fn a_type_or_an_enumerator_of_one_body_never_reaches_another() {
    for declaration in ["typedef float T;", "enum { K = 3 } e = K;", "struct S { int own; };"] {
        let first = format!("{declaration} a[i] = 1;");
        assert_refused(&pair(["", &first], "", ["", "b[i] = a[i];"]), "more than variables");
    }
}
