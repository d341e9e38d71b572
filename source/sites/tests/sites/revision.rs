use acctune_loops::{Dialect, Plan, plan};
use acctune_sites::{Candidate, FileEdit, RegionId, Revision, RevisionError};
use acctune_source::Edit;

use crate::support::{offers_of, program};

const THREE_REGIONS: &str = "\
subroutine s(a, n)
  real :: a(n)
  !$acc parallel loop
  do i = 1, n
    a(i) = 1
  end do
  !$acc parallel loop
  do i = 1, n
    a(i) = a(i) + 2
  end do
  !$acc parallel loop
  do i = 1, n
    a(i) = 3*a(i)
  end do
end
";

fn region(region: usize) -> RegionId {
    RegionId { file: 0, region }
}

/// Joins the first two regions, and puts a comment before the procedure.
fn joining(revision: &Revision) -> Candidate {
    let lines = &revision.files[0].lines;
    let edits = [Edit::delete(lines.span_of(6).to(lines.span_of(8))), Edit::insert(0, "! new\n")];
    Candidate {
        edits: edits.map(|edit| FileEdit { file: 0, edit }).into(),
        merged: vec![vec![region(0), region(1)]],
        ..Candidate::default()
    }
}

#[test]
fn a_revision_knows_the_users_lines_and_regions() {
    let first = program("s.f90", THREE_REGIONS);
    let next = first.revise([&joining(&first)]).unwrap();
    let lines: Vec<_> = (1..=13).map(|line| next.users_line(0, line)).collect();
    assert_eq!(lines, [1, 1, 2, 3, 4, 5, 9, 10, 11, 12, 13, 14, 15]);
    assert_eq!(next.members(region(0)).collect::<Vec<_>>(), [region(0), region(1)]);
    assert_eq!(next.holder(region(2)), Some(region(1)));
}

#[test]
fn a_merged_region_may_change_only_if_all_its_members_were_named() {
    let mut first = program("s.f90", THREE_REGIONS);
    first.restrict_to([region(0), region(2)]);
    let next = first.revise([&joining(&first)]).unwrap();
    assert_eq!([next.may_change(region(0)), next.may_change(region(1))], [false, true]);
}

#[test]
fn edits_that_lose_a_region_without_saying_so_are_refused() {
    let first = program("s.f90", THREE_REGIONS);
    let silent = Candidate { merged: Vec::new(), ..joining(&first) };
    assert_eq!(first.revise([&silent]).unwrap_err(), RevisionError::Regions("s.f90".into()));
}

#[test]
fn candidates_that_overlap_are_refused() {
    let first = program("s.f90", THREE_REGIONS);
    let candidate = joining(&first);
    let error = first.revise([&candidate, &candidate]).unwrap_err();
    assert_eq!(error, RevisionError::Overlap("s.f90".into()));
}

fn names(plan: &Plan) -> Vec<&str> {
    let placements =
        plan.structures.iter().flat_map(|own| &own.parts).flat_map(|own| &own.placements);
    let structures = plan.structures.iter().map(|own| own.name.as_str());
    structures.chain(placements.map(|own| own.name.as_str())).collect()
}

/// Regions with a recurrence to split off, with two loops of one index, with a jump, and with a race.
const NUMBERED: &str = "\
subroutine s(a, b, n)
  real :: a(n, n), b(n, n)
  !$acc parallel loop
  do j = 1, n
    do i = 1, n
      a(i, j) = 2*b(i, j)
    end do
    do i = 2, n
      b(i, j) = b(i - 1, j) + a(i, j)
    end do
  end do
  !$acc parallel loop
  do j = 1, n
    do i = 1, n
      if (a(i, j) > 0) goto 1
      a(i, j) = 1
    end do
1   b(1, j) = 0
  end do
  !$acc parallel loop
  do j = 2, n
    a(1, j) = a(1, j - 1)
  end do
end
";

#[test]
fn names_and_reasons_keep_the_users_lines_when_a_region_moves() {
    let first = program("s.f90", NUMBERED);
    let edits = vec![FileEdit { file: 0, edit: Edit::insert(0, "! one\n! two\n") }];
    let next = first.revise([&Candidate { edits, ..Candidate::default() }]).unwrap();
    let words = |plan: &Plan| {
        let refusals: Vec<_> = plan.refusals.iter().map(ToString::to_string).collect();
        let race = plan.race.as_ref().map(ToString::to_string);
        format!("{} {:?} {:?} {refusals:?} {race:?}", plan.line, names(plan), plan.held_back)
    };
    let all = |revision: &Revision| {
        [0, 1, 2].map(|n| words(&revision.plan(region(n), Dialect::Gcc))).concat()
    };
    assert_eq!(all(&next), all(&first));
    assert!(
        ["free-5", "i@5", "j_tile_3", "line 15", "line 22"]
            .iter()
            .all(|own| all(&first).contains(own)),
        "{}",
        all(&first)
    );
}

#[test]
fn a_fused_region_keeps_every_schedule_under_the_users_lines() {
    let nest = |body: &str| {
        format!(
            "!$acc parallel loop\ndo j = 1, n\ndo i = 1, n\n{body}\nend do\nb(1, j) = 0\nend do\n"
        )
    };
    let nests = nest("a(i, j) = 1") + &nest("b(i, j) = a(i, j)");
    let first =
        program("s.f90", &format!("subroutine s(a, b, n)\nreal :: a(n, n), b(n, n)\n{nests}end\n"));
    let next = first.revise([&offers_of("fusion", &first)[0].candidates[0]]).unwrap();
    let (own, plain) = (next.plan(region(0), Dialect::Gcc), plan(&next.files[0], 0, Dialect::Gcc));
    assert_eq!(names(&own).len(), names(&plain).len());
    assert!(names(&own).iter().any(|name| name.contains("i@5:vector i@12:")), "{:?}", names(&own));
}
