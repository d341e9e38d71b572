//! Splits, swaps and rewrites: what is offered, and what is not.

use acctune_loops::Level;

use crate::support::{Planned, c, c_function, fortran, planned};

const TWO_NESTS: &str = "do i = 1, n\na(i) = b(i)\nend do\ndo i = 2, n\nb(i) = a(i - 1)\nend do";
const BOTH: [&str; 2] = ["i:gang,vector"; 2];

#[test]
fn each_nest_of_kernels_becomes_a_collapsed_parallel_loop() {
    let nest = |body: &str| {
        format!(
            "!$ACC LOOP INDEPENDENT\nDO k=1,m\n!$ACC LOOP INDEPENDENT PRIVATE(t)\nDO j=1,n\nt=2\n{body}\nENDDO\nENDDO"
        )
    };
    let branches =
        format!("IF (m > 1) THEN\n{}\nELSE\n{}\nENDIF", nest("g(x(j),k)=t"), nest("h(j,k)=t"));
    let planned =
        fortran(&format!("!$ACC KERNELS DEFAULT(PRESENT)\n{branches}\n!$ACC END KERNELS"));
    let text = planned.text(&["k*j:gang,vector"; 2]);
    assert!(text.starts_with("IF (m > 1) THEN\n!$ACC PARALLEL LOOP GANG VECTOR COLLAPSE(2) PRIVATE(t) DEFAULT(PRESENT)\nDO k=1,MAX(m,0)\nDO j"), "{text}");
    assert!(!planned.plan.launches_in_order(0));
}

#[test]
fn a_split_keeps_explicit_and_implicit_transfers_to_one_each() {
    let text =
        fortran(&format!("!$acc kernels copyout(a) if(n > 9)\n{TWO_NESTS}\n!$acc end kernels"))
            .text(&BOTH);
    assert!(
        text.starts_with(
            "!$acc data copyout(a) if(n > 9) copy(b)\n!$acc parallel loop gang vector if(n > 9)\n"
        ),
        "{text}"
    );
    assert!(text.ends_with("end do\n!$acc end data\n"), "{text}");
}

#[test]
fn an_async_region_is_split_only_where_it_moves_no_data() {
    let region = |clauses: &str| {
        fortran(&format!("!$acc kernels async(2) {clauses}\n{TWO_NESTS}\n!$acc end kernels"))
    };
    assert_eq!(region("present(a, b)").text(&BOTH).matches("async(2) present(a, b)").count(), 2);
    assert_eq!(region("copy(a, b)").plan.level, Level::Sizes);
}

#[test]
fn a_scalar_that_the_device_sets_reaches_the_next_kernel() {
    let text = fortran(
        "!$acc kernels present(a, b)\ns = a(1)\ndo i = 1, n\nb(i) = s\nend do\n!$acc end kernels",
    )
    .text(&["seq", "i:gang,vector"]);
    assert!(
        text.starts_with(
            "!$acc parallel num_gangs(1) present(a) copy(s)\ns = a(1)\n!$acc end parallel\n"
        ),
        "{text}"
    );
}

#[test]
fn a_scalar_that_lives_on_the_device_is_still_read_there() {
    let text = fortran("!$acc enter data copyin(s)\n!$acc kernels\ndo i = 1, n\nb(i) = s\nend do\n!$acc end kernels").text(&["i:gang,vector"]);
    assert!(text.starts_with("!$acc parallel copyin(s)\n"), "{text}");
}

#[test]
fn a_temporary_that_crosses_a_cut_is_computed_again_unless_its_input_changes() {
    let region = |source: &str| {
        let body = format!(
            "double half = {source}[i] / 2;\na[i] = half;\nfor (j = 0; j < m; j++)\ng[i][j] = half;"
        );
        c(&format!("#pragma acc parallel loop\nfor (i = 0; i < n; i++) {{\n{body}\n}}"))
    };
    let planned = region("b");
    let split =
        planned.plan.structures.iter().find(|structure| structure.parts.len() == 2).unwrap();
    let names: Vec<_> = split.parts.iter().map(|part| part.placements[0].name.as_str()).collect();
    assert_eq!(planned.text(&names).matches("double half").count(), 2);
    assert_eq!(region("a").structures(), ["as-written"]);
}

