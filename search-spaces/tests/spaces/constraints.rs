use acctune_loops::Gangs;
use acctune_spaces::Spec;
use proptest::prelude::*;

use crate::nests::*;

fn kept(constraint: &str) -> Vec<Gangs> {
    let text = format!(
        "num_gangs = ['trip/2', 'auto', 8, 100]\nvector_length = 64\nconstraints = [\"{constraint}\"]"
    );
    let structures = [structure("as-written", vec![vec![placement("i:gang,vector", 1.0)]])];
    let space = try_space(&structures, &text);
    space.iter().flat_map(schedules).map(|part| part.sizes.gangs).collect()
}

#[test]
fn operators_bind_as_in_arithmetic() {
    assert_eq!(kept("num_gangs == 2 + 3 * 2"), [Gangs::Fixed(8)]);
    assert_eq!(kept("num_gangs == (2 + 3) * 20 % 101"), [Gangs::Fixed(100)]);
    assert_eq!(kept("num_gangs == 20 - 8 - 4"), [Gangs::Fixed(8)]);
    assert_eq!(kept("num_gangs == 8 or num_gangs == 100 and sm < 0"), [Gangs::Fixed(8)]);
    assert_eq!(kept("not num_gangs < 100 && vector_length / 2 == 32"), [Gangs::Fixed(100)]);
}

#[test]
fn a_count_that_follows_a_known_trip_is_a_number() {
    assert_eq!(kept("num_gangs == 4096 / 64 / 2"), [Gangs::PerTrip(2)]);
}

#[test]
fn an_open_count_meets_no_bound_unless_it_is_named() {
    assert_eq!(kept("num_gangs < 10"), [Gangs::Fixed(8)]);
    assert_eq!(kept("num_gangs < 10 or num_gangs == 'auto'"), [Gangs::Auto, Gangs::Fixed(8)]);
    assert_eq!(kept("num_gangs != 'auto' and num_gangs != 'trip/2'").len(), 2);
}

#[test]
fn an_unused_level_counts_as_one_and_names_can_be_matched() {
    assert_eq!(kept("num_workers == 1 and part == 1 and parts == 1 and collapse == 1").len(), 4);
    assert_eq!(kept("(placement ~ '*worker*') == (num_workers > 1)").len(), 4);
    assert_eq!(kept("structure != 'as-written'"), []);
}

#[test]
fn division_by_zero_and_overflow_meet_no_constraint() {
    assert_eq!(kept("100 / (num_gangs - 8) == 1"), [Gangs::Fixed(100)]);
    assert_eq!(kept("num_gangs * 999999999999999999 > 0"), [Gangs::Fixed(8)]);
}

#[test]
fn the_size_of_a_huge_constrained_space_is_estimated() {
    let text = "num_gangs = { from = 1, to = 1_000_000_000 }\nvector_length = 32\nconstraints = 'num_gangs % 4 == 0'";
    let space = space(vec![placement("i:gang,vector", 1.0)], text);
    assert!(!space.size_is_exact());
    assert!((245_000_000..255_000_000).contains(&space.size()), "{}", space.size());
}

#[test]
fn deep_nesting_is_refused_before_it_exhausts_the_stack() {
    let text = format!("version = 1\nconstraints = '{}1'", "(".repeat(100_000));
    assert!(Spec::parse(&text, "s").unwrap_err().to_string().contains("too long"));
}

proptest! {
    #[test]
    fn any_text_is_a_constraint_or_a_located_mistake(
        tokens in prop::collection::vec("num_gangs|placement|sm|not|or|é|[0-9]{1,20}|'a?'?|[-+*/%()<>=!~ ]|==", 0..12)
    ) {
        let text = format!("version = 1\nconstraints = \"{}\"", tokens.concat());
        if let Err(error) = Spec::parse(&text, "s") {
            prop_assert!(error.to_string().starts_with("s:2:"), "{error}");
        }
    }
}
