//! Patches keep the file's habits, and trial copies can share a procedure.

use acctune_loops::{Gangs, OpenSizes, Sizes};

use crate::support::{SIZES, c, fortran, planned, run, schedules};

fn gang_count(header: &str, gangs: Gangs) -> String {
    let planned = c(&format!("#pragma acc parallel loop\nfor ({header})\na[i] = 0;"));
    let text = planned.sized(&["i:gang,vector"], Sizes { gangs, workers: None, vector: Some(64) });
    let count = text
        .split_once("num_gangs(")
        .map(|(_, rest)| rest.split(" \\").next().unwrap().split(" vector_length").next().unwrap());
    count.map_or("none", |count| count.strip_suffix(')').unwrap()).to_owned()
}

#[test]
fn gang_counts_follow_the_trip_count_and_never_fall_below_one() {
    assert_eq!(gang_count("i = 0; i < n; i++", Gangs::PerTrip(1)), "n > 0 ? (n + 63) / 64 : 1");
    assert_eq!(
        gang_count("i = 1; i < n - 1; i += 2", Gangs::PerTrip(2)),
        "n > 2 ? (n + 253) / 256 : 1"
    );
    assert_eq!(
        gang_count("i = n; i >= m; i--", Gangs::PerTrip(1)),
        "n >= m ? (n - m + 64) / 64 : 1"
    );
    assert_eq!(gang_count("i = 0; i < 1000; i++", Gangs::PerTrip(1)), "16");
    assert_eq!(gang_count("i = 0; i < x[0]; i++", Gangs::PerTrip(1)), "none");
    assert_eq!(gang_count("i = 0; i < n; i++", Gangs::Fixed(132)), "132");
}

#[test]
fn a_collapsed_trip_count_is_multiplied_in_a_wide_type() {
    let text =
        fortran("!$acc parallel loop\ndo j = 1, m\ndo i = 2, n\ng(i, j) = 0\nend do\nend do")
            .sized(&["j*i:gang,vector"], SIZES);
    assert!(text.contains("= max(1, int((int(m, 8)*(n - 1) + 63)/64))"), "{text}");
}

#[test]
fn case_line_ends_comments_and_other_encodings_survive() {
    let region = b"  !$ACC PARALLEL LOOP COPY(a) & ! all of it\r\n  !$ACC   ASYNC(1) ! queue\r\n  DO i = 1, 99 ! caf\xe9\r\n    a(i) = 0\r\n  END DO\r\n";
    let planned = planned(
        "t.f90",
        [b"SUBROUTINE f(a)\r\n  REAL :: a(99)\r\n", &region[..], b"END\r\n"].concat(),
    );
    let text = planned
        .plan
        .rewritten(&planned.file, &planned.schedule(&["i:gang,vector"], Sizes::default()))
        .text;
    let expected = b"  ! all of it\r\n  !$ACC PARALLEL LOOP GANG VECTOR COPY(a) &\r\n  !$ACC   ASYNC(1) ! queue\r\n  DO i = 1, 99 ! caf\xe9\r\n";
    assert!(text.starts_with(expected), "{}", String::from_utf8_lossy(&text));
}

const FIXED: &str = "      program fixed
      integer a(9, 8), i, j, n, copy
      n = 9
      a = 0
c$acc kernels
      do 20 j = 1, 8
         do 10 i = 1, n                                                 00000070
            a(i, j) = a(i, j) + i*j
   10    continue
   20 continue
c$acc end kernels
      print *, sum(a)
      end
";

const NAMED: &str = "program named
  integer :: a(9, 8), i, j, n
  n = 9
  a = 0
  !$acc parallel loop
  columns: do j = 1, 8
    rows: do i = 1, n
      if (i > 99) cycle rows
      a(i, j) = a(i, j) + i*j
    end do rows
  end do columns
  print *, sum(a)
end program
";

