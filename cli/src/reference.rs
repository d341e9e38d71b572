//! `docs/commands.md`, made from the arguments' own definitions.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory};

use crate::exit::Exit;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/commands.md");
/// The variable that also rewrites the snapshots.
const REWRITE: &str = "INSTA_UPDATE";

const HEAD: &str = "\n| Argument | Meaning |\n|---|---|\n";

const STATUSES: [(Exit, &str); 5] = [
    (Exit::Done, "Done, also where nothing faster was found"),
    (
        Exit::Finding,
        "A finding: a lint error, a regression, or a program that is wrong or unstable as written",
    ),
    (Exit::Usage, "Bad usage or input"),
    (Exit::Lacking, "The machine lacks something, such as a GPU, CUPTI or a compiler"),
    (Exit::Interrupted, "Interrupted; the same tuning command goes on from there"),
];

fn page() -> String {
    let root = crate::Arguments::command();
    let mut text = format!(
        "# Commands\n\n<!-- Generated: {REWRITE}=always cargo test -p acctune --bin acctune -->\n\n\
         `acctune help COMMAND` prints the same. Every command takes:\n"
    );
    table(&mut text, root.get_arguments().filter(|argument| argument.is_global_set()));
    text += "\n## Exit status\n\n| Status | Meaning |\n|---|---|\n";
    for (status, meaning) in STATUSES {
        let _ = writeln!(text, "| {} | {meaning} |", status as u8);
    }
    text += "\n`acctune run` exits with its program's status.\n";
    let mut built = root.disable_help_subcommand(true);
    built.build();
    section(&mut text, "acctune", &built, &mut Vec::new());
    text
}

/// `shown` holds each titled group of options so far, so that one which commands share stands once.
fn section(text: &mut String, name: &str, command: &Command, shown: &mut Vec<(String, String)>) {
    let about = command.get_long_about().or(command.get_about()).map(ToString::to_string);
    let usage = command.clone().render_usage().to_string();
    let usage = usage.lines().next().unwrap_or_default().trim_start_matches("Usage: ");
    let about = about.unwrap_or_default().replace("\n\n", ". ").replace(".. ", ". ");
    let _ = write!(text, "\n## {name}\n\n`{usage}`\n\n{}.\n", about.trim_end_matches('.'));

    let own = || {
        let common =
            |it: &Arg| it.is_global_set() || ["help", "version"].contains(&it.get_id().as_str());
        command.get_arguments().filter(move |it| !it.is_hide_set() && !common(it))
    };
    table(text, own().filter(|argument| argument.get_help_heading().is_none()));
    let mut headings = Vec::new();
    for heading in own().filter_map(Arg::get_help_heading) {
        headings.extend(Some(heading).filter(|heading| !headings.contains(heading)));
    }
    for heading in headings {
        let mut rows = String::new();
        table(&mut rows, own().filter(|argument| argument.get_help_heading() == Some(heading)));
        let same = |(earlier, of): &(String, String)| {
            let more = rows.strip_prefix(earlier)?;
            Some((format!("those of [`{of}`](#{})", of.replace(' ', "-")), more))
        };
        let _ = match shown.iter().find_map(same) {
            Some((those, "")) => writeln!(text, "\n{heading} options: {those}."),
            Some((those, more)) => write!(text, "\n{heading} options: {those}, and:\n{HEAD}{more}"),
            None => write!(text, "\n{heading} options:\n{rows}"),
        };
        shown.push((rows, name.into()));
    }
    if let Some(more) = command.get_after_long_help().or(command.get_after_help()) {
        let _ = write!(text, "\n```text\n{}\n```\n", more.to_string().trim_end());
    }
    for inner in command.get_subcommands().filter(|inner| !inner.is_hide_set()) {
        section(text, &format!("{name} {}", inner.get_name()), inner, shown);
    }
}

fn table<'a>(text: &mut String, arguments: impl Iterator<Item = &'a Arg>) {
    let rows: String = arguments.map(row).collect();
    if !rows.is_empty() {
        let _ = write!(text, "{HEAD}{rows}");
    }
}

fn row(argument: &Arg) -> String {
    let takes_value = argument.get_action().takes_values();
    let value = argument.get_value_names().filter(|_| takes_value).map(|names| names.join(" "));
    let long = argument.get_long().map(|long| format!("--{long}"));
    // Such a value counts only after an equals sign.
    let (long, value) = match (long, value) {
        (Some(long), Some(value)) if argument.is_require_equals_set() => {
            (Some(format!("{long}[={value}]")), None)
        }
        other => other,
    };
    let words = [
        argument.is_last_set().then(|| "--".into()),
        argument
            .get_short()
            .map(|short| format!("-{short}{}", if long.is_some() { "," } else { "" })),
        long,
        value,
    ];
    let name = words.into_iter().flatten().collect::<Vec<_>>().join(" ");

    let help = argument.get_long_help().or(argument.get_help());
    let mut meaning = help.unwrap_or_else(|| panic!("`{name}` has no help")).to_string();
    let choices = argument.get_possible_values().into_iter().filter(|it| !it.is_hide_set());
    let choices: Vec<_> = choices.map(|it| format!("`{}`", it.get_name())).collect();
    if takes_value && !choices.is_empty() {
        let _ = write!(meaning, ": {}", choices.join(", "));
    }
    if let Some(default) = argument.get_default_values().first().filter(|_| takes_value) {
        let _ = write!(meaning, " [default: `{}`]", default.display());
    }
    format!("| `{name}` | {} |\n", meaning.replace('|', "\\|").replace('\n', " "))
}

#[test]
fn the_page_of_commands_is_current() {
    if std::env::var_os(REWRITE).is_some_and(|mode| mode == "always") {
        std::fs::write(PAGE, page()).unwrap();
    }
    let saved = std::fs::read_to_string(PAGE).unwrap_or_default();
    assert!(
        saved == page(),
        "docs/commands.md is out of date; run this test with {REWRITE}=always"
    );
}
