use acctune_sites::{Candidate, FileEdit, RegionId, Revision, RevisionError};
use acctune_source::Edit;

use crate::support::program;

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