#[test]
fn copies_with_labels_names_and_open_sizes_compile_side_by_side() {
    for (name, program) in [("fixed.f", FIXED), ("named.f90", NAMED)] {
        let planned = planned(name, program);
        let (file, plan) = (&planned.file, &planned.plan);
        let gangs =
            "n + n*(1 + ({trip} - 1)/n) + n*n*n - n*n*n + n*n*n - n*n*n + n*n*n - n*n*n + n - n"
                .to_owned();
        let open = [OpenSizes { gangs, workers: Some("n".into()) }];
        let mut copies =
            vec![plan.original_trial(file, 0), file.slice(file.regions[0].span).to_vec()];
        copies.extend(
            schedules(plan)
                .iter()
                .zip(1..)
                .map(|(schedule, copy)| plan.render_trial(file, schedule, Some(&open), copy)),
        );
        assert!(copies.len() > 8);
        let span = file.regions[0].span;
        let printed = run(
            name,
            &[&file.bytes[..span.start], &copies.concat(), &file.bytes[span.end..]].concat(),
            &[],
        );
        assert_eq!(printed.trim(), (45 * 36 * copies.len()).to_string());
    }
}

#[test]
fn c_labels_are_renamed_in_each_copy() {
    let planned = c(
        "#pragma acc parallel loop\nfor (i = 0; i < n; i++) {\nif (x[i]) goto next;\na[i] = x[i] ? m : n;\nnext:\n;\n}",
    );
    let copy = String::from_utf8(planned.plan.original_trial(&planned.file, 7)).unwrap();
    assert!(
        copy.contains("goto c7_5_0;") && copy.contains("\nc7_5_0:") && copy.contains("? m : n"),
        "{copy}"
    );
}

#[test]
fn a_split_stays_one_statement_where_the_region_was_one() {
    let text =
        c("if (n)\n#pragma acc parallel loop\nfor (i = 0; i < n; i++) {\na[i] = 0;\nb[i] = 0;\n}")
            .text(&["i:gang,vector"; 2]);
    assert!(text.starts_with("{\n#pragma") && text.ends_with("}\n}\n"), "{text}");
}

#[test]
fn sizes_are_added_to_a_directive_that_an_if_runs_through() {
    let directive = "!$acc parallel loop gang vector &\n#ifdef QUEUE\n!$acc async(1) &\n#endif\n!$acc present(a)\n";
    let text = fortran(&format!("{directive}do i = 1, n\na(i) = 0\nend do"))
        .sized(&["as-written"], Sizes { vector: Some(64), ..Sizes::default() });
    assert!(text.starts_with(&directive.replace("loop", "loop vector_length(64)")), "{text}");
}

#[test]
fn a_gang_count_that_gcc_can_fold_stays_within_sixteen_bits() {
    assert_eq!(gang_count("i = 0; i < 100000000; i++", Gangs::PerTrip(1)), "65535");
    assert_eq!(gang_count("i = m; i < m + 100000000; i++", Gangs::PerTrip(1)), "65535");
    assert_eq!(gang_count("i = 0; i < n; i++", Gangs::Fixed(70_000)), "65535");
    let text =
        fortran("integer, parameter :: p = 9\n!$acc parallel loop\ndo i = 1, p\na(i) = 0\nend do")
            .sized(&["i:gang,vector"], SIZES);
    assert!(text.contains("num_gangs(min(65535, (p + 63)/64))"), "{text}");
}

#[test]
fn bounds_of_both_signs_give_no_gang_count() {
    let derives = |first: &str| {
        let nest = "#pragma acc parallel loop\nfor (unsigned long k = lo; k < n; k++) a[k] = 0;";
        let planned = c(&format!("{first} lo = m;\n{nest}"));
        planned.plan.structures[0].parts[0].placements[0].trip_expressible
    };
    assert!(derives("long") && !derives("unsigned long"));
}

#[test]
fn no_macro_replaces_a_word_that_a_schedule_adds() {
    let program = "#define VECTOR 1\n#define vector 2\n#define NUM_GANGS 3\n#define MAX 4\n\
        PROGRAM P\nINTEGER :: A(9), N = 9\n!$ACC PARALLEL LOOP\nDO I = 1, N\nA(I) = VECTOR\nEND DO\n\
        PRINT '(I0)', SUM(A)\nEND\n#undef NUM_GANGS\n";
    let own = planned("t.F90", program);
    let nest = own.sized(&["i:gang,vector"], SIZES);
    let span = own.file.regions[0].span;
    let patched = format!("{}{nest}{}", &program[..span.start], &program[span.end..]);
    assert_eq!(run("t.F90", patched.as_bytes(), &[]), "9\n", "{patched}");

    let own = c(
        "#define vector_length 128\n#pragma acc parallel loop\nfor (i = 0; i < n; i++) a[i] = 0;",
    );
    assert!(own.structures().is_empty() && own.plan.held_back[0].contains("`vector_length`"));
}
