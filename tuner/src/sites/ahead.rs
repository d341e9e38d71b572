//! Guesses which programs later transformations will try, so that they can be built meanwhile.

use acctune_sites::{Offer, Transformation};

use crate::sources::Sources;

/// What the next transformations would try first, if the first candidates of `offers` won and so did
/// each of theirs. `is_tried` says whether an offer for those sources would be measured.
pub fn likely_programs<'a>(
    (sources, offers): (&Sources, &[Offer]),
    later: &'a [&dyn Transformation],
    is_tried: impl Fn(&Offer, &Sources) -> bool + 'a,
) -> impl Iterator<Item = Sources> + 'a {
    let with_first = |sources: &Sources, offers: &[Offer]| {
        let first: Vec<_> = offers.iter().filter_map(|offer| offer.candidates.first()).collect();
        (!first.is_empty()).then(|| sources.revise(first).ok())?
    };
    let mut latest = with_first(sources, offers);
    later.iter().filter_map(move |transformation| {
        let sources = latest.as_ref()?;
        let mut offers = transformation.offers(sources);
        offers.retain(|offer| is_tried(offer, sources));
        latest = Some(with_first(sources, &offers)?);
        latest.clone()
    })
}

#[test]
fn each_guess_holds_those_before_it_and_only_what_would_be_tried() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../benches/programs/chain");
    let sources = Sources::load(&root, None, &["chain.f90".into()], &[], None).unwrap();
    let named = |name| *acctune_sites::TRANSFORMATIONS.iter().find(|it| it.name() == name).unwrap();
    let (fusion, later) = (named("fusion").offers(&sources), [named("merge"), named("launches")]);
    let guesses = |tries: bool| -> Vec<_> {
        likely_programs((&sources, &fusion), &later, |_, _| tries).collect()
    };
    let [guess] = &guesses(true)[..] else { panic!("nothing here can be merged") };
    assert!(guess.ids().count() < sources.ids().count());
    assert!(String::from_utf8_lossy(&guess.files[0].bytes).contains("launch_anchor"));
    assert!(guesses(false).is_empty());
}
