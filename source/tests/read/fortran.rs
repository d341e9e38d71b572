use acctune_source::{DirectiveKind, Language, ObstacleKind};

use crate::sketch::{body, obstacles, read, read_with};

fn region(text: &str) -> String {
    let file = read(
        "a.f90",
        format!("subroutine s\nuse elsewhere\n!$acc kernels\n{text}\n!$acc end kernels\nend\n"),
    );
    body(&file.regions[0].body)
}

const CONTINUED: &str = "\
program p
  real :: a(9), t
  !$ACC PARALLEL LOOP & ! why
  ! a comment between
  !$ACC& PRIVATE(T) &

  !$ACC   PRESENT_OR_COPY(A(1:9), &
  !$ACC &  P%Q) GANG(STATIC:1)
  outer: DO I = 1, 9
    a(i) = 1 + & ! it's here
      & 2
  ENDDO outer
  !!$acc parallel loop
end program
";

#[test]
fn a_directive_continues_across_comments_with_or_without_ampersands() {
    let file = read("a.f90", CONTINUED);
    let [region] = &file.regions[..] else { panic!("{:?}", file.regions) };
    assert_eq!(
        (region.line, region.end_line, region.directive.kind),
        (3, 12, DirectiveKind::ParallelLoop)
    );
    let clauses = &region.directive.clauses;
    assert_eq!(
        clauses.iter().map(|c| c.name.as_str()).collect::<Vec<_>>(),
        ["private", "copy", "gang"]
    );
    assert_eq!(
        clauses[1].variables.iter().map(|v| v.name.as_str()).collect::<Vec<_>>(),
        ["a", "p%q"]
    );
    assert_eq!(clauses[1].argument.as_deref(), Some("A(1:9), P%Q"));
    assert_eq!((clauses[2].modifier.as_deref(), clauses[2].constant()), (Some("static"), Some(1)));
    assert_eq!(body(&region.body), "@for i 1..=9 {a[i] = Add(1,2)}");
    let counted = region.body[0].as_loop().unwrap();
    assert_eq!(file.text(counted.header), "outer: DO I = 1, 9");
    assert_eq!(file.text(counted.end.unwrap()), "ENDDO outer");
    assert_eq!(obstacles(region), []);
}

#[test]
fn line_ends_marks_tabs_and_encodings_change_nothing() {
    let clean = read("a.f90", CONTINUED);
    let text = CONTINUED.replace('\n', "\r\n").replace("    ", "\t").replace("why", "d@j@");
    let latin = text.bytes().map(|byte| if byte == b'@' { 0xE9 } else { byte });
    let saved = read("A.F90", b"\xEF\xBB\xBF".iter().copied().chain(latin).collect::<Vec<_>>());
    assert_eq!(body(&saved.regions[0].body), body(&clean.regions[0].body));
    assert_eq!((saved.regions[0].line, saved.regions[0].end_line), (3, 12));
    assert_eq!(saved.regions[0].function.as_ref().unwrap().name, "p");
    assert_eq!((saved.line_end, clean.line_end), ("\r\n", "\n"));
    assert!(saved.slice(saved.regions[0].span).ends_with(b"outer\r\n"));
}

#[test]
fn a_bare_end_closes_a_combined_construct() {
    let file = read("a.f90", "!$acc parallel loop\ndo i=1,2\nend do\n!$acc end parallel\nend\n");
    assert_eq!(file.regions[0].end_line, 4);
    assert_eq!(file.regions[0].end_directive.as_ref().unwrap().kind, DirectiveKind::Parallel);
}

#[test]
fn fixed_form_has_labels_columns_and_shared_loop_ends() {
    let statement = format!("{:<72}SEQ00010", "      A(I,J) = B");
    let text = format!(
        "      SUBROUTINE S(A,B,N)\n      DIMENSION A(N,N)\nC$ACC PARALLEL LOOP\n*$ACC+ COPY(A)\n      DO 10 J=1,N\n      DO10I=1,N,2\n{statement}\nC     a comment\n     1  + 1\n   10 CONTINUE\n\tEND\n"
    );
    let file = read("a.f", text);
    assert_eq!((file.language, file.column_limit), (Language::FortranFixed, Some(72)));
    let region = &file.regions[0];
    assert_eq!(body(&region.body), "@for j 1..=n {for i 1..=n by 2 {a[i,j] = Add(b,1)}}");
    assert!(region.directive.has("copy") && region.end_line == 10 && file.diagnostics.is_empty());
    assert_eq!(region.body[0].as_loop().unwrap().end, None);
}

