use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use acctune_cuda::{AssembleError, Settings, assemble};
use acctune_process::Command;

use crate::tools::{PTXAS_12, PTXAS_13, objects, succeed};

const HOPPER: (u32, u32) = (9, 0);

/// What nvlink makes of some cubins.
struct Linked {
    /// For each kernel, a line such as `used 24 registers, used 0 barriers, 0 stack, 280 bytes smem`.
    kernels: BTreeMap<String, String>,
    /// The names of the variables in global memory, in order.
    variables: Vec<String>,
}

fn link(cubins: &[PathBuf]) -> Linked {
    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("linked.cubin");
    let nvlink = Command::new(PTXAS_13.path.with_file_name("nvlink"));
    let log = succeed(nvlink.args(["-v", "-arch=sm_90", "-o"]).arg(&output).args(cubins));
    let kernels = log.split("Function properties for '").skip(1).map(|text| {
        let (name, rest) = text.split_once('\'').unwrap();
        let used = rest[rest.find("used").unwrap()..].lines().next().unwrap();
        (name.to_owned(), used.to_owned())
    });
    let symbols = succeed(Command::new("readelf").arg("-sW").arg(&output));
    let variables = symbols.lines().filter(|line| line.contains(" OBJECT "));
    let mut variables: Vec<_> =
        variables.filter_map(|line| line.split(' ').next_back().map(str::to_owned)).collect();
    variables.sort();
    Linked { kernels: kernels.collect(), variables }
}

fn unsplit(objects: &[&str], folder: &Path) -> Vec<PathBuf> {
    let cubins = objects.iter().enumerate().map(|(index, ptx)| {
        let [input, output] = ["ptx", "cubin"].map(|end| folder.join(format!("{index}.{end}")));
        fs::write(&input, ptx).unwrap();
        let ptxas = Command::new(&PTXAS_13.path).args(["-c", "-arch=sm_90"]);
        succeed(ptxas.arg(input).arg("-o").arg(&output));
        output
    });
    cubins.collect()
}

fn defaults(_: &str) -> Settings {
    Settings::new(PTXAS_13.clone())
}

/// Puts each kernel in a part of its own, with settings that change nothing.
fn apart(entry: &str) -> Settings {
    let ordinal: u32 = entry.rsplit('$').next().unwrap().parse().unwrap();
    Settings {
        opt_level: (ordinal & 1 == 1).then_some(3),
        fmad: (ordinal & 2 == 2).then_some(true),
        ..defaults(entry)
    }
}

fn registers(used: &str) -> u32 {
    used.split(' ').nth(1).unwrap().parse().unwrap()
}

#[test]
fn the_parts_link_to_the_same_kernels_and_variables_as_the_whole() {
    let cache = tempfile::tempdir().unwrap();
    let whole = link(&unsplit(&objects(), cache.path()));
    assert_eq!(whole.kernels.len(), 5);
    for settings in [defaults, apart] {
        let assembled = assemble(&objects(), HOPPER, &settings, None, cache.path()).unwrap();
        let parts = link(&assembled.cubins);
        assert_eq!(parts.kernels, whole.kernels);
        for name in ["table", "totals", "__reduction_lock"] {
            assert_eq!(parts.variables.iter().filter(|found| *found == name).count(), 1, "{name}");
        }
        let leaf = "main$_omp_fn$1";
        assert_eq!(assembled.entries[leaf].registers, registers(&whole.kernels[leaf]));
        assert_eq!(assembled.entries.len(), 5);

        let again = assemble(&objects(), HOPPER, &settings, None, cache.path()).unwrap();
        assert_eq!(again.cached, again.cubins.len());
        assert_eq!((again.cubins, again.entries), (assembled.cubins, assembled.entries));
    }
}

#[test]
fn threads_that_want_the_same_parts_make_each_once() {
    let (cache, objects) = (tempfile::tempdir().unwrap(), objects());
    let work = || assemble(&objects, HOPPER, &apart, None, cache.path()).unwrap();
    let all = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(work)).map(|it| it.join().unwrap())
    });
    let made: usize = all.iter().map(|it| it.cubins.len() - it.cached).sum();
    assert_eq!(made, all[0].cubins.len());
    assert!(all.iter().all(|it| it.entries == all[0].entries && it.entries.len() == 5));
}

#[test]
fn a_cap_and_another_version_reach_one_kernel_and_what_it_calls() {
    let cache = tempfile::tempdir().unwrap();
    let (capped, free) = ("main$_omp_fn$0", "main$_omp_fn$2");
    let settings = |entry: &str| match entry == capped {
        true => Settings { max_registers: Some(24), ..Settings::new(PTXAS_12.clone()) },
        false => defaults(entry),
    };
    let assembled = assemble(&objects(), HOPPER, &settings, None, cache.path()).unwrap();
    let linked = link(&assembled.cubins);
    assert_eq!(registers(&linked.kernels[capped]), 24);
    assert!(registers(&linked.kernels[free]) > 24);
}

#[test]
fn kernels_that_are_left_out_keep_their_names() {
    let cache = tempfile::tempdir().unwrap();
    let kept = "main$_omp_fn$1";
    let assembled = assemble(&objects(), HOPPER, &defaults, Some(&[kept]), cache.path()).unwrap();
    assert_eq!(assembled.entries.keys().collect::<Vec<_>>(), [kept]);
    let linked = link(&assembled.cubins);
    assert_eq!(linked.kernels.len(), 5);
    assert!(registers(&linked.kernels["main$_omp_fn$0"]) < registers(&linked.kernels[kept]));
}

#[test]
fn private_variables_of_one_name_stay_apart_and_opcodes_are_not_renamed() {
    let object = |entry: &str, rest: &str| {
        format!(
            ".version 7.0\n.target sm_80\n.address_size 64\n.global .u32 count[1];\n{rest}\n\
             .entry {entry} ()\n{{\n.reg .u32 %r;\natom.global.add.u32 %r,[count],1;\ncall exit;\nret;\n}}\n"
        )
    };
    let first = object("f$0", ".visible .func exit\n{\nexit;\n}");
    let second = object("f$1", ".extern .func exit;");
    let cache = tempfile::tempdir().unwrap();
    let assembled = assemble(&[&first, &second], HOPPER, &apart, None, cache.path()).unwrap();
    let linked = link(&assembled.cubins);
    assert_eq!(linked.variables.iter().filter(|name| name.starts_with("count")).count(), 2);
}

#[test]
fn bad_ptx_is_refused_with_the_kernels_name_and_is_not_cached() {
    let ptx = ".version 7.0\n.target sm_80\n.address_size 64\n.entry k ()\n{\nnonsense %r1;\n}\n";
    let cache = tempfile::tempdir().unwrap();
    let error = assemble(&[ptx], HOPPER, &defaults, None, cache.path()).unwrap_err();
    let AssembleError::Refused { entries, log, .. } = error else { panic!("{error}") };
    assert_eq!(entries, ["k"]);
    assert!(log.contains("nonsense"), "{log}");
    assert!(assemble(&[ptx], HOPPER, &defaults, None, cache.path()).is_err());
}