#[test]
fn a_sequential_loop_is_split_only_along_its_dependences() {
    let region =
        |body: &str| c(&format!("#pragma acc kernels\nfor (i = 1; i < n; i++) {{\n{body}\n}}"));
    assert_eq!(region("a[i] = 1;\nb[i] = a[i - 1];").plan.structures[0].parts.len(), 2);
    assert_eq!(region("a[i] = b[i - 1];\nb[i] = a[i];").plan.level, Level::Sizes);
}

#[test]
fn statements_from_one_macro_are_never_parted() {
    let planned = c(
        "#define BOTH(i) a[i] += 1; b[i] += 1\n#pragma acc parallel loop\nfor (i = 0; i < n; i++) {\nBOTH(i);\n}",
    );
    assert_eq!(planned.structures(), ["as-written"]);
}

#[test]
fn a_parallel_loop_moves_outside_a_recurrence_only_if_no_dependence_is_diagonal() {
    let region = |i: &str| {
        fortran(&format!(
            "!$acc kernels present(g)\ndo k = 2, m\ndo i = 2, n\ng(i, k) = g({i}, k - 1)\nend do\nend do\n!$acc end kernels"
        ))
    };
    assert!(region("i").text(&["i:gang,vector k:seq"]).contains("do i = 2, n\ndo k = 2, m\n"));
    let diagonal = region("i + 1");
    assert!(!diagonal.offers("i:gang,vector k:seq"));
    assert!(diagonal.text(&["i:gang,vector"]).starts_with("do k = 2, m\n!$acc parallel loop"));
}

#[test]
fn collapse_is_refused_when_the_inner_bound_uses_the_outer_index() {
    let planned = c(
        "#pragma acc parallel loop\nfor (i = 0; i < n; i++)\nfor (j = i; j < n; j++)\ng[i][j] = 0;",
    );
    assert!(
        planned.offers("i:gang j:vector")
            && planned.placements().iter().all(|name| !name.contains('*'))
    );
}

#[test]
fn a_sum_into_one_element_becomes_a_reduction_unless_the_loop_reads_that_array() {
    let region = |term: &str| {
        c(&format!(
            "#pragma acc kernels loop independent\nfor (i = 0; i < n; i++)\nfor (j = 0; j < m; j++)\na[i] += g[i][j] * {term};"
        ))
    };
    let text = region("b[j]").text(&["i:gang j@7:vector,scalar-sum"]);
    assert!(
        text.contains("{\na_sum = a[i];\n#pragma acc loop vector reduction(+:a_sum)\n"),
        "{text}"
    );
    assert!(!crate::support::is_partitioned(&region("a[x[j]]"), "j"));
}

#[test]
fn a_search_is_not_rewritten_when_storing_its_best_value_rounds_it() {
    let region = |kind: &str| {
        let search =
            "for (j = 0; j < m; j++) {\nif (g[i][j] < low) {\nlow = g[i][j];\nk = j;\n}\n}";
        c(&format!(
            "#pragma acc parallel loop\nfor (i = 0; i < n; i++) {{\n{kind} low = 9;\nk = 0;\n{search}\na[i] = k;\n}}"
        ))
    };
    assert_eq!(region("double").plan.level, Level::Restructure);
    assert_eq!(region("float").plan.level, Level::Remap);
}

#[test]
fn an_array_assignment_becomes_loops_unless_it_reads_other_elements_of_its_target() {
    let region = |value: &str| {
        fortran(&format!("!$acc kernels present(g, h)\ng(2:n, :) = {value}\n!$acc end kernels"))
    };
    let text = region("h(1:n-1, :)*s").text(&["i2*i1:gang,vector"]);
    assert!(
        text.contains("do i2 = 1, ubound(g, 2)\n  do i1 = 2, n\n    g(i1, i2) = h(i1 - 1, i2)*s\n"),
        "{text}"
    );
    for value in ["g(1:n-1, :)", "transpose(h)", "cshift(h(2:n, :), 1)"] {
        assert_eq!(region(value).plan.level, Level::Profile, "{value}");
    }
}

