//! What can be shown without a GPU: layouts against NVIDIA's headers, metrics against NVIDIA's
//! library, and the order of calls against a stand-in.

#![allow(unsafe_code)]

mod nvidia;
mod readings;
mod sequence;

use acctune_process::Command;

fn succeed(command: Command) {
    let finished = command.run().unwrap();
    assert!(finished.success(), "{command}: {}", finished.tail(20));
}
