//! Cuts a module's PTX objects into parts that are assembled apart and link to the same program.
//!
//! Kernels with equal settings form a *group*. The linker refuses a kernel whose callee needs more
//! registers than the kernel's cap, so each group gets its own copy of the functions that it calls.
//! An object gives:
//!
//! - *chunks* of kernels, each with copies of the object's functions and shared buffers that they use;
//! - for each group, a *library* of the functions that other objects call. Group 0's library keeps the
//!   original names, and holds the one definition of each variable.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::ptx::{Item, Kind, Object};

/// Starting `ptxas` costs about as much as assembling this many bytes of PTX.
const SMALLEST_CHUNK_BYTES: usize = 8_000;

/// More chunks than cores, so that one slow chunk does not keep the other cores idle.
const CHUNKS_PER_CORE: usize = 2;

/// A PTX object to assemble with the settings of one group.
#[derive(Debug)]
pub(crate) struct Part {
    pub group: usize,
    pub ptx: String,
    pub entries: Vec<String>,
}

/// `group_of` gives a kernel's group, or `None` to replace its body by a trap. `tags` gives each
/// group a word for the names of its copies, which should not change from one call to the next.
pub(crate) fn split(
    objects: &[Object<'_>],
    group_of: &dyn Fn(&str) -> Option<usize>,
    tags: &[String],
    cores: usize,
) -> Vec<Part> {
    let module = Module::new(objects);
    let mut units = chunks(objects, group_of, cores);
    let mut wanted: Vec<(usize, Symbol)> = Vec::new();
    for unit in &mut units {
        let roots: Vec<_> = unit.members.iter().copied().collect();
        let group = unit.group;
        wanted.extend(module.complete(unit, roots).into_iter().map(|callee| (group, callee)));
    }
    for (object, parsed) in objects.iter().enumerate() {
        let owned = parsed.items.iter().enumerate().filter(|(_, item)| has_one_home(item));
        wanted.extend(owned.map(|(item, _)| (0, (object, item))));
    }
    let mut libraries = BTreeMap::new();
    while let Some((group, (object, item))) = wanted.pop() {
        let library =
            libraries.entry((object, group)).or_insert_with(|| PlannedPart::new(object, group));
        if library.members.insert(item) {
            let callees = module.complete(library, vec![item]);
            wanted.extend(callees.into_iter().map(|callee| (group, callee)));
        }
    }
    units.extend(libraries.into_values());

    let mut exported = BTreeSet::new();
    for unit in &units {
        let elsewhere = unit.uses.iter().filter(|item| !unit.members.contains(item));
        exported.extend(elsewhere.map(|&item| (unit.object, item)));
    }
    let writer = Writer { module: &module, exported, tags };
    units.iter().map(|unit| writer.write(unit)).collect()
}

/// An object's index, and an item's index in it.
type Symbol = (usize, usize);

/// Whether every part must see the same variable. The compiler's shared buffers are scratch space
/// for one kernel, and sharing one between parts would gain nothing.
fn has_one_home(item: &Item<'_>) -> bool {
    item.defines
        && match item.kind {
            Kind::Global | Kind::Constant => true,
            Kind::Shared => item.is_visible(),
            Kind::Entry | Kind::Function | Kind::Directive => false,
        }
}

/// A part before it is written.
struct PlannedPart {
    object: usize,
    group: usize,
    is_chunk: bool,
    /// The items that it defines.
    members: BTreeSet<usize>,
    /// Kernels among them that only trap.
    stubs: BTreeSet<usize>,
    /// The object's declarations and definitions of everything that the members name.
    uses: BTreeSet<usize>,
}

impl PlannedPart {
    fn new(object: usize, group: usize) -> Self {
        let empty = BTreeSet::new;
        Self { object, group, is_chunk: false, members: empty(), stubs: empty(), uses: empty() }
    }
}

fn chunks(
    objects: &[Object<'_>],
    group_of: &dyn Fn(&str) -> Option<usize>,
    cores: usize,
) -> Vec<PlannedPart> {
    // An empty kernel takes about as long as one of this size.
    const STUB_BYTES: usize = 500;
    let mut kernels = Vec::new();
    for (object, parsed) in objects.iter().enumerate() {
        for (index, item) in parsed.items.iter().enumerate() {
            if item.kind == Kind::Entry && item.defines {
                let group = group_of(item.name);
                let bytes = if group.is_some() { item.text.len() } else { STUB_BYTES };
                kernels.push((object, group, index, bytes));
            }
        }
    }
    kernels.sort_unstable();
    let total: usize = kernels.iter().map(|kernel| kernel.3).sum();
    let target = (total / (cores.max(1) * CHUNKS_PER_CORE)).max(SMALLEST_CHUNK_BYTES);
    let mut units: Vec<PlannedPart> = Vec::new();
    for alike in kernels.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
        let mut filled = target;
        for &(object, group, index, bytes) in alike {
            // A large kernel that stands alone stays in the cache when its neighbours change.
            if filled >= target || bytes >= target {
                units.push(PlannedPart {
                    is_chunk: true,
                    ..PlannedPart::new(object, group.unwrap_or(0))
                });
                filled = 0;
            }
            filled += bytes;
            if let Some(unit) = units.last_mut() {
                unit.members.insert(index);
                unit.stubs.extend(group.is_none().then_some(index));
            }
        }
    }
    units
}

/// The objects, and what their names refer to.
struct Module<'a> {
    objects: &'a [Object<'a>],
    /// For each object, the items that declare or define each name.
    names: Vec<HashMap<&'a str, Vec<usize>>>,
    /// The definitions that other objects can use.
    visible: HashMap<&'a str, Symbol>,
}

