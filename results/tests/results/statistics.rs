use acctune_results::*;

#[test]
fn the_median_of_an_even_number_lies_between_the_middle_two() {
    assert_eq!(
        [median(&[]), median(&[9, 1, 5]), median(&[8, 2, 4, 100])],
        [None, Some(5), Some(6)]
    );
    assert_eq!(median(&[u64::MAX, u64::MAX]), Some(u64::MAX));
}

#[test]
fn percentiles_weigh_each_value_by_its_count() {
    let times = [(10, 90), (20, 9), (500, 1)];
    let found = [0.0, 0.5, 0.9, 0.91, 0.99, 1.0].map(|share| percentile(&times, share).unwrap());
    assert_eq!(found, [10, 10, 10, 20, 20, 500]);
    assert_eq!(percentile(&[], 0.5), None);
    assert_eq!(histogram(&[3, 1, 3]), [(1, 1), (3, 2)]);
}

#[test]
fn a_gain_under_three_percent_is_a_tie() {
    assert!(is_tie(975, 1000) && is_tie(1000, 975));
    assert!(beats(965, 1000) && !beats(1000, 965) && !is_tie(1000, 965));
}

#[test]
fn the_interval_of_a_median_has_the_tabulated_ranks() {
    let samples: Vec<u64> = (1..=100).collect();
    let expected = Estimate { value: 50.5, low: 40.0, high: 61.0 };
    assert_eq!(Estimate::median_of(&histogram(&samples)), Some(expected));
}

#[test]
fn the_interval_of_a_ratio_takes_the_worst_of_both() {
    let expected = Estimate { value: 2.0, low: 1.0, high: 5.0 };
    assert_eq!(ratio_interval(&[5, 10, 15], &[15, 20, 25]), Some(expected));
    assert_eq!([ratio_interval(&[], &[1]), ratio_interval(&[0], &[1])], [None, None]);
}
