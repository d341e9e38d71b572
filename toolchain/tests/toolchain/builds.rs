//! The user's own builds, with their usual flaws.

use std::time::Duration;

use acctune_toolchain::{ErrorKind, Family, Settings};

use super::*;

const MAKEFILE: &str = "app: sum.o other.o\n\tgcc -fopenacc $^ -o $@\n\
                        %.o: %.c\n\tgcc -fopenacc -DFROM_MAKE -c $<\n";

fn made(makefile: &str) -> Scene {
    Scene::new(&[("sum.c", SUM), ("other.c", "int other;"), ("Makefile", makefile)])
}

#[test]
fn make_compiles_only_what_an_overlay_changed_and_the_cache_spares_the_rest() {
    let scene = made(MAKEFILE);
    let mut slot = scene.slot(&folder());
    assert_eq!(output(&mut slot, &[]), "sum 4950");
    assert_eq!((slot.run_line().as_str(), slot.compiler().unwrap().family), ("./app", Family::Gcc));
    let command = &slot.compile_commands()[0];
    assert!(command.file == Path::new("sum.c") && command.flags.contains(&"-DFROM_MAKE".into()));
    assert_eq!(output(&mut slot, &[("sum.c", &scaled(2))]), "sum 9900");
    assert!(slot.build_log().contains("sum.c") && !slot.build_log().contains("other.c"));
    assert_eq!(output(&mut slot, &[]), "sum 4950");
    assert_eq!(slot.build_log(), "");
    assert_eq!(output(&mut slot, &[("other.c", "int changed;")]), "sum 4950");
}

#[test]
fn a_failed_build_neither_runs_nor_spoils_the_next() {
    let scene = made(MAKEFILE);
    let mut slot = scene.slot(&folder());
    output(&mut slot, &[]);
    let doubled = scaled(2);
    assert_says(failure(&mut slot, &[("sum.c", &doubled), ("other.c", "!")]), "other.c:1:1: error");
    assert!(slot.run_command().is_err());
    assert_eq!(output(&mut slot, &[("sum.c", &doubled)]), "sum 9900");
    output(&mut slot, &[("sum.c", &scaled(3))]);
    assert!(!slot.build_log().contains("other.c"));
}

#[test]
fn a_header_that_make_does_not_know_of_is_still_seen() {
    let scene = made(MAKEFILE);
    scene.write("sum.c", format!("#include \"scale.h\"\n{SUM}"));
    scene.write("scale.h", "");
    let mut slot = scene.slot(&folder());
    output(&mut slot, &[]);
    assert_eq!(output(&mut slot, &[("scale.h", "#define SCALE 2")]), "sum 9900");
}

#[test]
fn a_makefile_without_prerequisites_never_runs_a_stale_program() {
    let scene = made("app:\n\tgcc -fopenacc sum.c -o app\n");
    scene.shell("gcc -DSCALE=7 sum.c -o app");
    let mut slot = scene.slot(&commands("make", "./app"));
    assert_eq!(output(&mut slot, &[]), "sum 4950");
    assert_eq!(output(&mut slot, &[("sum.c", &scaled(2))]), "sum 9900");
}

#[test]
fn stale_objects_are_rebuilt_and_supplied_ones_are_kept() {
    let scene = made(MAKEFILE);
    scene.shell("gcc -DSCALE=7 -c sum.c other.c && gcc *.o -o app && rm other.c && touch *.o app");
    assert_eq!(output(&mut scene.slot(&folder()), &[]), "sum 4950");
}

#[test]
fn a_build_that_hides_a_failed_compilation_has_failed() {
    let scene = made("app: sum.c\n\t-gcc -fopenacc -c sum.c\n\tgcc -fopenacc sum.o -o app\n");
    let mut slot = scene.slot(&folder());
    output(&mut slot, &[]);
    assert_says(failure(&mut slot, &[("sum.c", "!")]), "status 0, but the compiler failed");
    assert_says(failure(&mut scene.slot(&commands("true", "./app")), &[]), "made no program");
}

