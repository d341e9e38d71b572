//! From what the user names to a program that runs.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use acctune_toolchain::ErrorKind;

use super::*;

#[test]
fn a_source_elsewhere_brings_only_its_headers_and_inputs() {
    let main = r#"#include "sizes/n.h"
#include "../common/one.h"
#include <stdio.h>
int main(int, char **argv) {
    int a, b, sum = 0;
    fscanf(fopen("table.txt", "r"), "%d", &a);
    fscanf(fopen(argv[1], "r"), "%d", &b);
    int *restrict p = &a;
    #pragma acc parallel loop reduction(+:sum)
    for (int i = 0; i < N; i++) sum += ONE;
    printf("%d\n", sum + *p + b);
}"#;
    let scene = Scene::new(&[
        ("app/main.cpp", main),
        ("app/sizes/n.h", "#define N 100"),
        ("app/table.txt", "20"),
        ("app/other.c", SUM),
        ("common/one.h", "#define ONE 1"),
        ("../far.txt", "3"),
    ]);
    let options = ProjectOptions { args: vec!["../far.txt".into()], ..files(&["app/main.cpp"]) };
    let project = scene.resolve(&options).unwrap();
    assert_eq!((project.root, project.sources), (scene.root.join("app"), vec!["main.cpp".into()]));
    let mut slot = scene.slot(&options);
    assert_eq!(output(&mut slot, &[]), "123");
    assert!(!slot.root().join("other.c").exists());
    assert_eq!(output(&mut slot, &[("sizes/n.h", "#define N 200")]), "223");
}

#[test]
fn fortran_modules_are_found_ordered_and_linked_with_c() {
    let main = "program p\n use b\n interface\n  integer function one() bind(c)\n  end function\n \
                end interface\n!$ACC PARALLEL\n!$ACC END PARALLEL\n print '(i0)', y + one()\nend\n";
    let a = "module a\n#define X 20\n integer, parameter :: x = X\nend module\n";
    let scene = Scene::new(&[
        ("main.f90", main),
        ("a.f90", a),
        ("b.F", "module b\n use :: A\n integer, parameter :: y = 2 * x\nend module\n"),
        ("one.C", "#include <string>\nextern \"C\" int one() { return std::stoi(\"1\"); }"),
        ("second.f90", "program q\nend\n"),
    ]);
    let mut slot = scene.slot(&files(&["main.f90", "one.C"]));
    assert_eq!(output(&mut slot, &[]), "41");
    assert_eq!(output(&mut slot, &[("a.f90", &a.replace("20", "30"))]), "61");
    assert_eq!(slot.compile_commands().len(), 4);
}

#[test]
fn a_source_without_a_main_program_says_what_is_missing() {
    let scene = Scene::new(&[("sum.c", &SUM.replace("main", "sum"))]);
    assert_says(failure(&mut scene.slot(&folder()), &[]), "name the file with the main program");
}

#[test]
fn sources_that_use_mpi_are_built_with_its_wrapper() {
    let text = SUM.replace("int sum = 0;", "int sum = 0; MPI_Initialized(&sum);");
    let scene = Scene::new(&[("sum.c", &format!("#include <mpi.h>\n{text}"))]);
    assert_eq!(output(&mut scene.slot(&folder()), &[]), "sum 4950");
}

#[test]
fn include_folders_in_flags_start_from_the_current_folder() {
    let scene = Scene::new(&[
        ("app/sum.c", &format!("#include <scale.h>\n{SUM}")),
        ("include/scale.h", "#define SCALE 2"),
    ]);
    let options = ProjectOptions { flags: Some("-I include".into()), ..files(&["app/sum.c"]) };
    assert_eq!(output(&mut scene.slot(&options), &[]), "sum 9900");
}

#[test]
fn a_configuration_of_version_1_opens_however_it_was_saved() {
    let text = include_str!("../fixtures/acctune-1.toml");
    let scene = Scene::new(&[("sum.c", SUM), ("unused.c", SUM), ("data/x", ""), ("a.mp4", "")]);
    scene.write("acctune.toml", text);
    let identity = scene.resolve(&folder()).unwrap().identity();
    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.into_bytes(), utf16, [b"# caf\xe9\n", text.as_bytes()].concat()] {
        scene.write("acctune.toml", bytes);
        assert_eq!(scene.resolve(&files(&["acctune.toml"])).unwrap().identity(), identity);
    }
    assert_eq!(scene.resolve(&folder()).unwrap().sources, [Path::new("sum.c")]);
    let mut slot = scene.slot(&folder());
    assert_eq!(output(&mut slot, &[]), "sum 9900");
    assert_eq!(slot.run(None).unwrap().check, Some(acctune_toolchain::answer::Check::Passed));
    assert!(slot.root().join("data").is_symlink() && !slot.root().join("a.mp4").exists());
}

