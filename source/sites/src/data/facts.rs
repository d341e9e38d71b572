//! The whole-program facts of a revision, and the questions that data transformations ask of them.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use acctune_flow::{
    Aliases, Argument, Binding, Effects, HostStep, Location, Object, Place, ProcedureId, Program,
    Reader, StepKind, Summaries, Target,
};
use acctune_source::{DirectiveKind, SourceFile, Span, Symbol, TypeClass};

use super::threads::Threads;
use super::{closed, implicit};
use crate::offer::SiteRefusal;
use crate::revision::Revision;

/// Each procedure looks up this many of the regions' global variables, in case it has to name them.
const MOST_WANTED: usize = 256;

pub type Objects = BTreeSet<Object>;

/// What stands in the way of a change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    pub at: Location,
    /// A phrase without line numbers.
    pub why: String,
}

impl Obstacle {
    pub fn new(at: Location, why: impl Into<String>) -> Self {
        Self { at, why: why.into() }
    }

    /// `site` is the file in which a line needs no file name.
    pub fn refusal(&self, revision: &Revision, site: usize, what: String) -> SiteRefusal {
        let (file, line) = (self.at.file, revision.line(self.at.file, self.at.span.start));
        let place = match file == site {
            true => format!("line {line}"),
            false => format!("{}:{line}", revision.files[file].path.display()),
        };
        SiteRefusal { what, why: format!("{} ({place})", self.why), proven: false, file, line }
    }
}

pub struct Facts<'p> {
    pub revision: &'p Revision,
    pub program: &'p Program,
    pub summaries: &'p Summaries<'p>,
    pub aliases: Aliases<'p>,
    /// What `enter data`, `declare` or the runtime library may have put on the device.
    pub entered: Objects,
    /// The same, with all that any `data` construct names.
    pub managed: Objects,
    /// The procedures that may run where no statement calls them.
    pub implicit: Vec<ProcedureId>,
    pub threads: Threads,
    /// The procedures that take no directive.
    pub closed: BTreeSet<ProcedureId>,
    /// A directive that no step stands for, as in a lambda, and whether it is a compute region.
    pub stray: Option<(Location, bool)>,
    objects: RefCell<HashMap<Place, Rc<Objects>>>,
    enclosing: RefCell<HashMap<Place, Rc<Objects>>>,
    effects: RefCell<HashMap<(*const HostStep, usize), Rc<Effects>>>,
}

/// A source that the build leaves out may define the same procedures again.
fn is_left_out(revision: &Revision, file: usize) -> bool {
    let extension = revision.files[file].path.extension().unwrap_or_default().to_string_lossy();
    revision.uncompiled.contains(&file) && !extension.starts_with(['h', 'H'])
}

fn stray(revision: &Revision, program: &Program) -> Option<(Location, bool)> {
    use DirectiveKind::{Data, EnterData, ExitData, HostData, Update};
    let mut shown = HashSet::new();
    for procedure in &program.procedures {
        procedure.walk(&mut |step| {
            let directive = step.operation().and_then(|it| it.directive.as_ref());
            shown.extend(directive.map(|it| procedure.at(it.span)));
        });
    }
    let files = revision.files.iter().enumerate().filter(|it| !is_left_out(revision, it.0));
    let all = files.flat_map(|(file, source)| source.directives.iter().map(move |it| (file, it)));
    all.map(|(file, it)| (Location { file, span: it.span }, it))
        .filter(|(at, it)| !it.is_end && !shown.contains(at))
        .filter_map(|(at, it)| match it.kind {
            Data | EnterData | ExitData | HostData | Update => Some((at, false)),
            kind => kind.construct().map(|_| (at, true)),
        })
        .min_by_key(|&(_, is_region)| is_region)
}

/// Works out the facts, and hands them to `ask`.
pub fn with_facts<T>(revision: &Revision, ask: impl FnOnce(&Facts) -> T) -> T {
    let symbols = revision.ids().flat_map(|id| &revision.get(id).1.symbols);
    let global = symbols.filter(|(name, symbol)| symbol.global && !name.contains(['%', '.']));
    let wanted: BTreeSet<_> = global.map(|(name, symbol)| (symbol.rank == 0, name)).collect();
    let wanted: Vec<String> = wanted.into_iter().take(MOST_WANTED).map(|it| it.1.clone()).collect();
    let mut reader = Reader::default();
    for (at, file) in revision.files.iter().enumerate() {
        match is_left_out(revision, at) {
            true => reader.add(&file.reparse(Vec::new()), &[]),
            false => reader.add(file, &wanted),
        }
    }
    let program = reader.finish();
    let summaries = Summaries::new(&program);
    let mut facts = Facts {
        revision,
        program: &program,
        summaries: &summaries,
        aliases: Aliases::new(&summaries),
        entered: Objects::new(),
        managed: Objects::new(),
        implicit: implicit::procedures(&revision.files, &program),
        threads: Threads::of(&program),
        closed: closed::procedures(&revision.files, &program),
        stray: stray(revision, &program),
        objects: RefCell::default(),
        enclosing: RefCell::default(),
        effects: RefCell::default(),
    };
    facts.entered = facts.named_by(&[DirectiveKind::EnterData, DirectiveKind::Declare]);
    facts.managed = facts.named_by(&[DirectiveKind::Data]);
    facts.managed.extend(facts.entered.iter().cloned());
    ask(&facts)
}

