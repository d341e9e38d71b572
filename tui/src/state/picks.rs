//! The changes of the patch, and which of them the user wants.

use acctune_results::apply::Choice;
use acctune_results::{Site, Worth};

use super::{App, Overlay};

#[derive(Debug, Default)]
pub(crate) struct Picks {
    /// The selected row.
    pub row: usize,
    /// One for each change, once the user has departed from the patch.
    own: Option<Vec<bool>>,
}

/// A row for each change, and then one for each site that has none.
pub(crate) struct PatchRows<'a> {
    pub changes: Vec<Worth>,
    pub picked: Vec<bool>,
    pub others: Vec<&'a Site>,
}

impl PatchRows<'_> {
    pub fn count(&self) -> usize {
        self.changes.len() + self.others.len()
    }

    pub fn chosen(&self) -> impl Iterator<Item = &Worth> {
        self.changes
            .iter()
            .zip(&self.picked)
            .filter(|(_, picked)| **picked)
            .map(|(change, _)| change)
    }

    /// The user has picked just what was confirmed.
    pub fn is_the_patch(&self) -> bool {
        self.changes.iter().zip(&self.picked).all(|(change, picked)| change.kept == *picked)
    }
}

impl App {
    pub(crate) fn patch_rows(&self) -> PatchRows<'_> {
        let changes = self.report().changes();
        let own = self.picks.own.clone().filter(|own| own.len() == changes.len());
        let picked = own.unwrap_or_else(|| changes.iter().map(|change| change.kept).collect());
        let sites = self.report().sites.iter().enumerate();
        let others =
            sites.filter(|(index, _)| changes.iter().all(|change| change.site != Some(*index)));
        let mut others: Vec<_> = others.map(|(_, site)| site).collect();
        others.sort_by_key(|site| (site.best.is_none(), site.candidates.is_empty()));
        PatchRows { changes, picked, others }
    }

    pub(crate) fn has_patch_rows(&self) -> bool {
        let confirmed = self.report().confirmation.as_ref();
        !self.report().sites.is_empty() || confirmed.is_some_and(|it| !it.changes.is_empty())
    }

    pub(super) fn step_change(&mut self, count: isize) {
        let last = self.patch_rows().count().saturating_sub(1);
        (self.picks.row, self.scroll) = (self.picks.row.saturating_add_signed(count).min(last), 0);
    }

    /// A second click on a change picks or drops it.
    pub(super) fn click_change(&mut self, row: usize) {
        if self.picks.row == row {
            self.toggle_change();
        }
        self.step_change(row as isize - self.picks.row as isize);
    }

    pub(super) fn toggle_change(&mut self) {
        let (PatchRows { changes, mut picked, .. }, row) = (self.patch_rows(), self.picks.row);
        if let Some(&was) = picked.get(row) {
            self.report().pick(&changes, &mut picked, row, !was);
            self.picks.own = Some(picked);
        }
    }

    pub(super) fn pick_the_patch(&mut self) {
        self.picks.own = None;
    }

    pub(super) fn ask_to_apply_picks(&mut self) {
        if self.is_running() {
            self.applied(Err("The run is still going. Wait for it, or stop it with S.".into()));
        } else if self.patch_rows().chosen().next().is_none() {
            self.applied(Err("No change is picked. Space picks the selected one.".into()));
        } else {
            self.overlay = Some(Overlay::ApplyPicks);
        }
    }

    /// Sites come first and in their order, since what follows builds on them.
    pub(super) fn picked_choices(&self) -> Vec<Choice> {
        let mut chosen: Vec<_> = self.patch_rows().chosen().cloned().collect();
        chosen.sort_by_key(|change| (change.site.is_none(), change.site, change.kernel));
        let choice = |change: Worth| match change.site {
            Some(site) => Choice::of_site(&self.report().sites[site], change.id),
            None => Choice { kernel: change.kernel.unwrap_or_default(), variant: change.id },
        };
        chosen.into_iter().map(choice).collect()
    }
}
