use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use acctune_results::*;
use proptest::prelude::*;
use tempfile::tempdir;

use crate::made_up;

static JOURNAL: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let folder = tempdir().unwrap();
    Journal::create(folder.path()).unwrap().append(&made_up::events()).unwrap();
    fs::read(folder.path().join(JOURNAL_FILE)).unwrap()
});

fn read(folder: &Path) -> Vec<Event> {
    JournalReader::new(folder).read().unwrap()
}

#[test]
fn a_reader_follows_a_journal_as_it_grows_and_when_it_is_replaced() {
    let folder = tempdir().unwrap();
    let (path, events) = (folder.path().join(JOURNAL_FILE), made_up::events());
    let mut reader = JournalReader::new(folder.path());
    let mut seen = reader.read().unwrap();
    for length in (0..JOURNAL.len()).step_by(997).chain([JOURNAL.len()]) {
        fs::write(&path, &JOURNAL[..length]).unwrap();
        seen.extend(reader.read().unwrap());
    }
    assert_eq!(seen, events);
    Journal::create(folder.path()).unwrap().append(&events[..2]).unwrap();
    assert_eq!(reader.read().unwrap(), events[..2]);
    assert_eq!(fs::read(folder.path().join("journal.previous.jsonl")).unwrap(), *JOURNAL);
}

#[test]
fn numbers_that_json_lacks_do_not_spoil_the_journal() {
    let folder = tempdir().unwrap();
    let mut variant = made_up::variant("nan", 5, 5, f64::NAN);
    variant.difference = Some(Difference { relative: f64::INFINITY, ulps: f64::NAN });
    let mut events = made_up::events();
    events.push(Event::Measured { kernel: 1, variant: Box::new(variant) });
    events.push(Event::Progress(Progress { done: f64::NAN, ..Progress::default() }));
    Journal::create(folder.path()).unwrap().append(&events).unwrap();
    let report = Report::load(folder.path()).unwrap();
    assert_eq!(report.kernels[1].variant("nan").unwrap().difference.unwrap().ulps, f64::MAX);
    assert_eq!(report, Ledger::from_events(events).into_report());
}

#[test]
fn a_damaged_line_is_named_and_the_journal_is_left_alone() {
    let folder = tempdir().unwrap();
    let path = folder.path().join(JOURNAL_FILE);
    let text = String::from_utf8_lossy(&JOURNAL).replacen("\"kernel\":0", "\"kernel\":7", 1);
    fs::write(&path, &text).unwrap();
    let message = Journal::open(folder.path()).unwrap_err().to_string();
    assert!(message.contains("line 7: it refers to kernel 7"), "{message}");
    assert_eq!(fs::read_to_string(&path).unwrap(), text);
}

#[test]
fn two_runs_cannot_share_a_folder() {
    let folder = tempdir().unwrap();
    let first = FolderLock::acquire(folder.path()).unwrap();
    let message = FolderLock::acquire(folder.path()).unwrap_err().to_string();
    assert!(message.contains(&format!("process {} ", std::process::id())), "{message}");
    drop(first);
    FolderLock::acquire(folder.path()).unwrap();
}

/// Runs itself again under a limit on file size, which fails a write part-way as a full disk does.
#[test]
fn a_full_disk_costs_only_the_events_that_did_not_fit() {
    const FOLDER: &str = "ACCTUNE_TEST_FULL_FOLDER";
    let events = made_up::events();
    if let Some(folder) = std::env::var_os(FOLDER) {
        let mut journal = Journal::create(Path::new(&folder)).unwrap();
        journal.append(&events[..1]).unwrap();
        assert!(journal.append(&events[1..]).unwrap_err().to_string().contains("make room"));
        return journal.append(&events[1..2]).unwrap();
    }
    let folder = tempdir().unwrap();
    let output = Command::new("sh")
        .args(["-c", r#"trap '' XFSZ; ulimit -f 4; exec "$0" a_full_disk_costs_only"#])
        .arg(std::env::current_exe().unwrap())
        .env(FOLDER, folder.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(read(folder.path()), events[..2]);
}

/// Everything that is done with a report that opened.
fn use_in_every_way(report: &Report) -> String {
    let mut text = summary(report) + &profile_table(report) + &export::markdown(report);
    text += &(export::html(report) + &export::csv(report) + &export::github_benchmark(report));
    for kernel in &report.kernels {
        text += &export::t4(report, kernel);
        text.extend(
            kernel
                .variants
                .iter()
                .map(|v| explain(kernel, &kernel.baseline, v, &report.run.device)),
        );
    }
    let reports = [made_up::report(), report.clone(), report.clone()].map(|r| (String::new(), r));
    text.extend(compare::compare(&reports[0].1, report, Default::default()).map(|c| c.to_string()));
    text.extend(compare::trend(&reports, Default::default()).map(|trend| trend.to_string()));
    text
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_journal_cut_anywhere_keeps_its_whole_lines_and_goes_on(cut in 0..JOURNAL.len()) {
        let (folder, events) = (tempdir().unwrap(), made_up::events());
        fs::write(folder.path().join(JOURNAL_FILE), &JOURNAL[..cut]).unwrap();
        let whole = JOURNAL[..cut].iter().filter(|&&byte| byte == b'\n').count();
        let (mut journal, kept) = Journal::open(folder.path()).unwrap();
        prop_assert_eq!(&kept, &events[..whole]);
        // The last event is left out only because it would wait for the disk.
        journal.append(&events[whole..events.len() - 1]).unwrap();
        prop_assert_eq!(read(folder.path()), &events[..events.len() - 1]);
    }

    #[test]
    fn a_journal_with_stray_bytes_opens_or_gives_a_clean_message(
        edits in prop::collection::vec((0..JOURNAL.len(), any::<u8>()), 1..4),
    ) {
        let mut bytes = JOURNAL.clone();
        edits.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        let text = match Report::parse(&bytes, Path::new("journal.jsonl")) {
            Ok(report) => use_in_every_way(&report),
            Err(error) => error.to_string(),
        };
        prop_assert!(!made_up::has_controls(&text), "{text}");
    }

    #[test]
    fn a_journal_with_extreme_numbers_or_lost_lines_opens_or_gives_a_clean_message(
        edits in prop::collection::vec((0..JOURNAL.len(), 0..5usize), 1..30),
        lost in 1..60usize,
    ) {
        let mut text = String::from_utf8_lossy(&JOURNAL).into_owned();
        for (near, extreme) in edits {
            let value = |&at: &usize| text.as_bytes()[at - 1] == b':' && text.as_bytes()[at].is_ascii_digit();
            let Some(start) = (near.max(1)..text.len()).find(value) else { continue };
            let end = start + text[start..].find([',', '}']).unwrap();
            let number = match extreme {
                _ if text[..start].ends_with("\"kernel\":") => continue,
                0 | 1 => "0",
                2 if text[..start].ends_with("_ns\":") => "18446744073709551615",
                2 if text[start..end].contains('.') => "1e308",
                3 if text[start..end].contains('.') => "-1e308",
                _ => "4294967295",
            };
            text.replace_range(start..end, number);
        }
        let lines = text.split_inclusive('\n').enumerate().filter(|&(line, _)| line != lost);
        let text: String = lines.map(|(_, line)| line).collect();
        let shown = match Report::parse(text.as_bytes(), Path::new("journal.jsonl")) {
            Ok(report) => use_in_every_way(&report),
            Err(error) => error.to_string(),
        };
        prop_assert!(!made_up::has_controls(&shown), "{shown}");
    }
}
