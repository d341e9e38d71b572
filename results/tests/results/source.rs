use std::fs;
use std::process::Command;

use acctune_results::*;
use proptest::prelude::*;
use tempfile::tempdir;

use crate::made_up;

/// What the real `patch` makes of our patch.
fn patched(path: &str, old: &[u8], new: &[u8]) -> Vec<u8> {
    let folder = tempdir().unwrap();
    let file = folder.path().join(path);
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, old).unwrap();
    fs::write(folder.path().join(PATCH_FILE), patch([FileChange { path, old, new }])).unwrap();
    let arguments = ["-p1", "--force", "--fuzz=0", "--input", PATCH_FILE];
    let output = Command::new("patch").args(arguments).current_dir(&folder).output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && !said.contains("offset"), "{said}");
    fs::read(file).unwrap()
}

#[test]
fn odd_names_survive_patch() {
    for path in ["a.c", "my dir/my file.c", "é/\"q\" 'x'.F90", "back\\slash\t.c"] {
        assert_eq!(patched(path, b"a\r\nb \xe9\r\nc", b"a\r\nB \xe9\r\nc"), b"a\r\nB \xe9\r\nc");
    }
}

#[test]
fn a_diff_is_numbered_as_in_the_file() {
    let kernel = &made_up::report().kernels[1];
    let diff = kernel.diff(&kernel.best);
    assert!(diff.starts_with("@@ -10,3 +10,3 @@\n-#pragma acc parallel loop\n+#pragma"), "{diff}");
    assert_eq!(kernel.diff(&kernel.baseline), "");
}

#[test]
fn each_line_is_stored_once_also_after_a_resume() {
    let mut table = LineTable::new(b"a\nb\nc\n", 1);
    assert_eq!(table.intern(b"a\nb\nc\n").runs, [(0, 3)]);
    let interned = LineTable::from_text(table.text()).intern(b"x\nb\nc\nx\n");
    assert_eq!(interned, Interned { runs: vec![(3, 1), (1, 3)], new_lines: vec!["x\n".into()] });
}

fn text() -> impl Strategy<Value = Vec<u8>> {
    let pieces: [&[u8]; 9] =
        [b"a\n", b"a\n", b"b\n", b"a\r\n", b"\n", b"caf\xe9\n", b"--- x\n", b"x\ry\n", b"z"];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 1..40).prop_map(|p| p.concat())
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_change_survives_patch(before in text(), old in text(), new in text(), after in text()) {
        let (old, new) = ([&before[..], &old, &after, &old].concat(), [&before[..], &new, &after, &new].concat());
        prop_assume!(old != new);
        prop_assert_eq!(patched("file.c", &old, &new), new);
    }

    #[test]
    fn interned_source_comes_back_through_json(old in text(), new in text()) {
        let mut table = LineTable::new(&[&old[..], &new].concat(), 1);
        let baseline = Variant { source: table.intern(&old).runs, ..Variant::default() };
        let best = Variant { source: table.intern(&new).runs, ..Variant::default() };
        let kernel = Kernel { baseline, best, text: table.text().clone(), ..Kernel::default() };
        let kernel: Kernel = serde_json::from_slice(&serde_json::to_vec(&kernel).unwrap()).unwrap();
        prop_assert_eq!((kernel.source_of(&kernel.baseline), kernel.source_of(&kernel.best)), (old, new));
    }
}
