//! Builds the agent with a cargo of its own, so that the one `acctune` binary can carry it.

use std::env;
use std::path::PathBuf;
use std::process::Command;

fn main() {
    let variable = |name| env::var_os(name).unwrap_or_else(|| panic!("cargo sets {name}"));
    let workspace = PathBuf::from(variable("CARGO_MANIFEST_DIR")).join("..");
    let (out, target) = (PathBuf::from(variable("OUT_DIR")), variable("TARGET"));
    // OUT_DIR is TARGET_DIR/PROFILE/build/PACKAGE/out. Every profile shares one optimised agent.
    let folder = out.ancestors().nth(4).unwrap_or(&out).join("agent");
    let status = Command::new(variable("CARGO"))
        .args(["build", "--release", "--locked", "--package", "acctune-agent", "--manifest-path"])
        .arg(workspace.join("Cargo.toml"))
        .args(["--target".into(), target.clone(), "--target-dir".into(), folder.clone().into()])
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()
        .expect("cargo starts");
    assert!(status.success(), "the agent does not build");
    let built = folder.join(target).join("release/libacctune_agent.so");
    std::fs::copy(built, out.join("agent.so")).expect("the agent can be copied");
    for input in [
        "profiler/agent",
        "profiler/counters",
        "profiler/cupti-sys",
        "profiler/wire",
        "toolchain/scale",
    ] {
        println!("cargo::rerun-if-changed={}", workspace.join(input).display());
    }
}