impl<'a> Module<'a> {
    fn new(objects: &'a [Object<'a>]) -> Self {
        let mut module = Self { objects, names: Vec::new(), visible: HashMap::new() };
        for (object, parsed) in objects.iter().enumerate() {
            let mut names: HashMap<_, Vec<_>> = HashMap::new();
            for (index, item) in parsed.items.iter().enumerate() {
                let same = names.entry(item.name).or_default();
                same.push(index);
                // An alias takes its visibility from its declaration.
                let is_visible = item.is_visible()
                    || item.kind == Kind::Function && parsed.items[same[0]].is_visible();
                let yields =
                    item.text.starts_with(".weak") && module.visible.contains_key(item.name);
                if item.defines && is_visible && !yields {
                    module.visible.insert(item.name, (object, index));
                }
            }
            module.names.push(names);
        }
        module
    }

    fn item(&self, (object, item): Symbol) -> &Item<'a> {
        &self.objects[object].items[item]
    }

    /// The definition that `name` has in `object`, which may lie in another object.
    fn resolve(&self, object: usize, name: &str) -> Option<Symbol> {
        let mut own = self.names[object].get(name)?.iter().map(|&item| (object, item));
        own.find(|&symbol| self.item(symbol).defines).or_else(|| self.visible.get(name).copied())
    }

    /// Adds what the members in `pending` need from their own object, and returns the functions
    /// that they need from other objects.
    fn complete(&self, unit: &mut PlannedPart, mut pending: Vec<usize>) -> Vec<Symbol> {
        let mut callees = Vec::new();
        while let Some(index) = pending.pop() {
            if unit.stubs.contains(&index) {
                continue;
            }
            let item = self.item((unit.object, index));
            for mention in &item.mentions {
                let name = &item.text[mention.clone()];
                let Some(named) = self.names[unit.object].get(name) else { continue };
                unit.uses.extend(named);
                let Some(symbol) = self.resolve(unit.object, name) else { continue };
                let target = self.item(symbol);
                if symbol.0 != unit.object {
                    callees.extend((target.kind == Kind::Function).then_some(symbol));
                } else if !has_one_home(target)
                    && target.kind != Kind::Entry
                    && unit.members.insert(symbol.1)
                {
                    pending.push(symbol.1);
                }
            }
        }
        callees
    }
}

struct Writer<'a> {
    module: &'a Module<'a>,
    /// Items that are used outside the part that defines them.
    exported: BTreeSet<Symbol>,
    tags: &'a [String],
}

