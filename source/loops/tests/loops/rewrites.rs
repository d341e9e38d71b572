//! Rewritten statements: where each is offered, where it is refused, and that it computes the same.

use std::collections::BTreeSet;

use acctune_loops::{Dialect, Schedule, ThreadWork, plan};
use acctune_source::apply_edits;

use crate::support::{Planned, c, fortran, planned, run, schedules};

/// The schedule's structure and placements, by name.
fn name(planned: &Planned, schedule: &Schedule) -> String {
    let structure = &planned.plan.structures[schedule.structure];
    let parts = structure.parts.iter().zip(&schedule.parts);
    let parts = parts.map(|(part, chosen)| part.placements[chosen.placement].name.as_str());
    [structure.name.as_str()].into_iter().chain(parts).collect::<Vec<_>>().join(" / ")
}

fn has(planned: &Planned, step: &str) -> bool {
    schedules(&planned.plan).iter().any(|schedule| name(planned, schedule).contains(step))
}

/// The whole file under the first schedule whose name holds `step`.
fn program(planned: &Planned, step: &str) -> String {
    let mut all = schedules(&planned.plan).into_iter();
    let schedule = all.find(|schedule| name(planned, schedule).contains(step));
    let schedule = schedule.unwrap_or_else(|| panic!("no {step} in {:?}", planned.placements()));
    let edits = planned.plan.rewritten(&planned.file, &schedule).edits(&planned.file.regions[0]);
    String::from_utf8(apply_edits(&planned.file.bytes, &edits).unwrap()).unwrap()
}

/// The program prints the same under each of these steps.
fn check(file: &str, text: &str, steps: &[&str], flags: &[&str]) {
    let (planned, expected) = (planned(file, text), run(file, text.as_bytes(), flags));
    for step in steps {
        let new = program(&planned, step);
        assert_eq!(run(file, new.as_bytes(), flags), expected, "{step}:\n{new}");
    }
}

