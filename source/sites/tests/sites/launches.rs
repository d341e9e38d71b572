use acctune_loops::Dialect;
use acctune_sites::RegionId;

use crate::running::printed;
use crate::support::{offers_of, program, text_after};

const C: &str = r#"#include <stdio.h>
static void scale(int n, double *a, int gpu)
{
    if (n > 9)
#pragma acc parallel loop copy(a[0:n])
        for (int i = 0; i < n; i++) a[i] = 0;
    // Doubles all.
#pragma acc parallel loop copy(a[0:n]) if(gpu)
    for (int i = 0; i < n; i++) a[i] *= 2;
}
int main(void)
{
    double a[2] = {1, 2};
    for (int step = 0; step < 5; step++) scale(2, a, step % 2);
    printf("%g\n", a[1]);
}
"#;

const FIXED: &str = "      PROGRAM P
      REAL A(2)
      A = 1
C$ACC DATA COPY(A)
      DO 5 I = 1, 5
    5 CALL SCALE(A)
C$ACC END DATA
      PRINT *, A
      END
      SUBROUTINE SCALE(A)
      REAL A(2)
      SAVE
C$ACC PARALLEL LOOP
      DO 10 I = 1, 2
   10 A(I) = 2*A(I)
      END
";

fn texts(name: &str, text: &str) -> Vec<String> {
    let revision = program(name, text);
    let [offer] = &offers_of("launches", &revision)[..] else { panic!("one site") };
    offer.candidates.iter().map(|candidate| text_after(&revision, [candidate])).collect()
}

#[test]
fn the_block_goes_where_a_statement_may_and_keeps_the_condition() {
    let added = "a[i] = 0;
#ifdef _OPENACC
    /* GCC allocates device memory at each launch. While this block is
       held, the driver need not map and unmap a page every time. */
    static int launch_anchor[4];
#pragma acc enter data create(launch_anchor) if(gpu)
#endif
    // Doubles all.
";
    assert_eq!(texts("p.c", C), [C.replace("a[i] = 0;\n    // Doubles all.\n", added)]);
}

#[test]
fn every_place_builds_and_computes_the_same_in_every_language() {
    let chain =
        include_str!("../../../../benches/programs/chain/chain.f90").replace("100000", "999");
    for (name, text, places) in
        [("p.c", C, 1), ("p.cpp", C, 1), ("p.f", FIXED, 2), ("p.f90", &chain, 1)]
    {
        let (all, expected) = (texts(name, text), printed(name, text));
        assert_eq!(all.len(), places, "{name}");
        all.iter().for_each(|changed| assert_eq!(printed(name, changed), expected, "{changed}"));
    }
}

#[test]
fn the_main_program_comes_first_unless_a_kernel_elsewhere_was_named() {
    let mut revision = program("p.f", FIXED);
    let first = |revision: &_| offers_of("launches", revision)[0].candidates[0].name();
    assert_eq!(first(&revision), "hold-p.f-4");
    revision = program(
        "p.f",
        &FIXED.replace("      A = 1\n", "C$ACC KERNELS\n      A = 1\nC$ACC END KERNELS\n"),
    );
    revision.restrict_to([RegionId { file: 0, region: 1 }]);
    assert_eq!(first(&revision), "hold-p.f-15");
}

#[test]
fn a_procedure_whose_regions_never_ran_is_no_place() {
    let mut revision = program("p.f", FIXED);
    assert_eq!(offers_of("launches", &revision)[0].candidates.len(), 2);
    revision.idle.insert(RegionId { file: 0, region: 0 });
    let offer = offers_of("launches", &revision).remove(0);
    assert_eq!(Vec::from_iter(offer.candidates.iter().map(|it| it.name())), ["hold-p.f-4"]);
}

#[test]
fn a_runtime_that_pools_its_memory_gets_no_offer() {
    let mut revision = program("p.c", C);
    revision.dialect = Dialect::Nvhpc;
    assert_eq!(offers_of("launches", &revision), []);
}

#[test]
fn a_macro_named_block_is_left_unexpanded() {
    let text = format!("#define BLOCK 4\n{FIXED}");
    let revision = program("p.F", &text);
    let changed = text_after(&revision, &offers_of("launches", &revision)[0].candidates[..1]);
    assert_eq!(printed("p.F", &changed), printed("p.F", &text));
}
