//! One structure's bid for the next place in a batch.

use acctune_spaces::{BuildKey, Point};

use super::outlook::{Offers, Outlook};
use crate::batch::SpentPoints;

/// A point, and the time that is hoped of it.
#[derive(Clone)]
pub(super) struct Bid {
    pub point: Point,
    pub time: f64,
}

pub(super) struct Contender {
    pub structure: usize,
    pub parts: Vec<Outlook>,
    /// What the structure costs beyond its parts.
    pub overhead: f64,
}

impl Contender {
    /// The lowest time that is hoped, at this optimism, of a point with something fresh in it.
    pub fn prospect(&self, optimism: f32) -> f64 {
        let parts: Vec<_> = self.parts.iter().map(|part| part.prospect(optimism)).collect();
        let price = parts
            .iter()
            .map(|(fresh, known)| (fresh - known).max(0.0))
            .fold(f64::INFINITY, f64::min);
        parts.iter().map(|(fresh, known)| fresh.min(*known)).sum::<f64>() + price + self.overhead
    }

    /// The best bid with any build key.
    pub fn bid(&self, crowding: f64, spent: &SpentPoints) -> Option<Bid> {
        let offers: Vec<_> = self.parts.iter().map(|part| part.offers(crowding)).collect();
        self.assemble(&offers, spent)
    }

    /// The best bid with one of these build keys.
    pub fn bid_among(&self, keys: &[BuildKey], spent: &SpentPoints) -> Option<Bid> {
        let by_build: Vec<_> = self.parts.iter().map(Outlook::offers_by_build).collect();
        (keys.iter().filter(|key| key.structure == self.structure))
            .filter_map(|key| {
                let offers = key
                    .parts
                    .iter()
                    .zip(&by_build)
                    .map(|(build, offers)| offers.get(build).copied());
                self.assemble(&offers.collect::<Option<Vec<_>>>()?, spent)
            })
            .min_by(|a, b| a.time.total_cmp(&b.time))
    }

    /// Each part takes its better offer. If none of those is fresh, the part that loses least by
    /// it takes its fresh one, since otherwise nothing would be learnt.
    fn assemble(&self, offers: &[Offers], spent: &SpentPoints) -> Option<Bid> {
        let mut taken = Vec::with_capacity(offers.len());
        let mut learns = false;
        for Offers { fresh, known } in offers {
            let fresh = fresh.filter(|fresh| known.is_none_or(|known| fresh.time < known.time));
            learns |= fresh.is_some();
            taken.push(fresh.or(*known)?);
        }
        if !learns {
            let (part, fresh) = (offers.iter().enumerate())
                .filter_map(|(part, offers)| Some((part, offers.fresh?)))
                .min_by(|a, b| {
                    (a.1.time - taken[a.0].time).total_cmp(&(b.1.time - taken[b.0].time))
                })?;
            taken[part] = fresh;
        }
        let point = Point {
            structure: self.structure,
            parts: taken.iter().map(|offer| offer.choice).collect(),
        };
        let time = self.overhead + taken.iter().map(|offer| offer.time).sum::<f64>();
        (!spent.is_spent(&point)).then_some(Bid { point, time })
    }
}