#[test]
fn a_loop_that_calls_a_vector_routine_gets_no_lanes() {
    let planned = planned(
        "t.c",
        format!(
            "#pragma acc routine vector\nvoid row(double *);\n{}",
            c_function("#pragma acc parallel loop gang\nfor (i = 0; i < n; i++)\nrow(g[i]);")
        ),
    );
    assert_eq!(planned.placements(), ["i:gang", "i:gang,worker"]);
    assert_eq!(planned.plan.structures[0].parts[0].placements[0].forced_vector_length, Some(32));
}

#[test]
fn lanes_share_a_private_array_only_where_a_gang_owns_it() {
    let body = "for (j = 0; j < m; j++)\nw[j] = g[i][j];\na[i] = w[x[i]];";
    let planned = c(&format!(
        "#pragma acc parallel loop gang private(w)\nfor (i = 0; i < n; i++) {{\n{body}\n}}"
    ));
    assert!(planned.offers("i:gang j:vector") && !planned.offers("i:gang,worker j:vector"));
}

#[test]
fn gang_counts_stay_where_every_gang_repeats_an_update() {
    let planned = c(
        "#pragma acc parallel num_gangs(4)\n{\na[0] += 1;\n#pragma acc loop gang vector\nfor (i = 0; i < n; i++)\nb[i] = 0;\n}",
    );
    assert_eq!(planned.plan.level, Level::Sizes);
    assert!(
        planned
            .sized(&["as-written"], crate::support::SIZES)
            .starts_with("#pragma acc parallel vector_length(64) num_gangs(4)\n")
    );
}

#[test]
fn an_if_inside_a_region_leaves_only_the_author_s_own_loops_to_remap() {
    let body = "#ifdef OTHER\nt = g[i][j - 1];\n#endif\ng[i][j] = 1;";
    let planned = c(&format!(
        "#pragma acc parallel loop gang vector private(t)\nfor (i = 0; i < n; i++)\nfor (j = 1; j < m; j++) {{\n{body}\n}}"
    ));
    assert_eq!(planned.plan.level, Level::Remap);
    for name in planned.placements() {
        assert!(!name.contains('j') && planned.text(&[name]).contains("private(j, t)"), "{name}");
    }
}

#[test]
fn do_concurrent_itself_is_never_given_a_directive() {
    let planned = fortran(
        "!$acc kernels\ndo concurrent (i = 1:n, j = 1:m)\ng(i, j) = 0\nend do\n!$acc end kernels",
    );
    let texts = crate::support::texts(&planned);
    assert!(texts.iter().all(|text| !text.contains("concurrent") || !text.contains("loop")));
}

#[test]
fn a_search_over_a_whole_array_becomes_two_kernels() {
    let search = "for (i = 0; i < n; i++)\nif (a[i] > s) {\ns = a[i];\nk = i;\n}";
    let planned = c(&format!("k = -1;\n#pragma acc kernels copyin(a[0:n])\n{search}\ns += k;"));
    let text = planned.text(&["i:gang,vector,two-pass"; 2]);
    assert!(text.starts_with("#pragma acc data copyin(a[0:n])\n{\n"), "{text}");
    assert!(text.contains("reduction(max:s)") && text.contains("reduction(min:s_at)"), "{text}");
    assert!(text.ends_with("if (s > s_before && s_at < n) {\n  k = s_at;\n}\n}\n"), "{text}");
}

#[test]
fn a_rewritten_search_keeps_its_comments() {
    let search =
        "do j = 1, m\nif (g(i, j) <= t) then ! the last wins\nt = g(i, j)\nk = j\nend if\nend do";
    let planned = fortran(&format!(
        "!$acc parallel loop\ndo i = 1, n\nt = 9\nk = 0\n{search}\nx(i) = k\nend do"
    ));
    assert!(
        planned
            .text(&["i:gang j@8:vector,lanes32"])
            .contains("! the last wins\nif (g(i, j) <= t) then\n")
    );
}