#[test]
fn the_written_configuration_resolves_to_the_same_project() {
    let scene = Scene::new(&[("sum.c", SUM), ("include/a.h", "")]);
    let options = ProjectOptions {
        flags: Some("-Iinclude '-DNAME=\"a b\"'".into()),
        args: vec!["it's".into()],
        tolerance: Some(1e-7),
        check: Some("grep -q \"sum\"\ntrue".into()),
        ..files(&["sum.c"])
    };
    let project = scene.resolve(&options).unwrap();
    scene.write("acctune.toml", project.config_text());
    assert_eq!(scene.resolve(&folder()).unwrap().identity(), project.identity());
}

#[test]
fn the_identity_follows_sources_flags_and_inputs_and_not_other_files() {
    let scene = Scene::new(&[("sum.c", SUM), ("Makefile", ""), ("in.txt", "1")]);
    let options = commands("make", "./sum in.txt");
    let identity = |options: &ProjectOptions| scene.resolve(options).unwrap().identity();
    let mut seen = vec![identity(&options)];
    scene.write("notes.txt", "x");
    scene.write("acctune.out/copy/sum.c", SUM);
    assert_eq!(identity(&options), seen[0]);
    for (path, text) in [("sum.c", scaled(2)), ("Makefile", "#".into()), ("in.txt", "2".into())] {
        scene.write(path, text);
        assert!(!seen.contains(&identity(&options)), "{path}");
        seen.push(identity(&options));
    }
    assert!(!seen.contains(&identity(&ProjectOptions { flags: Some("-O1".into()), ..options })));
}

#[test]
fn the_declared_precision_is_read_from_the_sources() {
    for (declarations, double_only) in [
        ("real(8) :: a", true),
        ("integer, parameter :: wp = kind(1.0d0)\nreal(kind=wp) :: a", true),
        ("integer, parameter :: wp = selected_real_kind(6)\nreal(wp) :: a", false),
        ("real(wp) :: a", false),
        ("real(8) :: a\nreal :: b", false),
    ] {
        let scene = Scene::new(&[("a.f90", &format!("{declarations}\n!$acc wait\nend\n"))]);
        let found = scene.resolve(&folder()).unwrap().answer.double_precision_only;
        assert_eq!(found, double_only, "{declarations}");
    }
}

#[test]
fn bad_input_is_named_with_its_cure() {
    let scene = Scene::new(&[("sum.c", SUM), ("two.c", SUM), ("plain.c", ""), ("empty/x.txt", "")]);
    let refuses = |options: &ProjectOptions, part: &str| {
        let error = scene.resolve(options).unwrap_err();
        assert_eq!(error.kind, ErrorKind::Input);
        assert_says(error, part);
    };
    refuses(&files(&["smu.c"]), "did you mean sum.c?");
    refuses(&files(&["empty/x.txt"]), "is not a C, C++ or Fortran source");
    refuses(&files(&["empty"]), "holds no acctune.toml, Makefile");
    refuses(&files(&["plain.c"]), "no OpenACC directive");
    refuses(&folder(), "sum.c, two.c are each a program");
    refuses(&ProjectOptions { tolerance: Some(f64::NAN), ..folder() }, "try 1e-6");
    refuses(&ProjectOptions { flags: Some("'".into()), ..folder() }, "quote open");
    refuses(&commands(" ", "./a"), "the build command is empty");
    for (config, part) in [
        ("biuld = 'make'", "did you mean `build`?"),
        ("tolerance = 0.1", "belongs under [answer]"),
        ("[answer]\nrun = 'x'", "belongs above the first [table]"),
        ("[env]\ncheck = 'exit 1'", "`check` is under [env]; move it under [answer]"),
        ("args = true", "write a string, or a list"),
        ("[answer]\nignore = ['(']", "needs regular expressions"),
        ("version = 2\nnovel = 1", "from a later acctune"),
        ("\nbuild = 3", "line 2"),
        (&" ".repeat(5 << 20), "over the limit of 4 MiB"),
    ] {
        scene.write("acctune.toml", config);
        refuses(&folder(), part);
    }
}

#[test]
fn extensions_that_gcc_does_not_know_are_built_all_the_same() {
    let fortran = "      program p\n!$acc wait\n      print '(a)', 'sum 4950'\n      end\n";
    for (name, text) in [("sum.C++", SUM), ("sum.Cc", SUM), ("sum.For", fortran)] {
        let scene = Scene::new(&[(name, text)]);
        assert_eq!(output(&mut scene.slot(&files(&[name])), &[]), "sum 4950", "{name}");
    }
}

