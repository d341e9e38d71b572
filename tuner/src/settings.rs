//! The options of a tuning run that go beyond its search. More may be added, so a program starts
//! from [`TuneSettings::default`].

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TuneSettings {
    /// The names of transformations of sites that are not to be tried.
    pub without: Vec<String>,
    /// Keep every change that gains, however little.
    pub keep_all: bool,
}
