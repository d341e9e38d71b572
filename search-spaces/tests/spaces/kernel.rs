use std::collections::{BTreeSet, HashSet};

use acctune_loops::{Dialect, Gangs, PartSchedule, Placement, Sizes, ThreadWork};
use acctune_results::Value;
use acctune_spaces::{DeviceLimits, EmptySpace, KernelSpace, Point, Random, Space};
use rand::SeedableRng;

use crate::nests::*;

#[test]
fn a_file_can_name_exactly_96_schedules() {
    let space = space(
        rows(),
        r#"placement = ["i:gang,vector", "i:gang j:vector", "i:gang,worker j:vector"]
           num_gangs = [132, 264, 528, 1056, 2048, 4096]
           num_workers = [2, 4]
           vector_length = { from = 32, to = 256, times = 2 }"#,
    );
    assert_eq!(space.size(), 96);
    assert_eq!(schedules(&space).into_iter().collect::<HashSet<_>>().len(), 96);
    assert_eq!(points(&space).iter().map(Point::build_key).collect::<HashSet<_>>().len(), 12);
}

#[test]
fn the_presets_grow_and_the_default_is_broad() {
    let sizes =
        acctune_spaces::PRESETS.map(|name| space(rows(), &format!("preset = '{name}'")).size());
    assert!(sizes[0] < sizes[1] && 3000 < sizes[1] && sizes[1] < sizes[2], "{sizes:?}");
}

#[test]
fn sizes_that_gcc_would_change_are_dropped() {
    let text =
        "num_gangs = 1\nnum_workers = [8, 15, 16, 32, 33]\nvector_length = [32, 48, 64, 128]";
    let sizes = |dialect| {
        let structures = [structure("a", vec![vec![placement("i:gang,worker j:vector", 1.0)]])];
        let space =
            KernelSpace::new(&structures, &spec(text), &DeviceLimits::default(), dialect).unwrap();
        let sizes = schedules(&space)
            .into_iter()
            .map(|part| (part.sizes.vector.unwrap(), part.sizes.workers.unwrap()));
        (sizes.collect::<Vec<_>>(), space.factor(0, 0).builds())
    };
    let mut expected = vec![(32, 8), (32, 15), (32, 16), (32, 32), (64, 8), (64, 15), (128, 8)];
    assert_eq!(sizes(Dialect::Gcc), (expected.clone(), 3));
    expected.insert(6, (64, 16));
    assert_eq!(sizes(Dialect::Nvhpc), (expected, 8));
}

#[test]
fn only_the_levels_in_use_get_sizes() {
    let space = space(vec![placement("i:vector", 1.0)], "vector_length = [64]");
    let sizes = Sizes { gangs: Gangs::Auto, workers: None, vector: Some(64) };
    assert_eq!(schedules(&space), [PartSchedule { placement: 0, sizes }]);
}

#[test]
fn a_forced_length_and_an_inexpressible_trip_are_obeyed() {
    let mut only = placement("i:gang j:vector", 1.0);
    (only.forced_vector_length, only.trip_expressible) = (Some(32), false);
    let space =
        space(vec![only], "vector_length = [64, 128]\nnum_gangs = ['trip', 'auto', '2*sm', 264]");
    let sizes: Vec<_> =
        schedules(&space).iter().map(|part| (part.sizes.gangs, part.sizes.vector)).collect();
    assert_eq!(sizes, [(Gangs::Auto, Some(32)), (Gangs::Fixed(264), Some(32))]);
}

#[test]
fn a_forced_length_that_is_not_listed_gives_way_to_placements_that_are_free() {
    let mut placements = rows();
    placements[2].forced_vector_length = Some(32);
    let used = |text| space(placements.clone(), text).placements(0, 0);
    assert_eq!(used("vector_length = [32, 64]"), [0, 1, 2, 3, 4]);
    assert_eq!(used("vector_length = 64"), [0, 1, 3, 4]);
}

