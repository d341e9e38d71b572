//! In each crate of `tuner` and `source`, files import one another in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

const CRATES: [&str; 9] = [
    "tuner",
    "tuner/strategies",
    "source",
    "source/flow",
    "source/generator",
    "source/lint",
    "source/loops",
    "source/sites",
    "source/steps",
];

/// A module's path from the crate's root, and its source.
type Modules = BTreeMap<Vec<String>, String>;

fn read(folder: &Path, path: &[String], modules: &mut Modules) {
    for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = file.file_stem().unwrap().to_string_lossy().into_owned();
        let own =
            if stem == "mod" || stem == "lib" { path.to_vec() } else { [path, &[stem]].concat() };
        if file.is_dir() {
            read(&file, &own, modules);
        } else {
            modules.insert(own, fs::read_to_string(file).unwrap());
        }
    }
}

/// Each name that a module imports from this crate, with its whole path.
fn imports(modules: &Modules, module: &[String]) -> Vec<Vec<String>> {
    let mut all = Vec::new();
    let text = &modules[module];
    for start in ["\nuse ", "\npub use ", "\npub(crate) use "] {
        for rest in text.split(start).skip(1) {
            let tree: String = rest.split(';').next().unwrap().split_whitespace().collect();
            let Some((stem, names)) = tree.split_once("::{").or(tree.rsplit_once("::")) else {
                continue;
            };
            for name in names.trim_end_matches('}').split(',').filter(|name| !name.is_empty()) {
                let mut path = module.to_vec();
                for word in stem.split("::").chain(name.split("::")) {
                    match word {
                        "crate" => path.clear(),
                        "super" => drop(path.pop()),
                        "self" => {}
                        _ => path.push(word.to_owned()),
                    }
                }
                all.push(path);
            }
        }
    }
    all
}

/// The module that defines what `path` names, past any that only export it again.
fn home(modules: &Modules, path: &[String]) -> Option<Vec<String>> {
    let length = (0..=path.len()).rfind(|&length| modules.contains_key(&path[..length]))?;
    let (module, Some(name)) = (&path[..length], path.get(length)) else {
        return Some(path.to_vec());
    };
    let defines = |module: &[String]| {
        let words: Vec<_> =
            modules[module].split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let kinds = ["struct", "enum", "fn", "const", "static", "type", "trait"];
        words.windows(2).any(|pair| kinds.contains(&pair[0]) && pair[1] == name)
    };
    if defines(module) {
        return Some(module.to_vec());
    }
    imports(modules, module).iter().find_map(|import| match import.split_last()? {
        (last, _) if last == name && import != path => home(modules, import),
        (last, from) if last == "*" && modules.contains_key(from) && defines(from) => {
            Some(from.to_vec())
        }
        _ => None,
    })
}

/// What each file imports.
fn graph(folder: &str) -> BTreeMap<String, BTreeSet<String>> {
    let mut modules = Modules::new();
    read(
        &Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder).join("src"),
        &[],
        &mut modules,
    );
    let edges = |module: &Vec<String>| {
        let homes = imports(&modules, module).into_iter().filter_map(|path| home(&modules, &path));
        (
            module.join("::"),
            homes.filter(|home| home != module).map(|home| home.join("::")).collect(),
        )
    };
    modules.keys().map(edges).collect()
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    assert!(graph("tuner")["confirm"].contains("contest"));
    for folder in CRATES {
        let mut left = graph(folder);
        let is_leaf = |left: &BTreeMap<String, BTreeSet<String>>, file: &String| {
            left[file].iter().all(|other| !left.contains_key(other))
        };
        while let Some(done) = left.keys().find(|&file| is_leaf(&left, file)).cloned() {
            left.remove(&done);
        }
        assert!(
            left.is_empty(),
            "in {folder} these are in a circle, or import one: {:#?}",
            left.keys()
        );
    }
}

#[test]
fn only_the_registry_imports_a_transformation() {
    for (file, imports) in ["source/loops", "source/sites"].into_iter().flat_map(graph) {
        let other = imports.iter().find(|other| other.starts_with("transformations::"));
        assert!(other.is_none() || file == "transformations", "{file} imports {other:?}");
    }
}