#[test]
fn one_call_for_many_sources_compiles_only_what_changed() {
    // Each compilation of a file leaves its warning in the log.
    let module = "#warning module\nmodule m\n integer, parameter :: n = 1\ncontains\n \
                  integer function f()\n  f = 10\n end function\nend module\n";
    let main = "#warning main\nprogram p\n use m\n!$acc wait\n print '(i0)', n + f()\nend\n";
    let scene = Scene::new(&[("m.F90", module), ("p.F90", main)]);
    let build = "mpif90 -fopenacc m.F90 p.F90 -o app.x; echo done";
    let mut slot = scene.slot(&commands(build, "./app.x"));
    assert_eq!(output(&mut slot, &[]), "11");
    assert_eq!(slot.compile_commands().len(), 2);
    assert_eq!(output(&mut slot, &[("m.F90", &module.replace("10", "20"))]), "21");
    assert!(slot.build_log().contains("module") && !slot.build_log().contains("main"));
    assert_eq!(output(&mut slot, &[("m.F90", &module.replace("n = 1", "n = 2"))]), "12");
    let broken = main.replace("use m", "use");
    assert_says(failure(&mut slot, &[("p.F90", &broken)]), "p.F90:3:");

    let mut slot = scene.slot(&commands(&format!("rm -f *.mod; {build}"), "./app.x"));
    output(&mut slot, &[]);
    assert_eq!(output(&mut slot, &[("p.F90", &main.replace("n + ", "n - "))]), "-9");
}

#[test]
fn sources_that_are_compiled_side_by_side_see_the_modules_before_them() {
    let module = |name: &str, inside: &str| format!("module {name}\n{inside}\nend module\n");
    let constant = |value: u32| module("k", &format!("integer, parameter :: n = {value}"));
    let user = module("m", "use k\ncontains\ninteger function f()\nf = 10*n\nend function");
    let main = "program p\nuse m\n!$acc wait\nprint '(i0)', f()\nend\n";
    let files = [("k.f90", &*constant(1)), ("m.f90", &user), ("l.f90", ""), ("p.f90", main)];
    let scene = Scene::new(&[&files[..], &[("c.c", "int c;")]].concat());
    let build = "gfortran -fopenacc c.c k.f90 m.f90 l.f90 p.f90 -o app.x";
    let mut slot = scene.slot(&commands(build, "./app.x"));
    let wide = BuildOptions { compilers: 4, ..Default::default() };
    assert_eq!(output_with(&mut slot, &[], &wide), "10");
    assert_eq!(output_with(&mut slot, &[("k.f90", &constant(2))], &wide), "20");
    assert_eq!(
        output_with(&mut slot, &[("k.f90", &constant(3)), ("l.f90", &constant(4))], &wide),
        "30"
    );
    for broken in [("c.c", "int c = ;"), ("m.f90", "module m\nuse\nend\n")] {
        let Build::Failed { log } = slot.build(&overlay(&[broken]), &wide).unwrap() else {
            panic!()
        };
        assert_eq!(
            log.lines().filter(|line| line.starts_with(&format!("{}:", broken.0))).count(),
            1,
            "{log}"
        );
    }
    assert_eq!(output_with(&mut slot, &[], &wide), "10");
}

/// Builds these sources in one call, and then with the `1` in the first changed. The last prints it.
fn a_changed_module_reaches_the_program(sources: &[(&str, &str)], more: &[(&str, &str)]) {
    let scene = Scene::new(&[sources, more].concat());
    let names = sources.iter().map(|(name, _)| format!("'{name}'")).collect::<Vec<_>>().join(" ");
    let build = format!("gfortran -fopenacc {names} -o app.x");
    for compilers in [1, 8] {
        let options = BuildOptions { compilers, ..Default::default() };
        let mut slot = scene.slot(&commands(&build, "./app.x"));
        assert_eq!(output_with(&mut slot, &[], &options), "1", "{sources:?}");
        let changed = [(sources[0].0, &*sources[0].1.replace('1', "2"))];
        assert_eq!(output_with(&mut slot, &changed, &options), "2", "{sources:?}");
    }
}

