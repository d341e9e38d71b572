//! Work that may wait for other work.

/// How much to add to a nice value: others then get about nine tenths of a core that is shared.
const NICER: i32 = 10;

/// Lowers the priority of the calling thread for good, and so of the children that it starts.
pub fn give_way() {
    // On Linux each thread has a nice value of its own. If it stays, others are only a little slower.
    let _ = rustix::process::nice(NICER);
}

#[test]
fn only_the_children_of_that_thread_give_way() {
    let niceness = || -> i32 {
        crate::Command::new("nice").run().unwrap().stdout_text().trim().parse().unwrap()
    };
    let usual = niceness();
    let lowered = std::thread::spawn(move || {
        give_way();
        niceness()
    });
    assert_eq!(lowered.join().unwrap(), (usual + NICER).min(19));
    assert_eq!(niceness(), usual);
}
