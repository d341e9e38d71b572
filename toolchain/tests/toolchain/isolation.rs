//! Nothing that a build or a run does may reach the user's files, or the next run.

use std::os::unix::fs::{MetadataExt, PermissionsExt};

use super::*;

const BUILD: &str = "gcc -fopenacc sum.c -o app";

/// Each entry's name, mode, size and time, under the folder that holds the root.
fn listing(scene: &Scene) -> String {
    let find = "find . -mindepth 1 -name acctune.out -prune -o ! -name project -printf '%p %m %s %T@\\n' | sort";
    let command = acctune_process::Command::shell(find).dir(scene.folder.path());
    command.run().unwrap().stdout_text().into()
}

#[test]
fn writes_through_links_and_absolute_paths_stay_in_the_copy() {
    let scene = Scene::new(&[("sum.c", SUM), ("../far/in", "far\n"), ("near", "near\n")]);
    let root = scene.root.display();
    scene.write("Makefile", format!("HERE={root}\nall:\n\tcd $(HERE) && {BUILD}\n"));
    scene.shell(
        "ln -s ../far out; ln -s $PWD/near in; ln -s ../far/new loose; ln -s .. up; ln -s l l",
    );
    let before = listing(&scene);
    let run = format!("cat out/in in; for f in out/in in loose '{root}/near'; do echo x >$f; done");
    let mut slot = scene.slot(&commands(&format!("make -C {root}"), &run));
    for _ in 0..2 {
        assert_eq!(output(&mut slot, &[]), "far\nnear");
    }
    assert_eq!(listing(&scene), before);
}

#[test]
fn a_large_input_is_shared_until_a_run_writes_to_it() {
    let scene = Scene::new(&[("sum.c", SUM), ("big", &"a".repeat(2 << 20))]);
    let before = listing(&scene);
    let inode = |folder: &Path| fs::metadata(folder.join("big")).unwrap().ino();
    let workspace = scene.workspace(&commands(BUILD, "wc -c <big; echo >>big"));
    let mut slots = [workspace.slot(), workspace.slot()];
    for slot in &mut slots {
        assert_eq!(slot.build(&Overlay::new(), &BuildOptions::default()).unwrap(), Build::Built);
    }
    assert_eq!(inode(slots[0].root()), inode(slots[1].root()));
    assert_ne!(inode(slots[0].root()), inode(&scene.root));
    for index in [0, 1, 0] {
        assert_eq!(slots[index].run(None).unwrap().stdout, b"2097152\n");
    }
    assert_eq!(listing(&scene), before);
}

#[test]
fn each_run_reports_the_files_that_it_wrote_itself() {
    let scene = Scene::new(&[("sum.c", SUM), ("log", "old\n"), ("stale.out", "1")]);
    let mut slot = scene.slot(&commands(BUILD, "./app >>log; mkdir new; pwd >new/where"));
    output(&mut slot, &[]);
    let written = overlay(&[("log", "old\nsum 4950\n"), ("new/where", ".\n")]);
    assert_eq!(slot.run(None).unwrap().files, written);
}

#[test]
fn odd_names_and_a_read_only_tree_work_like_any_other() {
    let name = "-a b'$(touch x);é.c";
    let scene = Scene::named("it's $HOME; `x` é:%", &[(name, SUM)]);
    fs::set_permissions(scene.root.join(name), fs::Permissions::from_mode(0o444)).unwrap();
    let by_path = format!("gcc -fopenacc {}/*.c -o app", scene.root.display());
    let quoted = format!("cd \"{}\" && gcc -fopenacc ./*.c -o app", scene.root.display());
    for options in [files(&[name]), commands(&by_path, "./app"), commands(&quoted, "./app")] {
        let project = scene.resolve(&options).unwrap();
        let workspace = Workspace::new(&project, &scene.root.join("acctune.out"), Target::Host);
        let mut slot = workspace.unwrap().slot();
        assert_eq!(output(&mut slot, &[]), "sum 4950");
        assert_eq!(fs::metadata(slot.root().join(name)).unwrap().mode() & 0o200, 0o200);
        assert_eq!(output(&mut slot, &[(name, &scaled(2))]), "sum 9900");
    }
    assert_eq!(fs::read_dir(&scene.root).unwrap().count(), 2);
}

#[test]
fn ignored_files_come_along_and_history_and_results_do_not() {
    let scene = Scene::new(&[
        ("sum.c", SUM),
        (".gitignore", "local.mk"),
        ("local.mk", ""),
        (".git/HEAD", ""),
        ("old/report.json", ""),
        ("old/journal.jsonl", ""),
        ("out/x", ""),
    ]);
    let options = ProjectOptions { out: Some("out".into()), ..commands(BUILD, "LC_ALL=C ls -A") };
    assert_eq!(output(&mut scene.slot(&options), &[]), ".gitignore\napp\nlocal.mk\nsum.c");
}

#[test]
fn an_overlay_cannot_leave_the_copy_and_the_copy_does_not_outlive_its_slot() {
    let scene = Scene::new(&[("sum.c", SUM)]);
    let mut slot = scene.slot(&folder());
    for path in ["../x.c", scene.root.join("sum.c").to_str().unwrap()] {
        let build = slot.build(&overlay(&[(path, "")]), &BuildOptions::default());
        assert_says(build.unwrap_err(), "outside the project");
    }
    drop(slot);
    assert_eq!(fs::read_dir(scene.root.join("acctune.out")).unwrap().count(), 0);
}

#[test]
fn a_workspace_left_by_a_kill_is_cleared_away_and_a_live_one_is_not() {
    let scene = Scene::new(&[("sum.c", SUM)]);
    let live = scene.workspace(&folder());
    scene.shell(
        "cp -r acctune.out/acctune-* acctune.out/acctune-killed; mkdir acctune.out/acctune-mine",
    );
    let _next = scene.workspace(&folder());
    assert!(live.folder().exists() && live.folder().with_file_name("acctune-mine").exists());
    assert!(!live.folder().with_file_name("acctune-killed").exists());
}

#[test]
fn git_in_a_copy_does_not_find_the_users_repository() {
    let scene = Scene::new(&[("sum.c", SUM)]);
    scene.shell("git init -q && git -c user.name=test -c user.email= commit -q --allow-empty -m a");
    let options = commands(BUILD, "git rev-parse HEAD || echo none");
    assert_eq!(scene.resolve(&options).unwrap().commit.unwrap().len(), 40);
    assert_eq!(output(&mut scene.slot(&options), &[]), "none");
}

#[test]
fn a_makefile_that_names_the_root_through_a_link_builds_the_copy() {
    let scene = Scene::new(&[("sum.c", SUM)]);
    scene.shell("ln -s . ../home");
    let link = scene.root.with_file_name("home/project");
    scene.write(
        "Makefile",
        format!("SRC = {}\napp: $(SRC)/sum.c\n\tgcc -fopenacc $< -o $@\n", link.display()),
    );
    assert_eq!(output(&mut scene.slot(&folder()), &[("sum.c", &scaled(2))]), "sum 9900");
}

#[test]
fn every_copy_has_the_files_as_they_were_at_the_start() {
    let scene = Scene::new(&[("sum.c", SUM), ("step1", "old")]);
    let workspace = scene.workspace(&commands("gcc -fopenacc sum.c -o app", "cat step*"));
    scene.write("step1", "new");
    assert_eq!(output(&mut workspace.slot(), &[]), "old");
}