#[test]
fn the_source_form_follows_the_flags_and_else_the_text() {
    assert_eq!(read("a.F", "module m\nend\n").language, Language::FortranFree);
    assert_eq!(read_with("a.F", "      end\n", &["-ffree-form"]).language, Language::FortranFree);
    let long = read_with("a.f90", "      end\n", &["-ffixed-form", "-ffixed-line-length-none"]);
    assert_eq!((long.language, long.column_limit), (Language::FortranFixed, None));
}

#[test]
fn branches_become_chains_of_if() {
    assert_eq!(
        region("if (a) then\nx=1\nelseif (b) then\nx=2\nelse\nx=3\nendif"),
        "if a {x = 1} else {if b {x = 2} else {x = 3}}"
    );
    assert_eq!(
        region("select case (k)\ncase default\nx=0\ncase (1, 4:5)\nx=1\nend select"),
        "if Or(Eq(k,1),And(Ge(k,4),Le(k,5))) {x = 1} else {x = 0}"
    );
    assert_eq!(region("where (a > 0) a = 1"), "if Gt(a,0) {a = 1}");
}

#[test]
fn jumps_count_the_loops_that_they_leave() {
    assert_eq!(
        region("o: do i=1,n\ndo while (x)\nif (y) cycle o\nexit\ngo to 5\nend do\nend do o"),
        "for i 1..=n {while {if y {cycle 2}; exit 1; goto}}"
    );
}

#[test]
fn atomics_calls_and_other_statements_are_kept() {
    assert_eq!(
        region(
            "!$acc atomic capture\nk = n\nn = n + 1\n!$acc end atomic\ncall f(a, b=k)\nprint *, k"
        ),
        "atomic {k = n; n = Add(n,1)}; call f(a,k); ?k,print"
    );
    assert_eq!(region("do concurrent (i=1:n)\na(i) = 0\nend do"), "for i 1..=n {a[i] = 0}");
}

#[test]
fn an_unfinished_region_is_malformed_and_the_next_is_still_read() {
    let file = read(
        "a.f90",
        "subroutine s\n!$acc parallel\ndo i=1,2\nend do\n!$acc serial\nx=1\n!$acc end serial\n!$acc kernels loop\ndo i=1,2\n",
    );
    let kinds: Vec<_> = file.regions.iter().map(obstacles).collect();
    assert_eq!(kinds, [vec![ObstacleKind::Malformed], vec![], vec![ObstacleKind::Malformed]]);
    assert_eq!(
        (file.diagnostics[0].line, file.diagnostics[0].message.as_str()),
        (1, "`s` has no `end`")
    );
}

#[test]
fn a_region_knows_its_procedure_data_constructs_and_where_to_declare() {
    let text = "module m\ncontains\nsubroutine s(a)\nreal a(9)\n#ifndef X\ninteger i\n#endif\n!$acc data copy(a)\n!$acc kernels\na=1\n!$acc end kernels\n!$acc end data\n!$acc kernels\na=2\n!$acc end kernels\nend subroutine\nend module\n";
    let file = read("a.F90", text);
    let function = file.regions[0].function.as_ref().unwrap();
    assert_eq!((function.name.as_str(), function.module.as_deref()), ("s", Some("m")));
    assert_eq!(file.regions.iter().map(|r| r.data_constructs.len()).collect::<Vec<_>>(), [1, 0]);
    assert_eq!(file.regions[0].declaration_point, text.find("!$acc data"));
}

#[test]
fn a_template_may_not_be_patched() {
    let file = read(
        "a.fpp",
        "subroutine s\n#:for T in KINDS\n!$acc serial\nx=1\n!$acc end serial\n#:endfor\nend\n",
    );
    assert_eq!(obstacles(&file.regions[0]), [ObstacleKind::Generated]);
}