fn case(name: &str) -> String {
    let path = format!("{}/../../benches/cases/{name}", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

/// A C case whose `main` runs once for each size, on arrays of just the length that it needs.
fn at_sizes(text: &str, size: &str, sizes: &str) -> String {
    let calls = format!(
        "int sizes[] = {{{sizes}}};\nfor (int e = 0; e < sizeof sizes / sizeof *sizes; e++) at(sizes[e]);"
    );
    let text = text.replace("int main(int argc, char **argv)", "int at(int size)");
    let text = text.replace(size, "size").replace("c[m * n - 1]", "m ? c[m * n - 1] : 0");
    format!("{text}int main(void)\n{{\n{calls}\n}}\n")
}

const CHECKED: [&str; 2] = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"];

#[test]
fn register_tiles_touch_nothing_beyond_a_product_of_any_size() {
    let text = case("matmul/matmul.c").replace("depth = m - 4", "depth = m");
    let text = at_sizes(&text, "argc > 1 ? atoi(argv[1]) : 2047", "0, 1, 2, 33, 131");
    let text = text.replace("    return 0;", "    free(a), free(b), free(c);\n    return 0;");
    check("matmul.c", &text, &["jam6x4", "jam2x2"], &CHECKED);
}

#[test]
fn a_cut_reduction_is_the_same_at_any_size_and_with_too_many_sums_for_its_arrays() {
    let text = at_sizes(
        &case("moments/moments.c"),
        "argc > 1 ? atoi(argv[1]) : 3000017",
        "0, 1, 2, 33, 50021",
    );
    let text = text.replace("    return 0;", "    free(signal);\n    return 0;");
    check("moments.c", &text, &["pieces"], &CHECKED);
    let many = text.replace("CHANNELS = 12", "CHANNELS = 1025").replace(", 50021", "");
    check("moments.c", &many, &["pieces"], &CHECKED);
}

#[test]
fn atomic_sums_become_reductions_whose_variables_the_procedure_declares() {
    let text = case("rings/rings.f90");
    let new = program(&planned("rings.f90", text.as_str()), "reduce-22 i:gang k:vector");
    assert!(new.contains("step\n  real(8) :: total_share\n") && !new.contains("block"), "{new}");
    for sizes in ["0\n  np = 0", "1\n  np = 3", "33\n  np = 35"] {
        let text = text
            .replace("150 + command_argument_count()\n  np = 700", sizes)
            .replace("total(1), ' all '", "0d0, ' all '");
        check(
            "rings.f90",
            &text,
            &["reduce-22 i:gang k:vector", "reduce-22+pieces"],
            &["-fcheck=bounds"],
        );
    }
}

#[test]
fn fixed_form_keeps_its_columns_comments_and_continuations() {
    let text = "      program p
      real*8 left(40,40),right(40,40),answer(40,40),running
      left=reshape([(mod(i,7),i=1,1600)],[40,40])
      right=transpose(left)
      answer=1
!$acc parallel loop private(running)
      do 20 j=1,37
c       one column
        do 20 i=1,35
          running=0
          do 10 k=1,33
            running=running+left(i,k)*right(k,j)+left(i,k)*left(i,k)-
c           still the same term
     &        right(k,j)
   10     continue
          answer(i,j)=running ! stored
   20 continue
      print *,sum(answer*left)
      end
";
    let new = program(&planned("p.f", text), "jam4x2");
    for comment in ["\nc       one column\n", "\nc           still the same term\n", "! stored\n"] {
        assert_eq!(new.matches(comment).count(), 1, "{new}");
    }
    check("p.f", text, &["jam4x2"], &["-std=legacy"]);
}

#[test]
fn a_macro_that_has_an_index_of_its_own_is_never_tiled() {
    let with = |element: &str| {
        let nest = format!(
            "for (i = 0; i < n; i++) {{\nt = 0;\nfor (k = 0; k < m; k++)\nt += {element} * b[k];\na[i] = t;\n}}"
        );
        let text =
            crate::support::c_function(&format!("#pragma acc parallel loop private(t)\n{nest}"));
        has(
            &planned(
                "a.c",
                format!(
                    "#define AT(r, c) g[r][c]\n#define OWN(c) g[i][c]\n#define BOTH(r) g[r][i]\n{text}"
                ),
            ),
            "jam",
        )
    };
    assert!(with("AT(i, k)") && !with("OWN(k)") && !with("BOTH(i)"));
}

#[test]
fn no_tile_is_offered_where_a_surplus_iteration_could_be_steered_by_a_store() {
    let with = |last: &str| {
        let nest = format!(
            "for (i = 0; i < n; i++) {{\nt = 0;\nfor (k = 0; k < m; k++)\nt += g[i][k] * b[k];\n{last}\n}}"
        );
        c(&format!("#pragma acc parallel loop private(t, j)\n{nest}"))
    };
    assert!(has(&with("a[i] = a[i] + t;"), "jam"));
    let steered = with("j = a[i];\na[i] = b[j] + t;");
    assert!(!has(&steered, "jam"));
    assert!(steered.plan.refusals.iter().any(|own| own.to_string().contains("led astray")));
}

#[test]
fn an_atomic_stays_where_the_nest_reads_its_target_or_no_loop_leaves_it_fixed() {
    let with = |body: &str| {
        let nest = format!("do j = 1, m\ndo i = 1, n\n!$acc atomic\n{body}\nend do\nend do");
        has(
            &fortran(&format!("!$acc parallel loop collapse(2) private(t)\n{nest}")),
            "as-written / reduce",
        )
    };
    assert!(with("a(i) = a(i) + g(i, j)") && with("a(x(i)) = a(x(i))*g(i, j)"));
    assert!(!with("a(i + j) = a(i + j) + g(i, j)"));
    assert!(!with("a(i) = a(i) + g(i, j)\n!$acc atomic read\nt = a(i)\nh(i, j) = t"));
    assert!(!with("a(i) = a(i) + g(i, j)\n!$acc atomic\na(i) = a(i)*2"));
}

#[test]
fn a_reduction_is_not_cut_where_pieces_would_repeat_a_store_or_outlive_their_arrays() {
    let with = |clause: &str, first: &str| {
        let sum = "#pragma acc loop vector reduction(+:t)\nfor (j = 0; j < m; j++)\nt += b[j];";
        let nest = format!("for (i = 0; i < n; i++) {{\nt = 0;\n{first}\n{sum}\na[i] = t;\n}}");
        has(&c(&format!("#pragma acc parallel loop gang private(t) {clause}\n{nest}")), "pieces")
    };
    assert!(with("", "t = g[i][0];"));
    assert!(!with("", "g[i][0] += 1;") && !with("", "t = a[i];") && !with("async", ""));
}

#[test]
fn kernels_with_scratch_arrays_still_say_that_their_pointers_are_present() {
    let sum = "reduction(+:s)\nfor (i = 0; i < n; i++)\ns += b[i];";
    let rows = "gang private(t)\nfor (i = 0; i < n; i++) {\nt = 0;\nfor (k = 0; k < m; k++)\nt += a[k];\n\
                #pragma acc loop vector\nfor (j = 0; j < m; j++)\ng[i][j] = t + b[j];\n}";
    for (step, rest) in [("pieces", sum), ("expand", rows)] {
        let planned = c(&format!("#pragma acc parallel loop present(b[0:n]) {rest}"));
        let all = schedules(&planned.plan);
        let schedule = all.iter().find(|it| name(&planned, it).contains(step)).unwrap();
        let text = String::from_utf8(planned.plan.rewritten(&planned.file, schedule).text).unwrap();
        let mut reading = text.split("acc parallel").filter(|kernel| kernel.contains(" b["));
        assert!(reading.clone().count() > 0);
        assert!(reading.all(|kernel| kernel.contains("present(b[0:n])")), "{text}");
    }
}

#[test]
fn a_sum_that_lanes_shared_may_round_differently_under_every_rewrite() {
    let with = |directive: &str| {
        let sum = format!(
            "t = 0;\n{directive}\nfor (j = 0; j < m; j++)\nt += g[j][i] * b[j];\na[i] = t;"
        );
        let nest = format!("for (i = 0; i < n; i++) {{\n{sum}\n}}");
        let planned = c(&format!("#pragma acc parallel loop gang private(t)\n{nest}"));
        let placements = planned.plan.structures[0].parts[0].placements.iter();
        placements
            .filter(|it| it.name.contains("jam"))
            .map(|it| it.reorders)
            .collect::<BTreeSet<_>>()
    };
    assert_eq!(with("#pragma acc loop vector reduction(+:t)"), [true].into());
    assert_eq!(with(""), [false].into());
}

#[test]
fn the_lanes_share_a_strip_even_where_they_could_share_a_search_inside_it() {
    let search =
        "t = 1e30;\nk = 0;\nfor (j = 0; j < m; j++)\nif (b[j] * i < t) {\nt = b[j] * i;\nk = j;\n}";
    let nest = format!("for (i = 0; i < n; i++) {{\n{search}\na[i] = k;\n}}");
    let planned = c(&format!("#pragma acc parallel loop private(t, k)\n{nest}"));
    let strips: Vec<_> =
        planned.placements().into_iter().filter(|it| it.contains("tiles")).collect();
    assert!(has(&planned, "narrow"));
    assert_eq!(strips, ["tiles1024 i_tile:gang,worker i:vector"]);
}

#[test]
fn a_temporary_sinks_unless_the_loop_changes_it_or_counts_by_it() {
    let with = |first: &str, limit: &str| {
        let inner = format!("#pragma acc loop vector\nfor (j = 0; j < {limit}; j++)\ng[i][j] = k;");
        has(
            &c(&format!(
                "#pragma acc parallel loop gang private(k)\nfor (i = 0; i < n; i++) {{\n{first}\n{inner}\n}}"
            )),
            "sink",
        )
    };
    assert!(with("k = x[i];", "m") && !with("k = x[i];", "k") && !with("k = g[i][0];", "m"));
}

#[test]
fn pointers_that_overlap_and_rows_that_do_take_the_original_branch() {
    let text = "#include <stdio.h>
void f(int n, int m, int ld, int *a, const int *b)
{
#pragma acc kernels
  for (int i = 0; i < n; i++)
    for (int j = 0; j < m; j++)
      a[i * ld + j] = b[i * ld + j] + i;
}
int main(void)
{
  int p[200] = {0};
  f(4, 5, 5, p, p + 20), f(4, 5, 5, p + 20, p), f(4, 5, 5, p + 19, p), f(4, 5, 4, p, p + 99), f(0, 5, 5, p, p);
}
";
    let new = program(&planned("a.c", text), "test-5")
        .replace("} else {", "puts(\"fast\");\n} else {\nputs(\"original\");");
    assert_eq!(
        run("a.c", new.as_bytes(), &[]),
        "fast\nfast\noriginal\noriginal\noriginal\n",
        "{new}"
    );
}

#[test]
fn array_statements_become_loops_only_where_each_element_meets_itself_alone() {
    let with = |statement: &str| {
        has(&fortran(&format!("!$acc kernels\n{statement}\n!$acc end kernels")), "loops-")
    };
    for statement in
        ["where (g < 0) g = h", "s = maxval(abs(g - h))", "s = sqrt(sum(g*g))", "k = count(g > 0)"]
    {
        assert!(with(statement), "{statement}");
    }
    for statement in
        ["where (g < 0) g = g(1, 1)", "a = sum(g, 2)", "s = sum(g*1d0)", "s = sum(x*a)"]
    {
        assert!(!with(statement), "{statement}");
    }
}

#[test]
fn the_extremes_of_infinite_and_of_empty_arrays_stay_what_they_were() {
    for value in
        ["minval(g(2:n, -1:m))", "maxval(-g(2:n, :) - 1)", "maxval(abs(g(1:n, m)))", "minval(g)"]
    {
        let program = format!(
            "subroutine f(n, m, g)\ninteger :: n, m\nreal :: g(9, -1:7), s\n!$acc kernels\n\
             s = {value}\n!$acc end kernels\nprint *, s\nend\n\
             use ieee_arithmetic\nreal :: g(9, 9)\ng = ieee_value(0.0, ieee_positive_inf)\n\
             call f(9, 7, g); call f(0, 7, g); call f(5, -1, g)\ng(4, 4) = 3; call f(9, 2, g)\nend\n"
        );
        check("t.f90", &program, &["loops-"], &["-fcheck=bounds"]);
    }
}

#[test]
fn an_atomic_extreme_is_reduced_only_from_a_start_that_changes_nothing() {
    let program = |kind: &str, start: &str, value: &str| {
        format!(
            "program p\n{kind} :: top(2), g(40, 2)\ninteger :: i, j\ntop = {start}; g = {value}\n\
             !$acc parallel loop collapse(2)\ndo j = 1, 2\ndo i = 1, 40\n!$acc atomic\n\
             top(j) = max(top(j), g(i, j))\nend do\nend do\nprint *, top\nend\n"
        )
    };
    check("t.f90", &program("integer", "-huge(i) - 1", "-huge(i)"), &["reduce-"], &[]);
    assert!(!has(&planned("t.f90", program("real", "0", "1")), "reduce-"));
}

#[test]
fn do_concurrent_stays_where_the_value_of_its_index_s_namesake_is_needed() {
    let with = |after: &str| {
        let nest = "do concurrent (j = 1:m, i = 1:n)\ng(i, j) = 0\nend do";
        has(
            &fortran(&format!("i = 5\n!$acc kernels\n{nest}\n!$acc end kernels\n{after}")),
            "j*i:gang",
        )
    };
    assert!(with("") && !with("s = i"));
}

#[test]
fn scratch_is_private_only_if_each_iteration_fills_it_and_nothing_else_reads_it() {
    let with = |filled: u32, after: &str| {
        let nest =
            format!("do i = 1, n\ndo k = 1, {filled}\nw(k) = g(i, k)\nend do\na(i) = w(4)\nend do");
        has(&fortran(&format!("!$acc kernels\n{nest}\n!$acc end kernels\n{after}")), "private-w")
    };
    assert!(with(4, "") && !with(3, "") && !with(4, "w(1) = 0\ns = w(2)"));
    assert!(!with(4, "s = i") && !with(4, "s = k"));
    assert!(!with(4, "!$acc kernels\nb(1) = w(1)\n!$acc end kernels"));
}

#[test]
fn two_regions_of_a_procedure_never_declare_the_same_name() {
    let region = "!$acc parallel loop collapse(2)\ndo j = 1, m\ndo i = 1, n\n!$acc atomic\na(i) = a(i) + g(i, j)\nend do\nend do";
    let file = fortran(&format!("{region}\n{region}")).file;
    let [first, second] = [0, 1].map(|region| {
        let plan = plan(&file, region, Dialect::Gcc);
        let all = schedules(&plan).into_iter().flat_map(|schedule| plan.declarations(&schedule));
        let lines: std::collections::BTreeSet<_> = all.collect();
        let name = |line: &String| {
            line.split("::").nth(1).unwrap().split('(').next().unwrap().trim().to_owned()
        };
        let names: std::collections::BTreeSet<_> = lines.iter().map(name).collect();
        assert!(names.len() == lines.len() && names.len() > 3, "{lines:?}");
        names
    });
    assert!(first.is_disjoint(&second), "{first:?} {second:?}");
}

#[test]
fn an_element_is_loaded_first_only_if_every_iteration_reads_it_before_any_store_to_it() {
    let with = |body: &str| {
        fortran(&format!("!$acc parallel loop\ndo i = 1, n\na(i) = 1\n{body}\nend do"))
    };
    let new = program(&with("b(i) = b(i) + g(i, 1)\nh(i, 1) = b(i)"), "load-first");
    assert!(new.contains("g_2 = g(i, 1)\na(i) = 1\nb(i) = b_1 + g_2\nh(i, 1) = b(i)\n"), "{new}");
    for body in ["b(i) = a(i)", "if (s > 0) b(i) = g(i, 1)", "k = i\nb(i) = g(k, 1)"] {
        assert!(!has(&with(body), "load-first"), "{body}");
    }
}

#[test]
fn loading_first_keeps_the_authors_lines() {
    let free = "PROGRAM p
  REAL :: a(40), b(40), c(40)
  INTEGER :: i
  b = 2
  c = 3
!$ACC PARALLEL LOOP
  DO i=1,40

    a(i)=(c(i)   &
          +1.0)*2 ! doubled

    ! The other one.
    IF(a(i).GT.0) a(i)=a(i)+1
    c(i)=b(i) &
        +a(i)

  ENDDO
  PRINT *, SUM(c)
END PROGRAM
";
    let fixed = "      program p
      real a(40), b(40), c(40)
      b = 2
!$acc parallel loop
      do i=1,40
c       First.
        a(i)=1
        c(i)=b(i)
c       Between.
     &      +a(i)
      enddo
      print *, sum(c)
      end
";
    let c = "#include <stdio.h>
int main(void) {
    float a[40], b[40] = {2}, c[40];
#pragma acc parallel loop
    for (int i = 0; i < 40; i++) {
        a[i] = 1; // first

        if (i > 3) a[i] = 2;
        c[i] = b[i]
             + a[i];
    }
    printf(\"%g\", c[0] + c[39]);
}
";
    for (file, text, from, changed) in [
        ("a.f90", free, "a(i)=(c", ("=b(i)", "=b_1")),
        ("a.f", fixed, "c       First", ("=b(i)", "=b_1")),
        ("a.c", c, "a[i] = 1", ("= b[i]", "= b_1")),
    ] {
        for text in [text.to_owned(), text.replace('\n', "\r\n")] {
            check(file, &text, &["load-first"], &[]);
            let new = program(&planned(file, text.as_str()), "load-first");
            let rest = text[text.find(from).unwrap()..].replace(changed.0, changed.1);
            assert!(new.ends_with(&rest), "{new}");
        }
    }
}

#[test]
fn a_line_that_a_loaded_scalar_would_push_past_the_margin_is_laid_out_again() {
    let full = format!("{:>72}", "c(i) = b(i) + b(i) + b(i) + b(i) + b(i) + b(i) + b(i) + a(i)");
    let nest = format!("!$acc parallel loop\n      do i=1,40\n      a(i)=1\n{full}\n      enddo\n");
    let head = "      program p\n      real a(40), b(40), c(40)\n      b = 2\n";
    let text = format!("{head}{nest}{nest}      print *, sum(c)\n      end\n");
    check("a.f", &text, &["load-first"], &[]);
    let new = program(&planned("a.f", text), "load-first");
    assert!(new.contains("b_1_4 + b_1_4") && new.contains("\n     &"), "{new}");
}

#[test]
fn a_loop_loses_its_name_for_a_split_only_if_nothing_else_uses_it() {
    let with = |statement: &str| {
        let inner = format!("!$acc loop vector\ndo i = 1, n\ng(i, j) = 1\n{statement}\nend do");
        fortran(&format!(
            "!$acc parallel loop gang\ncols: do j = 1, m\nh(1, j) = 0\n{inner}\nend do cols"
        ))
    };
    let new = program(&with(""), "unname-5+free");
    assert_eq!((new.matches("do j = 1, ").count(), new.contains("cols")), (2, false), "{new}");
    assert!(!has(&with("if (s > 0) cycle cols"), "unname"));
}

#[test]
fn associated_names_get_lanes_where_their_columns_lie_apart() {
    let text = "program p
  real :: a(40, 3), b(40, 3)
  integer :: i, j
  a = 1
  b = 2
  associate (u => a, v => b)
    !$acc parallel loop
    do j = 1, 3
      do i = 2, 40
        u(i, j) = v(i - 1, j) + 1
      end do
    end do
  end associate
  print *, sum(a)
end program
";
    for (other, branch) in [("v => b", "3"), ("v => a", "0")] {
        let text = text.replace("v => b", other);
        check("a.f90", &text, &["apart"], &[]);
        let new = program(&planned("a.f90", text), "apart").replace("else", "b(1, j) = -1\nelse");
        assert_eq!(
            run("a.f90", new.replace("sum(a)", "count(b < 0)").as_bytes(), &[]).trim(),
            branch,
            "{new}"
        );
    }
}

#[test]
fn tiles_know_how_few_of_them_there_are() {
    let planned = planned("nearest.f90", case("nearest/nearest.f90"));
    let gangs = |step: &str| {
        let mut all = planned.plan.structures[0].parts[0].placements.iter();
        all.find(|it| it.name.starts_with(step)).unwrap().gang.as_ref().unwrap().trip
    };
    // There are 10,400 probes, and a warp takes 32 × 4 of them.
    assert_eq!([gangs("tiles1024"), gangs("jam4")], [Some(11), Some(82 * 32)]);
}

#[test]
fn statements_stay_where_they_are_beside_a_declared_type_or_enumerator() {
    let moves = |declaration: &str| {
        let planned = c(&format!(
            "#define DECLARE(e) enum {{ K = 3 }} e\n#pragma acc parallel loop\nfor (i = 0; i < n; i++) {{\n\
             {declaration}\nfor (j = 0; j < m; j++) g[i][j] = 1;\na[i] = b[i];\n}}"
        ));
        assert!(planned.offers("i:gang j:vector"), "{declaration}");
        planned.structures().len() > 1
    };
    assert!(moves("int e = 1, f = 2;"));
    for declaration in [
        "typedef char T;",
        "enum { K = 3 };",
        "enum { K = 3 } e = K;",
        "struct S { char own; } e = {1};",
        "DECLARE(e);",
    ] {
        assert!(!moves(declaration), "{declaration}");
    }
}

#[test]
fn placements_say_whether_their_lanes_reduce_several_types() {
    let mixes = |second: &str, step: &str| {
        let planned = c(&format!(
            "{second} top = 0;\n#pragma acc kernels\nfor (i = 0; i < n; i++) {{\ns += a[i];\n\
             top += x[i];\n}}\ns += top;"
        ));
        let own = planned.plan.structures.iter().find(|own| own.name.contains(step)).unwrap();
        let mixes =
            |part: &acctune_loops::Part| part.placements.iter().any(|it| it.mixes_reductions);
        own.parts.iter().map(mixes).collect::<Vec<_>>()
    };
    assert_eq!((mixes("double", "parallel"), mixes("int", "parallel")), (vec![false], vec![true]));
    assert_eq!(
        (mixes("double", "pieces"), mixes("int", "pieces")),
        (vec![false; 2], vec![true; 2])
    );
}

#[test]
fn placements_say_what_each_thread_does() {
    let planned = planned("matmul.c", case("matmul/matmul.c"));
    let work = |name: &str| {
        let mut placements = planned.plan.structures[0].parts[0].placements.iter();
        let ThreadWork { arrays, accesses, loops, calls } =
            placements.find(|own| own.name.starts_with(name)).unwrap().work;
        (arrays, accesses, loops, calls)
    };
    assert_eq!(work("i*j:gang k:vector"), (3, 3, false, false));
    assert_eq!(work("i*j:gang,vector"), (3, 3, true, false));
    assert_eq!(work("jam6x4"), (3, 3 * 24, true, false));
}
