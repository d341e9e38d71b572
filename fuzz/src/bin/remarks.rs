//! Compilers' logs and dumps, the comparison of two, and kernels' names.
#![no_main]

use acctune_remarks::{KernelName, Log, RemarkedRegion, compare, maps};

acctune_fuzz::target!(read);

fn read(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let whole = Log::parse(&text);
    let half =
        Log::parse_with(&String::from_utf8_lossy(&input[input.len() / 2..]), &mut |_, line| {
            (line % 7 > 0).then(|| RemarkedRegion { function: "f".into(), line: line / 10 * 10 })
        });
    compare(&whole, &half);
    maps(&text, input.len().is_multiple_of(2));
    for name in text.lines().take(8).filter_map(KernelName::parse) {
        name.is_in("f");
    }
}
