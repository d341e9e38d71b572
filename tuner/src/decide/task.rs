//! What screening and racing ask for, and what they report.

use acctune_results::Evidence;
use serde::{Deserialize, Serialize};

use crate::case::Case;
use crate::measurement::Measurement;

/// Run a case this often, and with `check` judge its last output.
pub struct Order {
    pub case: Case,
    pub samples: u32,
    pub check: bool,
}

/// All that is known of a case so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measured {
    pub case: Case,
    pub measurement: Measurement,
}

impl Measured {
    pub fn evidence(&self) -> Evidence {
        if self.case.knobs.is_empty() { Evidence::Replayed } else { Evidence::Screened }
    }
}
