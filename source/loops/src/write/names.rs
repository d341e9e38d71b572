//! Names for the variables that rewrites add.

use crate::analysis::syntax::unused_name;
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use acctune_source::{Region, SourceFile};

/// A variable that a rewrite adds.
#[derive(Clone, Debug)]
pub struct Temporary {
    pub name: String,
    pub spelling: String,
    pub length: Option<u32>,
}

impl Temporary {
    /// Named `name`, with a number added if the file has that word already.
    pub fn new(file: &SourceFile, name: &str, spelling: &str, length: Option<u32>) -> Self {
        let name = unused_name(name, |own| file.has_name(own));
        Self { name, spelling: spelling.to_owned(), length }
    }
}

/// A type, and the length of an array.
type Shape = (String, Option<u32>);

/// Fortran declares new variables in the procedure, where all the variants of a trial and the
/// patches of other regions meet. So a name is never given to two types, nor to two regions.
#[derive(Clone, Debug, Default)]
pub struct Names {
    /// Ends each name, in a Fortran procedure that has several regions.
    tag: String,
    fortran: bool,
    given: Arc<Mutex<BTreeMap<String, Shape>>>,
}

impl Names {
    pub fn new(file: &SourceFile, region: &Region, tag: u32) -> Self {
        let neighbours = file.regions.iter().filter(|other| other.function == region.function);
        let shared = file.language.is_fortran() && neighbours.count() > 1;
        Self {
            tag: if shared { format!("_{tag}") } else { String::new() },
            fortran: file.language.is_fortran(),
            ..Self::default()
        }
    }

    /// A variable named after `stem`, which is none of those that are `taken`. `fresh` makes a name
    /// that the file does not use.
    pub fn temporary(
        &self,
        fresh: &dyn Fn(&str) -> String,
        stem: &str,
        (spelling, length): (&str, Option<u32>),
        taken: &[Temporary],
    ) -> Temporary {
        let (declared, mut given) = (
            (spelling.to_owned(), length),
            self.given.lock().unwrap_or_else(PoisonError::into_inner),
        );
        let stems = [stem.to_owned()].into_iter().chain((2..).map(|n| format!("{stem}{n}")));
        let is_free = |name: &String| {
            let is_other = |other| self.fortran && other != &declared;
            !given.get(name).is_some_and(is_other) && taken.iter().all(|own| own.name != *name)
        };
        let mut names = stems.map(|stem| fresh(&(stem + &self.tag)));
        let name = names.find(is_free).unwrap_or_default();
        given.insert(name.clone(), declared);
        Temporary { name, spelling: spelling.to_owned(), length }
    }
}
