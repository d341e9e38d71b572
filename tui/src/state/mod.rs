//! What the dashboard knows and what the user has chosen.

mod actions;
mod focus;
mod keys;
mod moment;
mod picks;
mod surface;

use acctune_results::apply::Choice;
use acctune_results::{Event, Ledger, Report, Status, Verdict};

use crate::analysis::{Filter, Measure, VariantFacts};
pub(crate) use focus::Focus;
pub(crate) use picks::PatchRows;
pub(crate) use surface::{Surface, Target};

/// Where the events come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// None are expected. One that comes all the same makes this `Following`.
    Saved,
    /// A journal that another process may still be writing.
    Following,
    /// A run that the dashboard can pause and stop.
    Live,
}

/// What the user can ask of a live run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Pause,
    Resume,
    /// Stop searching, and keep what was measured.
    Stop,
}

/// What an input asks for that the state cannot do itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    Quit,
    Interrupt,
    Repaint,
    Control(Control),
    /// The user has confirmed it. Answer with [`App::applied`].
    Apply {
        kernel: usize,
        variant: String,
    },
    /// The same for several changes, which are written together.
    ApplyAll(Vec<Choice>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    Overview,
    Variants,
    Detail,
    Source,
    Space,
    Toolchain,
    Run,
    Timeline,
    Patch,
}

impl View {
    pub const ALL: [Self; 8] = [
        Self::Overview,
        Self::Variants,
        Self::Detail,
        Self::Source,
        Self::Space,
        Self::Toolchain,
        Self::Run,
        Self::Timeline,
    ];
}

/// What has the keyboard instead of the view.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Overlay {
    Help,
    Filter,
    /// It names its variant, so that a new best cannot take its place while the user reads.
    Apply {
        kernel: usize,
        position: usize,
    },
    ApplyPicks,
    Stop {
        then_quit: bool,
    },
    Message {
        title: &'static str,
        text: String,
        good: bool,
    },
}

/// What the user last asked of a live run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pace {
    Going,
    Paused,
    Stopping,
}

/// The whole dashboard: feed it events and input, and draw it.
#[derive(Debug)]
pub struct App {
    pub(crate) ledger: Ledger,
    /// One for each kernel.
    facts: Vec<VariantFacts>,
    pub(crate) link: Link,
    pub(crate) colour: bool,
    pub(crate) pace: Pace,
    pub(crate) view: View,
    pub(crate) overlay: Option<Overlay>,
    /// `None` follows the hottest kernel that is being tuned.
    kernel: Option<usize>,
    /// A position in that kernel's variants. `None` follows the best.
    variant: Option<usize>,
    /// The plot's axes, across and up.
    axes: [Measure; 2],
    /// The heat map's parameters, across and down. `None` follows the two that matter most.
    heat: Option<[usize; 2]>,
    pub(crate) sort: Measure,
    pub(crate) reversed: bool,
    pub(crate) filter: Filter,
    /// The table's rows, unless something has changed since they were last sorted.
    rows: Option<Vec<usize>>,
    /// How far the view's text is scrolled, in lines.
    pub(crate) scroll: usize,
    pub(crate) moment: moment::Moment,
    pub(crate) picks: picks::Picks,
    pub(crate) surface: Surface,
}

impl App {
    pub fn new(ledger: Ledger, link: Link, colour: bool) -> Self {
        Self {
            facts: ledger.report().kernels.iter().map(VariantFacts::of).collect(),
            ledger,
            link,
            colour,
            pace: Pace::Going,
            view: View::Overview,
            overlay: None,
            kernel: None,
            variant: None,
            axes: [Measure::Time, Measure::Registers],
            heat: None,
            sort: Measure::Time,
            reversed: false,
            filter: Filter::default(),
            rows: None,
            scroll: 0,
            moment: moment::Moment::default(),
            picks: picks::Picks::default(),
            surface: Surface::default(),
        }
    }

    pub fn report(&self) -> &Report {
        self.ledger.report()
    }

    /// Stops showing a followed run as going, and says whether it did.
    pub(crate) fn let_go_if(&mut self, is_abandoned: impl FnOnce() -> bool) -> bool {
        let lets_go = self.link == Link::Following && is_abandoned();
        if lets_go {
            self.link = Link::Saved;
        }
        lets_go
    }

    /// Takes in one event of the journal.
    pub fn absorb(&mut self, event: Event) {
        if self.link == Link::Saved {
            self.link = Link::Following;
        }
        if !matches!(event, Event::Progress(_)) {
            self.rows = None;
        }
        let measured = match &event {
            Event::Measured { kernel, variant } => Some((*kernel, variant.id.clone())),
            Event::Started { .. } => {
                // Positions in the last run mean nothing in this one.
                self.facts.clear();
                self.picks = picks::Picks::default();
                (self.kernel, self.variant, self.heat) = (None, None, None);
                self.overlay.take_if(|overlay| {
                    matches!(overlay, Overlay::Apply { .. } | Overlay::ApplyPicks)
                });
                None
            }
            Event::Finished { .. } => {
                self.overlay.take_if(|overlay| matches!(overlay, Overlay::Stop { .. }));
                None
            }
            _ => None,
        };
        self.ledger.apply(event);
        let kernels = &self.ledger.report().kernels;
        let known = self.facts.len();
        self.facts.extend(kernels[known..].iter().map(VariantFacts::of));
        if let Some((kernel, id)) = measured
            && let Some(position) = self.ledger.position(kernel, &id)
        {
            self.facts[kernel].set(position, &kernels[kernel].variants[position]);
        }
    }

    /// Shows how a [`Request::Apply`] went.
    pub fn applied(&mut self, result: Result<String, String>) {
        self.overlay = Some(match result {
            Ok(text) => Overlay::Message { title: "Applied", text, good: true },
            Err(text) => Overlay::Message { title: "Not applied", text, good: false },
        });
    }

    /// Whether there is a run to pause or stop.
    pub(crate) fn is_running(&self) -> bool {
        self.link == Link::Live && self.report().status == Status::Unfinished
    }

    /// Whether more variants may come.
    pub(crate) fn is_growing(&self) -> bool {
        self.link != Link::Saved && self.report().status == Status::Unfinished
    }

    /// The views that have a tab, with their keys. The patch and the timeline have one only where
    /// there is one.
    pub(crate) fn views(&self) -> Vec<(View, char)> {
        let numbered = View::ALL.into_iter().zip('1'..);
        let numbered =
            numbered.filter(|(view, _)| *view != View::Timeline || self.breakdown().is_some());
        self.has_patch_rows().then_some((View::Patch, '0')).into_iter().chain(numbered).collect()
    }

    pub(crate) fn on_host(&self) -> bool {
        self.report().is_host()
    }

    pub(crate) fn kernel_index(&self) -> usize {
        self.kernel.unwrap_or_else(|| {
            let mut kernels = self.report().kernels.iter();
            let tuned =
                kernels.position(|k| k.variants.len() > 1 || k.verdict == Verdict::Searching);
            tuned.unwrap_or(0)
        })
    }

    /// Sorts the table again if it is out of date.
    pub(crate) fn refresh(&mut self) {
        if self.rows.is_none() {
            self.rows = Some(self.focus().map(|focus| focus.sorted_rows()).unwrap_or_default());
        }
    }
}