#[test]
fn a_module_is_followed_however_it_is_defined_and_used() {
    let constant = "integer, parameter :: n = 1\nend module\n";
    let main = |uses: &str| format!("      program p\n{uses}\n      print '(i0)', n\n      end\n");
    let (plain, user) = (format!("module deep\n{constant}"), main("use deep"));
    let other = ("other.f90", "subroutine other\nend\n");
    let kernel = ("kernel.c", "void f(void) {\n#pragma acc serial\n;\n}\n");
    let included = [("use.inc", "use deep\n"), ("head.inc", "module deep\n")];
    for head in [
        "MODULE Deep ! the module\r",
        "\u{feff}module deep",
        "module &\n  deep",
        "moduledeep",
        "module first; end module; module deep",
        "module deep; implicit none",
        "include 'head.inc'",
    ] {
        let module = format!("{head}\n{constant}");
        let sources = [("a b.f90", &*module), other, kernel, ("p.f90", &user)];
        a_changed_module_reaches_the_program(&sources, &included);
    }
    for (name, uses) in [
        ("p.f90", "USE, NON_INTRINSIC :: DEEP, ONLY: N"),
        ("p.f90", "use de&\n  &ep"),
        ("p.f90", "include 'use.inc'"),
        ("p.F90", "#include \"use.inc\""),
        ("p.f", "      use d e e p"),
        ("p.f90", "use relay"),
    ] {
        let relay = ("relay.f90", "module relay\nuse deep\nend module\n");
        let sources = [("m.f90", &*plain), relay, kernel, (name, &main(uses))];
        a_changed_module_reaches_the_program(&sources, &included);
    }
}

#[test]
fn a_changed_module_spares_the_sources_that_do_not_name_it() {
    // Each compilation of a file leaves a warning with its name in the log.
    let warns =
        |name: &str, uses: &str| format!("subroutine {name}\n{uses}\ninteger unused\nend\n");
    let module = "module m\ninteger, parameter :: n = 1\nend module\n";
    let main = "use m\n!$acc wait\nprint '(i0)', n\nend\n";
    let (user, other) = (warns("user", "use m"), warns("other", ""));
    let files = [("m.f90", module), ("user.f90", &user), ("other.f90", &other), ("p.f90", main)];
    let scene = Scene::new(&files);
    let build = "gfortran -fopenacc -Wunused m.f90 user.f90 other.f90 p.f90 -o app.x";
    let mut slot = scene.slot(&commands(build, "./app.x"));
    output(&mut slot, &[]);
    assert!(slot.build_log().contains("other.f90"));
    assert_eq!(output(&mut slot, &[("m.f90", &module.replace('1', "2"))]), "2");
    assert!(slot.build_log().contains("user.f90") && !slot.build_log().contains("other.f90"));
}

#[test]
fn a_cmake_folder_that_the_user_configured_builds_the_copy() {
    let lists = "cmake_minimum_required(VERSION 3.13)\nproject(sum C)\nadd_executable(app sum.c)\n";
    let scene = Scene::new(&[("sum.c", SUM), ("CMakeLists.txt", lists)]);
    scene.shell("cmake -S . -B b -DCMAKE_C_FLAGS='-fopenacc -DSCALE=2'");
    let mut slot = scene.slot(&commands("make -C b", "b/app"));
    assert_eq!(output(&mut slot, &[]), "sum 9900");
    assert_eq!(output(&mut slot, &[("sum.c", &SUM.replace("100", "3"))]), "sum 6");
    assert_eq!(slot.compile_commands().len(), 1);
    assert!(!scene.root.join("b/app").exists());

    scene.shell("rm -r b");
    let detected = ProjectOptions { flags: Some("-fopenacc".into()), ..folder() };
    assert_eq!(output(&mut scene.slot(&detected), &[]), "sum 4950");
}

#[test]
fn settings_and_flags_reach_the_compiler_and_rebuild_everything() {
    let text = format!("#ifdef __FAST_MATH__\n#define SCALE 2\n#endif\n{SUM}");
    let scene = made(MAKEFILE);
    scene.write("sum.c", text);
    let settings = Settings { fast_math: Some(true), ..Default::default() };
    let fast = BuildOptions { settings, ..Default::default() };
    let tripled = BuildOptions { flags: vec!["-DSCALE=('c'-'`')".into()], ..Default::default() };
    for options in [folder(), files(&["sum.c"])] {
        let mut slot = scene.slot(&options);
        assert_eq!(output(&mut slot, &[]), "sum 4950");
        assert_eq!(output_with(&mut slot, &[], &fast), "sum 9900");
        assert_eq!(output_with(&mut slot, &[], &tripled), "sum 14850");
        assert_eq!(output(&mut slot, &[]), "sum 4950");
    }
}

