use acctune_remarks::KernelName;
use proptest::prelude::*;

fn described(symbol: &str) -> String {
    let name = KernelName::parse(symbol).unwrap_or_else(|| panic!("{symbol}"));
    let mut words = vec![name.function];
    words.extend(name.module.map(|module| format!("in {module}")));
    words.extend(name.file.map(|file| format!("of {file}")));
    words.extend(name.line.map(|line| format!("line {line}")));
    words.extend(name.ordinal.map(|ordinal| format!("#{ordinal}")));
    words.extend(name.reduction.then(|| "reduction".into()));
    words.extend(name.runtime.then(|| "runtime".into()));
    words.join(" ")
}

#[test]
fn each_compilers_names_are_taken_apart() {
    for (symbol, expected) in [
        ("main_11_gpu", "main line 11"),
        ("fused_29_gpu__red", "fused line 29 reduction"),
        ("fused_29_gpu_red", "fused line 29 reduction"),
        ("step_2_gpu_17_gpu", "step_2_gpu line 17"),
        ("_Z16pair_gpu_183_gpuPKdi", "pair_gpu line 183"),
        ("_ZN4GridIdE15sum_40_gpu__redEv", "sum in Grid line 40 reduction"),
        ("void grid::step_12_gpu<std::pair<int, int>>(double const*)", "step in grid line 12"),
        ("_8layers_c_pool_forward_164_gpu", "pool_forward of layers_c line 164"),
        ("_6fill_c___pgi_uacc_cuda_fill_44_gpu", "__pgi_uacc_cuda_fill of fill_c line 44 runtime"),
        ("nvkernel__Z4pairPKd_F1L174_1", "pair line 174"),
        ("f$_omp_fn$0", "f #0"),
        ("f._omp_fn.12", "f #12"),
        ("inner$0$_omp_fn$3$lto_priv$0", "inner #3"),
        ("__my_mod_MOD_s_2$_omp_fn$1", "s_2 in my_mod #1"),
        ("_ZN1n1fEPfi$_omp_fn$0", "f in n #0"),
        ("_ZN12_GLOBAL__N_13addIdEEvPT_$_omp_fn$2", "add #2"),
        ("_ZN4GridclEi$_omp_fn$0", "operator() in Grid #0"),
    ] {
        assert_eq!(described(symbol), expected, "{symbol}");
    }
}

#[test]
fn other_kernels_have_no_such_name() {
    for symbol in ["", "_Z6saxpyPfi", "ampere_sgemm_128x64_nn", "main_gpu", "f_99999999999_gpu"] {
        assert_eq!(KernelName::parse(symbol), None, "{symbol}");
    }
}

#[test]
fn a_function_is_recognised_however_the_compiler_spells_it() {
    let name = |symbol| KernelName::parse(symbol).unwrap();
    assert!(name("physics_mix_columns_17_gpu").is_in("Mix_Columns"));
    assert!(name("mix_$_omp_fn$0").is_in("MIX"));
    assert!(name("_ZN1n1fEPfi$_omp_fn$0").is_in("n::f"));
    assert!(!name("remix_17_gpu").is_in("mix"));
    assert!(!name("re_mix$_omp_fn$0").is_in("mix"));
    assert_eq!(name("MAIN__$_omp_fn$0").function, "MAIN__");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_symbol_gives_a_place_or_nothing(
        symbol in r"(_Z|_|N|E|I|[0-9]|é|f|<|\(|::|operator|nvkernel_){0,8}(_7_gpu|\$_omp_fn\$1|_F1L2_3|)(Pf|)"
    ) {
        if let Some(name) = KernelName::parse(&symbol) {
            prop_assert!(name.line.is_some() != name.ordinal.is_some());
        }
    }
}

#[test]
fn a_host_function_is_known_by_its_bare_name() {
    let bare = |symbol| acctune_remarks::module_and_function(symbol).1;
    let symbols = ["__halo_module_MOD_update", "grid::update(double*, int)", "update", ""];
    assert_eq!(symbols.map(bare), ["update", "update", "update", ""]);
}