#[test]
fn a_name_in_latin_1_is_refused_only_where_it_would_have_to_be_text() {
    let scene = Scene::new(&[("sum.c", SUM)]);
    scene.shell(r#"d=$(printf 'd\351'); mkdir "$d"; cp sum.c "$d"; cp sum.c "$d.c""#);
    let name = |bytes| PathBuf::from(OsStr::from_bytes(bytes));
    let named = ProjectOptions { paths: vec![name(b"d\xe9.c")], ..folder() };
    assert_says(scene.resolve(&named).unwrap_err(), r#""d\xE9.c" is not in UTF-8"#);
    let inside = scene.root.join(name(b"d\xe9"));
    assert_eq!(Project::resolve(&folder(), &inside).unwrap().sources, [Path::new("sum.c")]);
    let including = ProjectOptions { flags: Some("-I.".into()), ..folder() };
    assert_says(Project::resolve(&including, &inside).unwrap_err(), "is not in UTF-8");
}

#[test]
fn values_of_a_configuration_are_read_as_they_are_meant() {
    let scene = Scene::new(&[("sum.c", SUM), ("other.c", SUM)]);
    let identity = |config: &str| {
        scene.write("acctune.toml", config);
        scene.resolve(&folder()).unwrap().identity()
    };
    let home = std::env::var("HOME").unwrap();
    let clean = identity(&format!(
        "sources = ['sum.c']\nargs = ['100', '0.5']\nflags = ['-DA', '-I{home}/x']\n\
         [answer]\nignore = ['^a']\n[env]\nN = '4'"
    ));
    for flags in ["'-DA\u{a0}-I~/x'", "['-DA\u{a0}-I$HOME/x']", "\u{a0}'-DA -I${HOME}/x'"] {
        for args in ["[100, 0.5]", "'100 0.5'"] {
            let config = format!(
                "sources = 'sum.c'\nargs = {args}\nflags ={flags}\n[answer]\nignore = '^a'\n[env]\nN = 4"
            );
            assert_eq!(identity(&config), clean, "{config}");
        }
    }
}

#[test]
fn named_sources_obey_the_configuration_beside_them_unless_it_is_another_programs() {
    let helper =
        "void f(int *a) {\n#pragma acc parallel loop\nfor (int i = 0; i < 9; i++) a[i] = i;\n}";
    let scene = Scene::new(&[("sum.c", SUM), ("other.c", SUM), ("helper.c", helper)]);
    scene.write("acctune.toml", "sources = ['sum.c', 'helper.c']\nflags = '-DSCALE=2'");
    assert_eq!(scene.resolve(&files(&["helper.c"])).unwrap().sources, [Path::new("helper.c")]);
    assert_eq!(output(&mut scene.slot(&files(&["helper.c"])), &[]), "sum 9900");
    assert_eq!(output(&mut scene.slot(&files(&["other.c"])), &[]), "sum 4950");
    assert_says(scene.resolve(&files(&["other.c"])).unwrap().warnings.concat(), "is not used");

    scene.write("acctune.toml", "build = 'gcc -fopenacc -DSCALE=3 sum.c -o app'");
    assert_eq!(output(&mut scene.slot(&files(&["sum.c"])), &[]), "sum 14850");
}

#[test]
fn the_identity_follows_stdin_and_the_contents_of_a_large_input() {
    let scene = Scene::new(&[("sum.c", SUM)]);
    let project = |first: u8| {
        scene.write("mesh.bin", [vec![first], vec![0; 17 << 20]].concat());
        scene.resolve(&ProjectOptions { args: vec!["mesh.bin".into()], ..folder() }).unwrap()
    };
    let mut piped = project(1);
    piped.set_stdin(b"3\n".into());
    assert_eq!(project(1).identity(), project(1).identity());
    assert!(![project(9).identity(), piped.identity()].contains(&project(1).identity()));
}

#[test]
fn a_source_folder_that_also_holds_a_report_loses_only_the_report() {
    let ours = ["src/journal.jsonl", "src/report.json", "old/journal.jsonl", "old/report.json"];
    let scene = Scene::new(&[("src/sum.c", SUM)]);
    ours.iter().for_each(|name| scene.write(name, "{}"));
    let mut slot = scene.slot(&commands("gcc -fopenacc src/sum.c -o app", "./app; ls src"));
    assert_eq!(output(&mut slot, &[]), "sum 4950\nsum.c");
    assert!(!slot.root().join("old").exists());
}

#[test]
fn what_a_copy_lacks_is_known() {
    let source = format!("{SUM}const char *folder = \"data\";");
    let scene = Scene::new(&[("sum.c", &source), ("notes.txt", ""), ("data/step1", "")]);
    scene.write("../shared.dat", "");
    let project = scene.resolve(&files(&["sum.c"])).unwrap();
    let gap =
        |said: &str| project.gap(said).map(|gap| (gap.is_the_cause, gap.to_string())).unwrap();
    assert!(matches!(gap(""), (false, text) if text.contains("lacks data/step1, notes.txt.")));
    assert!(matches!(gap("cannot open './data/step1'"), (true, text) if text.contains("`inputs`")));
    assert!(matches!(gap("../shared.dat: No such file"), (true, text) if text.contains("make -C")));
    assert_eq!(scene.resolve(&folder()).unwrap().gap(""), None);
}

#[test]
fn a_source_that_is_linked_from_outside_is_warned_of() {
    let scene = Scene::new(&[("../shared.c", SUM)]);
    scene.shell("ln -s ../shared.c sum.c");
    assert_says(scene.resolve(&folder()).unwrap().warnings.concat(), "--follow-links");
}
