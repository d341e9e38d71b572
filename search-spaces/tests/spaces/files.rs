use acctune_loops::Dialect;
use acctune_spaces::{CudaVersions, DeviceLimits, KernelSpace, PRESETS, Spec, ToolchainAxes};

use crate::nests::*;

const VERSION_1: &str = include_str!("version-1.toml");

fn size(spec: &Spec) -> u64 {
    let structures = [structure("as-written", vec![rows()])];
    KernelSpace::new(&structures, spec, &DeviceLimits::default(), Dialect::Gcc).unwrap().size()
}

#[test]
fn version_1_still_reads() {
    let spec = Spec::parse(VERSION_1, "space.toml").unwrap();
    let axes = ToolchainAxes {
        cuda: CudaVersions::Listed(vec!["12.8".into(), "13.0".into()]),
        compiler: vec!["gcc-13".into()],
        max_registers: vec![32, 64],
        opt_level: vec![2, 3],
        fma: vec![false],
        fast_math: vec![true],
    };
    assert_eq!(spec.toolchains, axes);
    assert_eq!(size(&spec), 8 * (2 + 6 + 2 + 6));
}

#[test]
fn a_kernel_table_replaces_lists_and_adds_constraints_for_that_kernel_alone() {
    let spec = Spec::parse(VERSION_1, "space.toml").unwrap();
    assert_eq!(spec.kernel_names().collect::<Vec<_>>(), ["l_14"]);
    let own = spec.for_kernel(|name| name == "l_14");
    assert_eq!((size(&own), &own.toolchains.cuda), (7 * 4, &CudaVersions::AllFound));
    assert_eq!(size(&spec.for_kernel(|name| name == "l_22")), size(&spec));
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let windows = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    assert_eq!(Spec::parse(&windows, "a"), Spec::parse(VERSION_1, "a"));
    let error = Spec::parse("\u{feff}version = 1\r\nnum_gangs = [4, 0]\r\n", "a").unwrap_err();
    let expected = "a:2:17: `num_gangs` takes whole numbers from 1 to 2147483647\n    num_gangs = [4, 0]\n                    ^";
    assert_eq!(error.to_string(), expected);
}

#[test]
fn a_file_in_utf_16_or_latin_1_is_the_same_space() {
    let text = format!("# Größen\n{VERSION_1}");
    let utf_16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin_1: Vec<u8> = text.chars().map(|letter| letter as u8).collect();
    for bytes in [utf_16, latin_1] {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        assert_eq!(Spec::load(file.path()), Spec::parse(VERSION_1, "a"));
    }
}

#[test]
fn lists_past_their_limits_are_refused_in_few_words() {
    for (key, entry, count, cause) in [
        ("num_gangs", "{ from = 1, to = 4096 },", 257, "over 1048576 values"),
        ("constraints", "'sm > 0',", 4097, "over 4096 entries"),
    ] {
        let read =
            |count| Spec::parse(&format!("version = 1\n{key} = [{}]", entry.repeat(count)), "s");
        assert!(read(count - 1).is_ok());
        let error = read(count).unwrap_err().to_string();
        assert!(error.contains(cause) && error.len() < 500, "{error}");
    }
}

#[test]
fn no_preset_changes_arithmetic() {
    for name in PRESETS {
        let axes = Spec::load(name.as_ref()).unwrap().toolchains;
        assert!(axes.fma.is_empty() && axes.fast_math.is_empty());
    }
}

#[test]
fn a_missing_file_points_to_the_presets() {
    let error = Spec::load("thorogh".as_ref()).unwrap_err().to_string();
    assert!(error.contains("`thorogh`") && error.contains("thorough"), "{error}");
}

#[test]
fn each_mistake_is_located_and_says_what_to_do() {
    let mistakes = [
        ("vector_lenght = [32]", "2:1: unknown key `vector_lenght`; did you mean `vector_length`?"),
        ("gangs = [32]", "2:1: unknown key `gangs`; did you mean `num_gangs`?"),
        ("zzz = 1", "2:1: unknown key `zzz`; use one of structure, placement,"),
        (
            "[kernel.l_3]\nnum_worker = 2",
            "3:1: unknown key `num_worker`; did you mean `num_workers`?",
        ),
        (
            "[toolchain]\nmax_register = 32",
            "3:1: unknown key `max_register`; did you mean `max_registers`?",
        ),
        ("[toolchain]\nnum_gangs = 32", "3:1: `num_gangs` does not belong in this table"),
        ("fma = false", "2:1: `fma` belongs in a [toolchain] table"),
        ("[toolchain]\ncuda = [12.8]", "3:9: `cuda` takes \"all\", or versions in quotes"),
        ("[toolchain]\nfma = 'off'", "3:7: `fma` takes true or false"),
        ("kernel = 'l_3'", "2:10: expected a table such as [kernel.l_14]"),
        ("preset = 'quik'", "2:10: unknown preset `quik`; did you mean `quick`?"),
        ("num_gangs = []", "2:13: `num_gangs` is empty"),
        ("num_gangs = ['4*sms']", "2:14: `num_gangs` takes numbers, ranges,"),
        (
            "num_gangs = [{ from = 1, to = 9000 }, { from = 9001, to = 90000 }]",
            "2:39: only one range",
        ),
        ("num_workers = -1", "2:15: `num_workers` takes whole numbers from 1 to 1024"),
        ("num_workers = { from = 8, to = 2 }", "2:15: the range is empty"),
        ("num_workers = { from = 2 }", "2:15: a range needs both ends"),
        (
            "num_workers = { from = 2, to = 8, step = 0 }",
            "2:42: `step` takes whole numbers from 1 up",
        ),
        (
            "num_workers = { from = 2, to = 8, times = 1 }",
            "2:43: `times` takes whole numbers from 2 up",
        ),
        (
            "num_workers = { from = 2, to = 8, stepp = 2 }",
            "2:35: unknown key `stepp`; did you mean `step`?",
        ),
        ("num_workers = [2,", "2:18: this is not TOML"),
        (
            "constraints = ['2 * vector_lenght < 9']",
            "2:21: unknown name `vector_lenght`; did you mean",
        ),
        ("constraints = ['num_workers = 2']", "2:29: write `==` to compare"),
        ("constraints = ['num_workers * 2']", "2:17: a constraint must compare"),
        ("constraints = ['1 < num_workers < 8']", "2:33: `<` needs a number on each side; join"),
        ("constraints = ['(num_workers < 8']", "2:33: expected `)` here"),
        ("constraints = ['placement == 3']", "2:27: `==` needs two numbers, two texts"),
    ];
    for (text, expected) in mistakes {
        let error = Spec::parse(&format!("version = 1\n{text}"), "s").unwrap_err().to_string();
        assert!(error.starts_with(&format!("s:{expected}")), "{text}\n{error}");
    }
}

#[test]
fn a_file_must_have_a_version_that_is_known() {
    let error = |text| Spec::parse(text, "s").unwrap_err().to_string();
    assert!(error("").contains("start it with `version = 1`"));
    assert!(
        error("novelty = 1\nversion = 2")
            .starts_with("s:2:11: this release reads spaces of version 1")
    );
}