impl Writer<'_> {
    fn write(&self, unit: &PlannedPart) -> Part {
        let items = &self.module.objects[unit.object].items;
        let renames = self.renames(unit);
        let mut part = Part { group: unit.group, ptx: String::new(), entries: Vec::new() };
        for (index, item) in items.iter().enumerate() {
            let is_member = unit.members.contains(&index);
            if !(is_member || unit.uses.contains(&index) || item.kind == Kind::Directive) {
                continue;
            }
            let head = item.body.unwrap_or(item.text.trim_end_matches(';').len());
            let (before, range, after) = if unit.stubs.contains(&index) {
                ("", 0..head, "{\ntrap;\n}")
            } else if item.defines && !is_member {
                (".extern ", item.linkage..head, ";")
            } else if self.is_promoted((unit.object, index)) {
                (".visible ", 0..item.text.len(), "")
            } else {
                ("", 0..item.text.len(), "")
            };
            let mut text = String::from(before);
            let mut written = range.start;
            for mention in item.mentions.iter().filter(|mention| mention.end <= range.end) {
                if let Some(name) = renames.get(&item.text[mention.clone()]) {
                    text.push_str(&item.text[written..mention.start]);
                    text.push_str(name);
                    written = mention.end;
                }
            }
            text.push_str(&item.text[written..range.end]);
            text.push_str(after);
            // Without its line numbers, and with its labels counted anew, a kernel that only moved is
            // found in the cache.
            for line in with_own_labels(&text).lines().filter(|line| !is_line_directive(line)) {
                part.ptx.push_str(line);
                part.ptx.push('\n');
            }
            if is_member && item.kind == Kind::Entry && !unit.stubs.contains(&index) {
                part.entries.push(item.name.to_owned());
            }
        }
        part
    }

    /// Whether a variable that was private to its object must be visible to the object's other parts.
    fn is_promoted(&self, symbol: Symbol) -> bool {
        let item = self.module.item(symbol);
        has_one_home(item) && !item.is_visible() && self.exported.contains(&symbol)
    }

    fn renames(&self, unit: &PlannedPart) -> HashMap<&str, String> {
        let module = self.module;
        let items = &module.objects[unit.object].items;
        let first = unit.members.iter().map(|&index| &items[index]).find(|i| i.kind == Kind::Entry);
        let chunk_tag = first.map(|entry| short_hash(&format!("{}{}", unit.object, entry.name)));
        let mut renames = HashMap::new();
        for &index in &unit.uses {
            let name = items[index].name;
            let Some(symbol) = module.resolve(unit.object, name) else { continue };
            let is_function = module.item(symbol).kind == Kind::Function;
            let tag = if is_function && unit.is_chunk && symbol.0 == unit.object {
                chunk_tag.clone()
            } else if is_function && unit.group != 0 {
                Some(self.tags[unit.group].clone())
            } else if self.is_promoted(symbol) {
                // The runtime finds variables by name, so one is renamed only where it would clash,
                // and there its name never told the two apart.
                let mut others = module.names.iter().enumerate().filter(|(at, _)| *at != symbol.0);
                others.any(|(_, names)| names.contains_key(name)).then(|| symbol.0.to_string())
            } else {
                None
            };
            renames.extend(tag.map(|tag| (name, format!("{name}${tag}"))));
        }
        renames
    }
}

/// GCC numbers labels through the whole program, though each belongs to one function.
fn with_own_labels(item: &str) -> String {
    let (mut pieces, mut numbers) = (item.split("$L"), HashMap::new());
    let mut text = pieces.next().unwrap_or_default().to_owned();
    let is_in_name = |letter: char| letter.is_alphanumeric() || "_$".contains(letter);
    for piece in pieces {
        let rest = piece.trim_start_matches(|letter: char| letter.is_ascii_digit());
        let (old, next) = (&piece[..piece.len() - rest.len()], numbers.len());
        if old.is_empty() || text.ends_with(is_in_name) || rest.starts_with(is_in_name) {
            text.extend(["$L", piece]);
        } else {
            text.extend(["$L", &numbers.entry(old).or_insert(next).to_string(), rest]);
        }
    }
    text
}

fn is_line_directive(line: &str) -> bool {
    let line = line.trim_start();
    let rest = line.strip_prefix(".loc").or_else(|| line.strip_prefix(".file"));
    rest.is_some_and(|rest| rest.starts_with([' ', '\t']))
}

pub(crate) fn short_hash(text: &str) -> String {
    blake3::hash(text.as_bytes()).to_hex()[..12].to_owned()
}

#[test]
fn labels_are_counted_from_zero_and_other_names_stay() {
    assert_eq!(
        with_own_labels("bra $L71;\n$L9:\nmov %r1,$LC9; call f$L9,$L9x;\n$L71:\nbra $L9;"),
        "bra $L0;\n$L1:\nmov %r1,$LC9; call f$L9,$L9x;\n$L0:\nbra $L1;"
    );
}