#[test]
fn a_compiler_called_by_its_path_is_learnt_from_the_database_and_takes_no_flags() {
    let gcc = acctune_toolchain::find_compilers().into_iter().find(|c| c.family == Family::Gcc);
    let gcc = gcc.unwrap().drivers.pop_first().unwrap().1;
    let scene = made("");
    let database =
        r#"[{"directory": "@", "command": "gcc -fopenacc -DN=1 -c sum.c", "file": "sum.c"}]"#;
    scene.write("compile_commands.json", database.replace('@', scene.root.to_str().unwrap()));
    let build = format!("{} -fopenacc sum.c -o app", gcc.display());
    let mut slot = scene.slot(&commands(&build, "./app"));
    output(&mut slot, &[]);
    assert_eq!(slot.compile_commands()[0].flags, ["-fopenacc", "-DN=1"]);
    let options = BuildOptions { flags: vec!["-DSCALE=2".into()], ..Default::default() };
    assert_says(format!("{:?}", slot.build(&Overlay::new(), &options)), "cannot add flags");
}

#[test]
fn of_several_programs_the_one_with_openacc_runs() {
    let scene = made("all:\n\tgcc -DSCALE=0 sum.c -o a\n\tgcc -fopenacc sum.c -o b\n");
    assert_eq!(output(&mut scene.slot(&folder()), &[]), "sum 4950");
    scene.write("Makefile", "all:\n\tgcc -fopenacc sum.c -o a\n\tcp a b\n");
    let mut slot = scene.slot(&folder());
    assert_eq!(slot.build(&Overlay::new(), &BuildOptions::default()).unwrap(), Build::Built);
    assert_says(slot.run_command().unwrap_err(), "several programs (a, b); choose one");
}

#[test]
fn a_build_that_cannot_work_says_why() {
    let scene = made("include ../rules.mk\n");
    let error = |build| {
        let mut slot = scene.slot(&commands(build, "./app"));
        slot.build(&Overlay::new(), &BuildOptions::default()).unwrap_err()
    };
    assert_eq!(error("gfortran-1 sum.f90").kind, ErrorKind::Lacking);
    assert_says(error("gcc sum.c -o app"), "without switching OpenACC on");
    assert_says(failure(&mut scene.slot(&folder()), &[]), "copies only the project's folder");
    let hurried = BuildOptions { deadline: Some(Duration::from_millis(20)), ..Default::default() };
    let build = scene.slot(&commands("sleep 600", "./app")).build(&Overlay::new(), &hurried);
    let Build::Failed { log } = build.unwrap() else { panic!("it was built") };
    assert!(
        log.starts_with("the build ran past its time limit of") && log.contains("--time-limit")
    );
}

#[test]
fn a_full_disk_is_recognised_whatever_language_the_users_tools_speak() {
    let tool =
        r#"[ "$LANGUAGE" = de ] && echo 'Kein Platz' || echo 'No space left on device'; false"#;
    let scene = Scene::new(&[("sum.c", SUM), ("acctune.toml", "env.LANGUAGE = 'de'")]);
    let build =
        scene.slot(&commands(tool, "./app")).build(&Overlay::new(), &BuildOptions::default());
    assert_says(build.unwrap_err(), "a disk filled up");
}

#[test]
fn slots_build_side_by_side() {
    let scene = made(MAKEFILE);
    let workspace = &scene.workspace(&folder());
    std::thread::scope(|scope| {
        for scale in 1..=4 {
            scope.spawn(move || {
                let found = output(&mut workspace.slot(), &[("sum.c", &scaled(scale))]);
                assert_eq!(found, format!("sum {}", 4950 * scale));
            });
        }
    });
}

#[test]
fn ranks_under_mpirun_all_report() {
    let config = "build = 'mpicc -fopenacc sum.c -o app'\nrun = 'mpirun --oversubscribe -n 2 ./app'\n\
                  [env]\nOMPI_ALLOW_RUN_AS_ROOT = '1'\nOMPI_ALLOW_RUN_AS_ROOT_CONFIRM = '1'\n";
    let scene = Scene::new(&[("sum.c", SUM), ("acctune.toml", config)]);
    let mut slot = scene.slot(&folder());
    assert_eq!(output(&mut slot, &[]), "sum 4950\nsum 4950");
    assert!(slot.compile_commands()[0].openacc);
}