#[test]
fn every_point_comes_back_from_its_schedule_its_names_and_its_coordinates() {
    let space = space(rows(), "");
    let (factor, points) = (space.factor(0, 0), points(&space));
    let mut ids = BTreeSet::new();
    for point in &points {
        let schedule = space.schedule(point);
        assert_eq!(space.point(&schedule).as_ref(), Some(point));
        assert_eq!(space.schedule_named(&space.parameters(&schedule)).as_ref(), Some(&schedule));
        assert_eq!(factor.at(&factor.coordinates(point.parts[0])), Some(point.parts[0]));
        ids.insert(space.variant_id(&schedule));
    }
    assert_eq!((ids.len() as u64, points.len() as u64), (space.size(), space.size()));
    assert!(
        ids.iter()
            .all(|id| id.len() < 28 && id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-'))
    );
}

#[test]
fn a_schedule_outside_the_space_has_no_point() {
    let space = space(rows(), "num_gangs = [8]\nvector_length = [64]\nnum_workers = [2]");
    let inside = Sizes { gangs: Gangs::Fixed(8), workers: None, vector: Some(64) };
    let point = |placement, sizes| space.point(&whole(PartSchedule { placement, sizes }));
    assert!(point(0, inside).is_some());
    assert_eq!(point(0, Sizes { gangs: Gangs::Fixed(9), ..inside }), None);
    assert_eq!(point(0, Sizes { vector: Some(32), ..inside }), None);
    assert_eq!(point(0, Sizes { workers: Some(2), ..inside }), None);
    assert_eq!(point(9, inside), None);
}

#[test]
fn an_id_depends_on_names_and_never_changes() {
    let sizes = Sizes { gangs: Gangs::Fixed(264), workers: Some(4), vector: Some(128) };
    let all = space(rows(), "");
    let one = space(vec![rows().remove(3)], "preset = 'quick'");
    let id = all.variant_id(&whole(PartSchedule { placement: 3, sizes }));
    assert_eq!(one.variant_id(&whole(PartSchedule { placement: 0, sizes })), id);
    assert_eq!(id, "g264w4v128-fsfqgntx");
}

#[test]
fn later_parts_are_numbered_and_multiply_the_size() {
    let split = structure(
        "split-9",
        vec![vec![placement("i:gang", 0.0)], vec![placement("k:gang,vector", 1.0)]],
    );
    let space = try_space(&[split], "num_gangs = ['trip/2']\nvector_length = [32, 64]").unwrap();
    assert_eq!(space.size(), 2);
    let point = space.sample(None, &mut Random::seed_from_u64(1)).unwrap();
    let parameters = space.parameters(&space.schedule(&point));
    let names: Vec<_> = parameters.keys().map(String::as_str).collect();
    assert_eq!(
        names,
        ["num_gangs", "num_gangs_2", "placement", "placement_2", "structure", "vector_length_2"]
    );
    assert_eq!(parameters["num_gangs_2"], Value::Word("trip/2".into()));
}

#[test]
fn a_space_of_a_million_million_points_is_sampled() {
    let space = space(
        rows(),
        "num_gangs = ['auto', 7, { from = 1, to = 2_000_000_000 }]\npreset = 'thorough'",
    );
    assert!(space.size() > 500_000_000_000 && space.size_is_exact());
    let mut random = Random::seed_from_u64(0);
    for _ in 0..200 {
        let point = space.sample(None, &mut random).unwrap();
        assert_eq!(space.point(&space.schedule(&point)), Some(point));
    }
}

#[test]
fn patterns_select_and_exclude_and_a_name_selects_only_itself() {
    let names = ["k*i:gang,vector", "k*j*i:gang,vector", "k:gang i:vector"];
    let chosen = |patterns: &str| {
        let space = space(
            names.map(|name| placement(name, 1.0)).into(),
            &format!("placement = {patterns}"),
        );
        schedules(&space).iter().map(|part| part.placement).collect::<BTreeSet<_>>()
    };
    assert_eq!(chosen("'k*i:gang,vector'"), [0].into());
    assert_eq!(chosen("['*:gang,vector']"), [0, 1].into());
    assert_eq!(chosen("['!*j*']"), [0, 2].into());
    assert_eq!(chosen("['k?gang*', 'k*j*i:gang,vector']"), [1, 2].into());
}

#[test]
fn an_empty_space_names_its_cause() {
    let structures = [structure("as-written", vec![rows()])];
    let cause = |text| try_space(&structures, text).err().unwrap();
    assert_eq!(cause("structure = 'split*'"), EmptySpace::Structures("\"as-written\"".into()));
    assert!(cause("placement = 'k:*'").to_string().contains("\"i:gang j:vector\""));
    assert_eq!(cause("vector_length = 100"), EmptySpace::Sizes);
    assert_eq!(cause("constraints = 'vector_length < 32'"), EmptySpace::Constraints);
    assert_eq!(try_space(&[], "").err(), Some(EmptySpace::NoStructures));
}

#[test]
fn a_structure_without_points_is_left_out_and_the_others_keep_their_index() {
    let structures =
        [structure("a", vec![vec![placement("k:gang", 0.0)]]), structure("b", vec![rows()])];
    let space = try_space(&structures, "placement = 'i:*'").unwrap();
    assert_eq!(space.structures(), 1);
    assert_eq!(space.schedule(&points(&space)[0]).structure, 1);
}

#[test]
fn gcc_gives_wide_vectors_one_worker_where_they_reduce_several_types() {
    let sizes = |mixes_reductions| {
        let own = Placement { mixes_reductions, ..placement("i:gang,worker j:vector", 1.0) };
        let space =
            space(vec![own], "num_gangs = [8]\nnum_workers = [4]\nvector_length = [32, 64]");
        schedules(&space).iter().map(|own| own.sizes.vector.unwrap()).collect::<BTreeSet<_>>()
    };
    assert_eq!((sizes(false), sizes(true)), ([32, 64].into(), [32].into()));
}

/// The largest gang for one placement.
fn largest_gang(work: ThreadWork, text: &str) -> u32 {
    let own = Placement { work, ..placement("i:gang,worker,vector", 1.0) };
    let threads = |own: &PartSchedule| own.sizes.workers.unwrap() * own.sizes.vector.unwrap();
    schedules(&space(vec![own], text)).iter().map(threads).max().unwrap()
}

#[test]
fn a_presets_gangs_shrink_as_its_threads_need_more_registers() {
    let light = ThreadWork { arrays: 3, accesses: 6, ..ThreadWork::default() };
    let works = [
        light,
        ThreadWork { loops: true, ..light },
        ThreadWork { arrays: 4, ..light },
        ThreadWork { accesses: 7, ..light },
        ThreadWork { calls: true, ..light },
        ThreadWork { arrays: 13, accesses: 13, ..light },
    ];
    assert_eq!(works.map(|work| largest_gang(work, "")), [1024, 768, 512, 512, 512, 256]);
    assert_eq!(largest_gang(works[2], "preset = 'quick'\nnum_gangs = 8"), 512);
}

#[test]
fn sizes_that_a_user_lists_are_taken_whatever_their_registers() {
    let heavy = ThreadWork { arrays: 20, accesses: 40, loops: true, calls: true };
    for text in ["preset = 'thorough'", "num_workers = 32", "vector_length = 512"] {
        assert_eq!(largest_gang(heavy, text), 1024, "{text}");
    }
}
