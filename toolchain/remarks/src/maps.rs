//! The names of the variables that GCC maps for each directive, from its `omplower` dump.

use crate::pattern;

/// The flag that writes the dump, to which `=` and a path are added.
pub const MAPS_FLAG: &str = "-fdump-tree-omplower-lineno";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Maps {
    pub file: String,
    pub line: u32,
    /// One for each address that the directive hands to the runtime, in the same order. `None`
    /// where the dump has only a temporary.
    pub names: Vec<Option<String>>,
}

pub fn maps(dump: &str, fortran: bool) -> Vec<Maps> {
    let directive = |line: &str| {
        let found = pattern!(r"^\s*\[(.+?):(\d+):\d+[^\]]*\] #pragma omp target oacc_\w+ (.*)")
            .captures(line)?;
        let text = pattern!(r"\[[^\[\]]*:\d+:\d+[^\[\]]*\] ").replace_all(&found[3], "");
        let clauses: Vec<&str> = clauses(&text).filter_map(with_address).collect();
        let name = |(index, clause): (usize, &&str)| {
            let pointer = clauses.get(index + 1).filter(|next| follows_its_data(next));
            name(clause, fortran).or_else(|| name(pointer?, fortran))
        };
        // A C pointer is passed in the place of its data.
        let own = clauses.iter().enumerate().filter(|(_, it)| !it.starts_with("firstprivate:"));
        let own = own.filter(|(_, it)| !it.starts_with("firstprivate ref:"));
        Some(Maps {
            file: found[1].into(),
            line: found[2].parse().ok()?,
            names: own.map(name).collect(),
        })
    };
    dump.lines().filter_map(directive).collect()
}

/// Cuts at each parenthesis that closes a clause.
fn clauses(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    text.split_inclusive(move |character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ')' && depth == 0
    })
}

/// The argument of a clause that takes an address.
fn with_address(clause: &str) -> Option<&str> {
    let (before, argument) = clause.strip_suffix(')')?.split_once('(')?;
    matches!(before.rsplit(' ').next()?, "map" | "firstprivate").then_some(argument)
}

fn follows_its_data(clause: &str) -> bool {
    clause.contains("[pointer ") || clause.contains("[bias: ")
}

/// Such as `field%depth` for `to:*(real(kind=8)[0:] *) field.12_3->depth.data [len: D.45]`.
fn name(clause: &str, fortran: bool) -> Option<String> {
    let expression = pattern!(r" \[(len|pointer|bias).*").replace(clause, "");
    let path = pattern!(r"([A-Za-z_](?:[\w.$]|->|\[\w+\])*)[)\]]*$").captures(&expression)?;
    let path = pattern!(r"\.\d+(_\d+)?|\[\w+\]|^this->").replace_all(&path[1], "");
    if pattern!(r"^(_\d+|D|parm|atmp)\b").is_match(&path) {
        return None;
    }
    if !fortran {
        return Some(path.into());
    }
    let path = path.replace("->", "%").replace('.', "%");
    Some(path.strip_suffix("%data").unwrap_or(&path).into())
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// For each directive its line, and its names without those of pointers and descriptors.
    fn names(file: &str, text: &str) -> Vec<(u32, String)> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(file), text).unwrap();
        let flags = ["-O2", "-fopenacc", "-S", &format!("{MAPS_FLAG}=dump"), file];
        assert!(Command::new("gcc").args(flags).current_dir(&folder).status().unwrap().success());
        let dump = std::fs::read_to_string(folder.path().join("dump")).unwrap();
        let counts = pattern!(r"omp_data_kinds\.\d+\[(\d+)\]").captures_iter(&dump);
        let mut counts: Vec<usize> = counts.map(|found| found[1].parse().unwrap()).collect();
        let found = maps(&dump, file.ends_with(".f90"));
        counts.retain(|count| found.iter().all(|maps| maps.names.len() != *count));
        assert_eq!(counts, [], "each directive has as many names as addresses");
        let line = |maps: Maps| {
            let mut names: Vec<_> = maps.names.into_iter().flatten().collect();
            names.dedup();
            (maps.line, names.join(" "))
        };
        found.into_iter().map(line).collect()
    }

    #[test]
    fn c_sections_members_and_implicit_arrays_have_their_names() {
        let text = "struct grid { double *cells; };\nint table[99];\n\
                    void f(struct grid *grid, double *from) {\n\
                    #pragma acc update self(grid->cells[2:9])\n\
                    #pragma acc parallel loop copyin(from[1:99])\n\
                    for (int i = 1; i < 99; i++) table[i] = from[i];\n}\n";
        assert_eq!(names("a.c", text), [(4, "grid->cells".into()), (5, "from table".into())]);
    }

    #[test]
    fn fortran_descriptors_and_components_have_their_names() {
        let text = "module m\ntype t\nreal, allocatable :: x(:,:)\nend type\ntype(t) :: c(3)\n\
                    real, allocatable :: level(:)\ncontains\nsubroutine s(b)\nreal b(:)\n\
                    !$acc update self(c(2)%x(:,1), b(2:5))\n\
                    !$acc parallel\nlevel(1) = 2\n!$acc end parallel\nend\nend\n";
        assert_eq!(names("a.f90", text), [(10, "c%x b".into()), (11, "level".into())]);
    }
}
