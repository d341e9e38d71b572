//! A long gang count gets a name, wherever a statement may stand before the directive.

use acctune_loops::{Dialect, Rewritten, plan};
use acctune_source::apply_edits;

use crate::support::{Planned, SIZES, c, fortran, planned, run, schedules, source};

const C_NEST: &str = "#pragma acc parallel loop\n  for (i = 1; i < n - 1; i++)\n    for (j = 1; j < m - 1; j++)\n      g[i][j] += 1;\n";
const C_COUNT: &str = "n > 2 && m > 2 ? ((long)(n - 2) * (m - 2) + 63) / 64 : 1";
const FORTRAN_NEST: &str = "!$acc parallel loop\n  do j = 2, m\n    do i = 2, n\n      g(i, j) = 1\n    end do\n  end do\n";

fn collapsed(planned: &Planned) -> Rewritten {
    let placement = if planned.file.language.is_fortran() { "j*i" } else { "i*j" };
    let schedule = planned.schedule(&[&format!("{placement}:gang,vector")], SIZES);
    planned.plan.rewritten(&planned.file, &schedule)
}

fn text(planned: &Planned) -> String {
    String::from_utf8(collapsed(planned).text).unwrap()
}

/// What the program prints as written, which each of its schedules must print too.
fn same_answers(name: &str, program: &str, flags: &[&str]) -> String {
    let (file, right) = (source(name, program), run(name, program.as_bytes(), flags));
    let plans: Vec<_> = (0..file.regions.len()).map(|n| plan(&file, n, Dialect::Gcc)).collect();
    let edits = plans.iter().zip(&file.regions).flat_map(|(plan, region)| {
        let all = schedules(plan).into_iter().map(|own| plan.rewritten(&file, &own));
        let mut named =
            all.filter(|own| String::from_utf8_lossy(&own.text).contains("tuned_gangs"));
        named.next().unwrap_or_else(|| panic!("line {} has no name", region.line)).edits(region)
    });
    let patched = apply_edits(&file.bytes, &edits.collect::<Vec<_>>()).unwrap();
    assert_eq!(run(name, &patched, flags), right, "{}", String::from_utf8_lossy(&patched));
    right
}

#[test]
fn c_declares_the_name_on_the_line_before() {
    let text = text(&c(C_NEST));
    let line = format!("const int tuned_gangs = {C_COUNT};");
    let (before, directive) = text.split_once("#pragma").unwrap();
    assert_eq!(before.split_whitespace().collect::<Vec<_>>().join(" "), line);
    assert!(directive.contains("num_gangs(tuned_gangs)") && !text.contains('{'), "{text}");
}

#[test]
fn fortran_declares_the_name_in_the_procedure_only_where_it_is_used() {
    let planned = fortran(FORTRAN_NEST);
    let line = "  tuned_gangs = max(1, int((int(m - 1, 8)*(n - 1) + 63)/64))\n!$acc parallel loop";
    assert!(text(&planned).starts_with(line), "{}", text(&planned));
    assert_eq!(String::from_iter(collapsed(&planned).declarations), "  integer :: tuned_gangs\n");
    let short = planned.schedule(&["j:gang i:vector"], SIZES);
    assert!(planned.plan.rewritten(&planned.file, &short).declarations.is_empty());
}

#[test]
fn bodies_without_braces_labels_and_jumps_keep_their_meaning() {
    let places = [
        format!("{C_NEST}{C_NEST}"),
        format!("if (n == 0)\n{C_NEST}else\n{C_NEST}"),
        format!("for (int k = 0; k < 3; k++) // thrice;\n{C_NEST}"),
        format!("switch (m) {{\ncase 0:\n{C_NEST}case 9:\n{C_NEST}}}\n"),
        format!("LEAVE;\n{C_NEST}past:;\n"),
        format!("#pragma acc data copy(g)\n{C_NEST}"),
        C_NEST.replace(
            "#pragma acc parallel loop\n",
            "#ifdef _OPENACC\n#pragma acc parallel loop\n#endif\n",
        ),
    ];
    let function = |(k, place)| format!("void f{k}(int n, int m)\n{{\n  int i, j;\n{place}}}\n");
    let functions: String = places.iter().enumerate().map(function).collect();
    let calls: String = (0..places.len()).map(|k| format!("f{k}(8, 9); ")).collect();
    let program = format!(
        "#include <stdio.h>\n#define LEAVE if (n == 8) goto past\nint g[9][9];\n{functions}\
         int main() {{ {calls}printf(\"%d\", g[2][2]); }}\n"
    );
    for name in ["t.c", "t.cpp"] {
        assert_eq!(same_answers(name, &program, &["-Wall", "-Werror"]), "9");
    }
}

#[test]
fn regions_of_one_procedure_have_names_of_their_own_in_both_forms() {
    let nest = "!$acc parallel loop\n      do 10 jjjjjjjj = 2, mmmmmmmmmmmm\n      do 10 i = 2, nnnnnnnnnnnn\n      g(i, jjjjjjjj) = g(i, jjjjjjjj) + 1\n   10 continue\n";
    let program = format!(
        "      program p\n      integer g(9, 9), tuned_gangs_5\n      data g /81*0/\n      mmmmmmmmmmmm = 9; nnnnnnnnnnnn = 8\n{nest}{}      print '(i0)', sum(g)\n      end\n",
        nest.replace("10", "20")
    );
    for name in ["t.f", "t.f90"] {
        assert_eq!(same_answers(name, &program, &["-std=legacy"]), "112\n");
    }
}

#[test]
fn only_a_build_with_the_directive_works_out_its_count() {
    let guarded =
        "#ifdef _OPENACC\n#pragma acc parallel loop\n#else\n#pragma omp parallel for\n#endif\n";
    let text = text(&c(&C_NEST.replace("#pragma acc parallel loop\n", guarded)));
    assert!(text.starts_with("#ifdef _OPENACC\n  const int tuned_gangs"), "{text}");
}

#[test]
fn the_count_stays_in_its_clause_where_a_statement_might_do_harm() {
    let threads =
        format!("!$omp parallel default(none) shared(g, n, m)\n{FORTRAN_NEST}!$omp end parallel");
    let one_line = format!("subroutine f(g, n, m); real g(n, m); s = 0\n{FORTRAN_NEST}end\n");
    for planned in [
        fortran(&threads),
        fortran(&format!("!DIR$ IVDEP\n! a comment\n{FORTRAN_NEST}")),
        planned("t.f90", one_line),
        c(&format!(
            "#ifdef _OPENMP\n#pragma omp parallel for \\\n private(j)\n#else\ns = 1;\n#endif\n{C_NEST}"
        )),
    ] {
        let text = text(&planned);
        assert!(text.contains("num_gangs(") && !text.contains("tuned_gangs"), "{text}");
        assert!(collapsed(&planned).declarations.is_empty());
    }
}
