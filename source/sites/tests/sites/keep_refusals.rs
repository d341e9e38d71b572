use crate::support::{offers_of, program, text_after};

/// Why `a` is not kept over a time loop whose body ends with `host`, which starts on line 9.
fn in_c(clause: &str, host: &str) -> String {
    let text = format!(
        "void other(double *x, int n);\nint main(int argc, char **argv) {{\nint n = 99;
        double *a = malloc(n * sizeof *a);\nMPI_Request request;\nfor (int t = 0; t < 9; t++) {{
        #pragma acc parallel loop {clause}\nfor (int i = 0; i < n; i++) a[i] += 1;\n{host}\n}}\n}}\n"
    );
    refusal("a.c", &text)
}

fn refusal(name: &str, text: &str) -> String {
    let offers = offers_of("data", &program(name, text));
    assert!(offers.iter().all(|offer| offer.candidates.is_empty()), "{offers:?}");
    offers.iter().flat_map(|offer| &offer.refusals).map(|refusal| refusal.why.clone()).collect()
}

const COPY: &str = "copy(a[0:n])";

#[test]
fn storage_that_moves_is_left_alone() {
    assert_eq!(
        in_c(COPY, "a = realloc(a, 2 * n * sizeof *a);"),
        "`a` is freed or moved in between (line 9)"
    );
    assert_eq!(
        in_c(COPY, "a = elsewhere();"),
        "`a` is set to something that cannot be followed (line 9)"
    );
    assert!(in_c(COPY, "a++;").contains("has sections that change"));
    assert!(in_c(COPY, "n = n - 1;").contains("has sections that change"));
}

#[test]
fn an_assignment_that_may_reallocate_is_named() {
    let text = |size: &str| {
        format!(
            "program p\nreal, allocatable :: a(:), b(:)\nallocate(a(9), b({size}))\ndo i = 1, 9
            !$acc kernels\na(:) = a(:) + 1\n!$acc end kernels\na = b\nend do\nend\n"
        )
    };
    assert_eq!(refusal("a.f90", &text("8")), "`a` may be allocated anew by an assignment (line 8)");
    assert_eq!(offers_of("data", &program("a.f90", &text("9")))[0].candidates.len(), 1);
}

#[test]
fn writes_that_the_host_never_saw_stay_unseen() {
    assert!(in_c("copyin(a[0:n])", "").contains("which is only copied in"));
    let scratch = "#pragma acc parallel loop create(a[0:n])\nfor (int i = 0; i < n; i++) a[i] = 0;";
    assert!(in_c(COPY, scratch).contains("another only creates it (line 9)"));
}

#[test]
fn a_region_that_may_run_on_the_host_is_in_the_way() {
    assert!(in_c("copy(a[0:n]) if(t > 3)", "").contains("has an `if` clause (line 7)"));
}

#[test]
fn messages_that_arrive_while_regions_run_are_in_the_way() {
    let receive = "MPI_Irecv(a, 1, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, &request);";
    assert_eq!(in_c(COPY, receive), "a library may write it at any time (line 9)");
    let overlapped = format!(
        "{receive}\n#pragma acc parallel loop copy(a[1:n-1])\nfor (int i = 1; i < n; i++) a[i] = 0;
        MPI_Wait(&request, MPI_STATUS_IGNORE);"
    );
    assert_eq!(in_c(COPY, &overlapped), "a message may arrive in it while regions run (line 9)");
}

#[test]
fn code_that_another_build_compiles_is_in_the_way() {
    let debug = "#ifdef DEBUG\nprintf(\"%f\", a[0]);\n#endif";
    assert_eq!(in_c(COPY, debug), "code that another build would compile may use it (line 9)");
}

#[test]
fn a_region_behind_a_function_pointer_is_in_the_way() {
    let text = "double a[9];\nvoid f(void) {\n#pragma acc kernels\nfor (int i = 0; i < 9; i++) a[i] = 1;\n}
        void g(void (*h)(void)) {\nfor (int t = 0; t < 9; t++) { f(); h(); }\n}\nint main() { g(f); }\n";
    assert!(refusal("a.c", text).contains("may lead to the regions of `f` (line 7)"));
}

#[test]
fn data_that_a_caller_already_keeps_gets_no_offer() {
    let text = "void f(double *x) {\nfor (int t = 0; t < 9; t++) {\n#pragma acc parallel loop copy(x[0:9])
        for (int i = 0; i < 9; i++) x[i] += 1;\n}\n}\nint main() {\ndouble a[9];\n#pragma acc data copy(a)\nf(a);\n}\n";
    assert_eq!(offers_of("data", &program("a.c", text)), []);
}

#[test]
fn uses_that_no_statement_shows_are_in_the_way() {
    let text = |host: &str| {
        format!(
            "int a[9], b[9];\nstruct Log {{ ~Log() {{ printf(\"%d\", b[3]); }} }};\nint main() {{
            for (int t = 0; t < 9; t++) {{\n#pragma acc parallel loop\nfor (int i = 0; i < 9; i++) {host}\n}}\n}}\n"
        )
    };
    assert!(
        refusal("a.cpp", &text("b[i] = t;\nLog log;"))
            .contains("runs where no statement calls it (line 2)")
    );
    assert!(refusal("a.cpp", &text("a[i] = t;\nchar line[a[0]];")).contains("declared bounds"));
}

#[test]
fn a_section_that_divides_is_not_worked_out_before_its_loop() {
    let text = "void f(double *a, int n, int m) {\nfor (int t = 0; t < m; t++) {
        #pragma acc parallel loop copy(a[0:n/m])\nfor (int i = 0; i < n / m; i++) a[i] += 1;\n}\n}\n";
    assert!(refusal("a.c", text).contains("has sections that change"));
}

#[test]
fn an_array_that_gfortran_keeps_in_a_frame_is_left_alone() {
    let text = |attribute: &str| {
        format!(
            "program p\nreal{attribute} :: a(9)\ndo k = 1, 9\n!$acc kernels\na = k\n!$acc end kernels\nend do\ncall show()
            contains\nsubroutine show()\nprint *, a\nend subroutine\nend\n"
        )
    };
    assert!(refusal("a.f90", &text("")).contains("shared with a contained procedure"));
    let given = text("").replace("program p", "subroutine p(a)");
    assert!(refusal("a.f90", &given).contains("shared with a contained procedure"));
    assert_eq!(offers_of("data", &program("a.f90", &text(", save")))[0].candidates.len(), 1);
}

#[test]
fn a_length_behind_a_pointer_that_may_be_null_is_not_read_before_its_loop() {
    let text = |given: &str| {
        format!(
            "struct spec {{ int n; }};\nvoid f(struct spec *s, double *a, int m) {{\nfor (int t = 0; t < m; t++) {{
            #pragma acc parallel loop copy(a[0:s->n])\nfor (int i = 0; i < 4; i++) a[i] += 1;\n}}\n}}
            void g(struct spec *s, double *a, int m) {{ f({given}, a, m); }}\n"
        )
    };
    for given in ["NULL", "m ? s : NULL"] {
        assert!(refusal("a.c", &text(given)).contains("has sections that change"));
    }
    assert_eq!(offers_of("data", &program("a.c", &text("s")))[0].candidates.len(), 1);
}

#[test]
fn a_member_of_every_element_is_a_section_with_gaps() {
    let text = "subroutine f(x)\nreal :: x(9)\n!$acc kernels\nx = 1\n!$acc end kernels\nend
        program p\ntype t\nreal :: x, v\nend type\ntype(t) :: all(9)\ndo k = 1, 9\n!$acc parallel loop
        do i = 1, 9\nall(i)%x = all(i)%v\nend do\ncall f(all%v)\nend do\nend\n";
    assert!(refusal("a.f90", text).contains("a section with gaps is passed on"));
}

#[test]
fn a_pointer_that_only_some_paths_follow_must_lead_somewhere_on_all() {
    let text = |start: &str| {
        format!(
            "int main(int use) {{\n{start}\nfor (int t = 0; t < 9; t++) {{\nif (use) {{
            #pragma acc parallel loop copy(a[0:9])\nfor (int i = 0; i < 9; i++) a[i] = t;\n}}\n}}\nfree(a);\n}}\n"
        )
    };
    let fresh = "malloc(9 * sizeof(double));";
    for start in [
        format!("double *a = {fresh} if (!use) free(a);"),
        format!("double *a; if (use) a = {fresh}"),
    ] {
        assert!(
            refusal("a.c", &text(&start)).contains("may lead to nothing on the others (line 2)")
        );
    }
    let sound = text(&format!("double *a = NULL; if (use) a = {fresh}"));
    assert_eq!(offers_of("data", &program("a.c", &sound))[0].candidates.len(), 1);
}

#[test]
fn openmp_threads_last_until_their_block_ends() {
    let text = |[before, after]: [&str; 2]| {
        format!(
            "program p\nreal :: a(9)\n{before}\ndo k = 1, 9\ncall step(a)\nend do\n{after}\nend
            subroutine step(a)\nreal :: a(9)\n!$acc kernels\na = a + 1\n!$acc end kernels\nend\n"
        )
    };
    let block = "!$omp parallel private(k)\nprint *, 1\n!$omp end parallel";
    for around in [
        ["!$omp parallel", "!$omp end parallel"],
        [&format!("!$omp parallel\n{block}"), "!$omp end parallel"],
        [
            "!$omp parallel\n#ifdef A\n!$omp end parallel\n#endif",
            "#ifndef A\n!$omp endparallel\n#endif",
        ],
        [&format!("!$omp parallel loop\ndo j = 1, 2\n{block}"), "end do"],
    ] {
        assert!(refusal("a.F90", &text(around)).contains("several threads"), "{around:?}");
    }
    let alone = program("a.f90", &text([block, ""]));
    let kept = text_after(&alone, &offers_of("data", &alone)[0].candidates[..1]);
    assert!(kept.contains("!$omp end parallel\n!$acc "), "{kept}");
}
