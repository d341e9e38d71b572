//! Builds in every file of `patterns/`, so that adding one takes no code.

use std::path::Path;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=patterns");
    let mut paths = Vec::new();
    for entry in fs::read_dir("patterns")? {
        paths.push(entry?.path());
    }
    paths.sort();
    let mut list = String::from("&[");
    for path in paths.iter().filter(|path| path.extension().is_some_and(|own| own == "pattern")) {
        list += &format!(
            "({:?}, {:?}),",
            path.file_stem().unwrap_or_default(),
            fs::read_to_string(path)?
        );
    }
    let folder = env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    fs::write(Path::new(&folder).join("patterns.rs"), list + "]")
}
