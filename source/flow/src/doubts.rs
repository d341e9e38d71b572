//! What the steps of a program do not show.

use std::sync::Arc;

use acctune_source::host::Team;
use acctune_source::{Symbol, TypeClass};
use foldhash::HashSet;

use crate::place::{Location, Place, ProcedureId, VariableId};

#[derive(Debug, Default)]
pub struct Doubts {
    /// The statements and lines that are not understood. They may do anything, and jump anywhere.
    pub unread: Vec<Location>,
    /// What anything may use, move or free at any time, each with the text where track of it is lost.
    pub lost: Vec<(Place, Location)>,
    /// Variables that stand for several of one name.
    pub confused: HashSet<VariableId>,
    /// The Fortran sections with gaps that a pointer or an associated name is set to.
    pub gapped: Vec<Location>,
    /// The Fortran dummies that each call may give their type's default values.
    pub reset: HashSet<VariableId>,
    /// The arrays and structures that a procedure reads to work out a declaration.
    pub in_bounds: Vec<(ProcedureId, Place)>,
    /// The functions that one calls for that.
    pub called_in_bounds: Vec<(ProcedureId, String)>,
    /// Every OpenMP directive, in each file's order.
    pub teams: Vec<(Location, Team)>,
    /// The procedures whose addresses are taken, which other threads may thus run.
    pub taken: Vec<ProcedureId>,
    pub loose: Arc<Loose>,
}

/// The whole numbers that may change where no statement names them: in code out of sight, or by a
/// write through a pointer or a reference.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Loose {
    variables: HashSet<VariableId>,
    /// All members of one name count as one.
    members: HashSet<String>,
}

impl Loose {
    pub(crate) fn insert(&mut self, place: &Place) {
        match place.last_member() {
            Some(member) => self.members.insert(member.into()),
            None => self.variables.insert(place.variable),
        };
    }

    pub fn is_empty(&self) -> bool {
        self.variables.is_empty() && self.members.is_empty()
    }

    pub fn contains(&self, place: &Place) -> bool {
        self.variables.contains(&place.variable)
            || place.last_member().is_some_and(|member| self.members.contains(member))
    }
}

/// Classes of the C++ library whose objects never lead to the program's arrays.
const SELF_CONTAINED: &str = "string ofstream ifstream fstream ostream istream ostringstream \
    istringstream stringstream duration time_point mt19937 mt19937_64 default_random_engine \
    random_device uniform_real_distribution uniform_int_distribution normal_distribution";

/// A variable whose type is out of sight, and may be a class that holds an address.
pub fn is_foreign(symbol: &Symbol) -> bool {
    let class = symbol.type_spelling.split('<').next().and_then(|it| it.rsplit("::").next());
    symbol.class == TypeClass::Unknown
        && symbol.rank == 0
        && !SELF_CONTAINED.split(' ').any(|own| Some(own) == class)
}