impl<'p> Facts<'p> {
    fn named_by(&self, kinds: &[DirectiveKind]) -> Objects {
        let mut objects = Objects::new();
        let mut note = |step: &HostStep| {
            let operation = step.operation().filter(|it| kinds.contains(&it.kind));
            for item in operation.into_iter().flat_map(|operation| &operation.items) {
                objects.extend(self.objects(&item.reference.place).iter().cloned());
            }
        };
        self.program.procedures.iter().for_each(|procedure| procedure.walk(&mut note));
        self.program.outer.iter().for_each(|(_, step)| note(step));
        objects
    }

    pub fn file(&self, procedure: ProcedureId) -> &'p SourceFile {
        &self.revision.files[self.program.procedure(procedure).file]
    }

    pub fn symbol(&self, place: &Place) -> Option<&'p Symbol> {
        self.program.symbol(place)
    }

    pub fn is_array(&self, place: &Place) -> bool {
        self.symbol(place).is_some_and(|symbol| symbol.rank > 0)
    }

    pub fn objects(&self, place: &Place) -> Rc<Objects> {
        let mut known = self.objects.borrow_mut();
        known.entry(place.clone()).or_insert_with(|| self.aliases.objects(place).into()).clone()
    }

    /// What the structures around a place may be part of, as the array is for `p.x` after `P &p = all[3]`.
    pub fn enclosing(&self, place: &Place) -> Rc<Objects> {
        if let Some(known) = self.enclosing.borrow().get(place) {
            return known.clone();
        }
        let is_inline = |it: &Place| {
            it == place || self.symbol(it).is_none_or(|it| !it.pointer && !it.allocatable)
        };
        let leads_on = |it: &Place| {
            self.symbol(it).is_none_or(|it| {
                it.rank > 0 || it.pointer || it.reference || it.aliased || it.dummy
            })
        };
        let origins = self.aliases.origins(place).into_iter().filter(is_inline);
        let structures = origins.flat_map(|it| it.structures()).filter(leads_on);
        let found: Rc<Objects> =
            Rc::new(structures.flat_map(|it| Objects::clone(&self.objects(&it))).collect());
        self.enclosing.borrow_mut().insert(place.clone(), found.clone());
        found
    }

    /// Its elements may not be adjacent, so that no clause can name it, and a callee may get a copy.
    pub fn has_gaps(&self, place: &Place) -> bool {
        let gapped = &self.program.doubts.gapped;
        let makes_gaps = |binding: &Binding| {
            gapped.iter().any(|it| it.file == binding.at.file && binding.at.span.contains(it.span))
                && matches!(binding.target, Target::Within(_))
        };
        // Such a Fortran dummy gets a section as it is, and a pointer to it outlives the call.
        let takes_section = |origin: &Place| {
            let keeps_gaps = |it: &Symbol| {
                it.dummy
                    && (it.target || it.pointer)
                    && it.extents.iter().any(|it| it.text.ends_with(':'))
            };
            origin != place
                && self.symbol(origin).is_some_and(keeps_gaps)
                && self
                    .aliases
                    .bindings(origin)
                    .iter()
                    .any(|it| matches!(it.target, Target::Within(_)))
        };
        let origins = self.aliases.origins(place);
        origins
            .iter()
            .any(|it| takes_section(it) || self.aliases.bindings(it).iter().any(makes_gaps))
    }

    pub fn is_scattered(&self, argument: &Argument) -> bool {
        argument.scattered || argument.references.iter().any(|it| self.has_gaps(&it.place))
    }

    /// The place may share storage with one of these objects.
    pub fn overlaps(&self, place: &Place, objects: &Objects) -> bool {
        // A pointer of unknown origin is taken to lead into arrays, and not to plain variables.
        let is_plain = self.symbol(place).is_some_and(|it| it.rank == 0 && !is_object(it));
        match is_plain {
            true => !self.objects(place).is_disjoint(objects),
            false => self.aliases.may_overlap(&self.objects(place), objects),
        }
    }

    /// Of consecutive steps of the program.
    pub fn effects(&self, procedure: ProcedureId, steps: &'p [HostStep]) -> Rc<Effects> {
        let mut known = self.effects.borrow_mut();
        let new = || self.summaries.of_steps(procedure, steps).into();
        known.entry((steps.as_ptr(), steps.len())).or_insert_with(new).clone()
    }

    /// The procedures that these steps lead to, directly or not.
    pub fn reached(&self, steps: &[HostStep]) -> BTreeSet<ProcedureId> {
        let mut pending = Vec::new();
        steps.iter().for_each(|step| step.walk(&mut |it| pending.extend(self.program.callees(it))));
        self.program.with_callees(pending)
    }

    /// A statement of the procedure that is not understood, and so may jump to one of its labels.
    pub fn hidden_jump(&self, id: ProcedureId) -> Option<Location> {
        let (procedure, mut has_label) = (self.program.procedure(id), false);
        procedure.walk(&mut |step| has_label |= matches!(step.kind, StepKind::Label(_)));
        let is_inside =
            |it: &Location| it.file == procedure.file && procedure.function.span.contains(it.span);
        self.program.doubts.unread.iter().copied().find(|it| has_label && is_inside(it))
    }

    /// As a message names it.
    pub fn name(&self, place: &Place, procedure: ProcedureId) -> String {
        self.program.name(place, self.program.procedure(procedure).language)
    }
}

pub fn span_of(steps: &[HostStep]) -> Span {
    steps.iter().map(|step| step.span).reduce(Span::to).unwrap_or_default()
}

/// A structure, or a variable whose type is out of sight and may be a class that holds arrays.
pub fn is_object(symbol: &Symbol) -> bool {
    symbol.class == TypeClass::Derived
        || symbol.class == TypeClass::Unknown
            && (symbol.declared || symbol.object)
            && !symbol.allocatable
}