#[test]
fn a_store_to_a_global_scalar_is_never_made_private() {
    let region = "#pragma acc parallel loop\nfor (i = 0; i < n; i++)\nif (a[i] < 0) failed = 1;";
    let planned = planned("t.c", format!("extern int failed;\n{}", c_function(region)));
    assert_eq!(planned.plan.level, Level::Sizes);
}

#[test]
fn loops_that_an_openmp_build_also_directs_are_remapped_but_not_moved() {
    let planned = fortran(
        "!$acc parallel loop\n!$omp parallel do\ndo i = 1, n\ndo j = 1, m\ng(i, j) = 0\nend do\nend do",
    );
    assert_eq!(planned.plan.level, Level::Remap);
    assert!(planned.offers("i*j:gang,vector") && !planned.offers("j*i:gang,vector"));
}

#[test]
fn an_inner_loop_over_a_few_neighbours_gets_no_lanes() {
    let body = "t = 0\ndo k = i, i + 1\nt = t + b(k)\nend do\na(i) = t";
    let planned = fortran(&format!("!$acc parallel loop\ndo i = 1, n - 1\n{body}\nend do"));
    assert!(planned.offers("i:gang,vector") && !planned.offers("i:gang k:vector"));
}

#[test]
fn a_searchs_limit_is_copied_whole_and_stepped_past_in_the_indexs_type() {
    let in_c = |header: &str| {
        c(&format!(
            "#pragma acc parallel loop\nfor (i = 0; i < m; i++) {{\ndouble best = 9;\nlong at = 0;
            for ({header}; q++) {{\nif (a[q] < best) {{\nbest = a[q];\nat = q;\n}}\n}}\nb[i] = at;\n}}"
        ))
    };
    let is_narrow = |name: &&str| name.ends_with("narrow");
    let narrowed = |planned: Planned| {
        let name = planned.placements().into_iter().find(is_narrow)?;
        Some(planned.text(&[name]))
    };
    assert!(narrowed(in_c("long q = 0; q <= n")).unwrap().contains("best_at = n + 1L;"));
    assert!(narrowed(in_c("int q = 0; q < n \\\n+ 3")).unwrap().contains("(n + 3)/8"));
    assert_eq!(narrowed(in_c("unsigned q = 0; q < n - 1L")), None);

    let in_fortran = |range: &str, label: &str| {
        let text = format!(
            "#define ALL 1,n\nsubroutine f(n, a, x)\ninteger :: n, x(n), i, j, at\nreal :: a(n), best
            !$acc parallel loop\ndo i = 1, n\nbest = 9\nat = 0\ndo j = {range}\nif (a(j) < best) then
            best = a(j)\nat = j\nend if\n{label} end do\nx(i) = at\nend do\nend\n"
        );
        narrowed(planned("f.F90", text))
    };
    assert!(in_fortran("1, n+1&\n  &0", "").unwrap().contains("(n+10)/8"));
    assert_eq!([in_fortran("1, n", "10"), in_fortran("ALL", "")], [None, None]);
}

#[test]
fn a_search_is_not_shared_where_its_value_or_a_lanes_start_may_not_fit() {
    let offers = |start: &str, factor: &str, rewrite: &str| {
        let region = format!(
            "#pragma acc parallel loop\nfor (i = 0; i < m; i++) {{\nint best = 9, at = 0;
            for (int q = {start}; q < 99; q++) {{\nif (x[q] * {factor} < best) {{\nbest = x[q] * {factor};
            at = q;\n}}\n}}\nb[i] = at;\n}}"
        );
        c(&region).placements().iter().any(|name| name.contains(rewrite))
    };
    assert!(offers("0", "3", "lanes") && offers("n", "3", "two-pass"));
    assert!(!offers("n", "3", "lanes") && !offers("0", "3L", "two-pass"));
}
