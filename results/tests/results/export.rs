use acctune_results::export::{csv, github_benchmark, html, markdown, t4};
use insta::assert_snapshot;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use crate::made_up::{self, has_controls, host_report, hostile_report, report};

fn rows(text: &str) -> Vec<Vec<String>> {
    let mut reader = ::csv::ReaderBuilder::new().has_headers(false).from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn markdown_of_a_made_up_run() {
    assert_snapshot!(markdown(&report()));
}

#[test]
fn csv_of_a_made_up_run() {
    assert_snapshot!(csv(&report()));
}

#[test]
fn the_page_has_its_plots_and_diff_and_loads_nothing() {
    let page = html(&report());
    assert_eq!(page.matches("<svg").count(), 8);
    let order =
        ["class=\"stack\"", "Roofline", "<table", "<details>"].map(|it| page.find(it).unwrap());
    assert!(order.is_sorted(), "{order:?}");
    assert!(page.contains("<ins>+#pragma acc loop vector</ins>") && page.contains("i &lt; n"));
    for stray in ["<script", "src=", "href=", "url(", "NaN"] {
        assert!(!page.contains(stray), "{stray}");
    }
}

#[test]
fn t4_gives_every_point_every_parameter_and_its_fate() {
    let report = report();
    let document = parsed(&t4(&report, &report.kernels[0]));
    let results = document["results"].as_array().unwrap();
    let fates: Vec<&Value> = results.iter().map(|result| &result["invalidity"]).collect();
    assert_eq!(fates[4..], ["correct", "correctness", "compile"]);
    assert!(results.iter().all(|result| result["configuration"].as_object().unwrap().len() == 5));
    assert_eq!(results[1]["measurements"][0], json!({"name": "time", "value": 0.08, "unit": "ms"}));
    assert_eq!(results[5]["measurements"][0]["value"], "wrong");
}

#[test]
fn benchmark_names_outlast_a_move() {
    let mut moved = report();
    moved.kernels.reverse();
    moved.kernels.iter_mut().for_each(|kernel| kernel.line += 40);
    for entries in [report(), moved].iter().map(|report| parsed(&github_benchmark(report))) {
        assert_eq!(entries[1]["name"], "src/solver.c step kernel 2");
        assert_eq!((&entries[1]["value"], &entries[1]["unit"]), (&json!(20_000), &json!("ns")));
    }
}

#[test]
fn host_times_are_labelled_in_every_format() {
    let report = host_report();
    assert!([html(&report), markdown(&report)].iter().all(|text| text.contains("are host times")));
    assert!(rows(&csv(&report))[1..].iter().all(|row| row[8] == "host"));
    assert_eq!(parsed(&t4(&report, &report.kernels[0]))["metadata"]["device_kind"], "host");
    assert!(github_benchmark(&report).contains("kernel 1 (host time)"));
}

#[test]
fn hostile_text_adds_no_tag_to_the_page() {
    let page = html(&hostile_report());
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script") && !has_controls(&page));
}

#[test]
fn hostile_text_adds_no_markup_to_markdown() {
    let structure = |text: &str| -> Vec<String> {
        let events = Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
        let markup = events.filter_map(|event| match event {
            Event::Text(_) | Event::End(_) => None,
            Event::Start(Tag::TableCell) => Some("cell".to_owned()),
            other => Some(format!("{other:?}")),
        });
        markup.collect()
    };
    let expected = structure(&markdown(&report()));
    let text = markdown(&hostile_report());
    assert_eq!(structure(&text), expected);
    assert!(!has_controls(&text));
    for name in ["1. a", "- a", "--- ", "    a", "*a* _b_ ~~c~~ `d` <i> ![e](f)", "a\\"] {
        let mut report = report();
        (report.run.device.name, report.kernels[0].file) = (name.into(), name.into());
        assert_eq!(structure(&markdown(&report)), expected, "{name}");
    }
}

#[test]
fn markdown_mentions_nobody_and_links_nowhere() {
    let mut report = report();
    report.kernels[0].reason = "@name #12 https://host.invalid www.host.invalid".into();
    let text = markdown(&report);
    assert!(["@name", "#12", "https:", "www."].iter().all(|live| !text.contains(live)), "{text}");
}

#[test]
fn hostile_text_is_no_formula_and_no_escape_sequence() {
    let report = hostile_report();
    let cells = rows(&csv(&report)).concat();
    assert!(cells.iter().any(|cell| cell.starts_with("'=cmd")));
    assert!(cells.iter().all(|cell| !cell.starts_with('=') && !has_controls(cell)));
    let benchmark = github_benchmark(&report);
    assert!(!benchmark.contains("<script") && !benchmark.contains("[a]"), "{benchmark}");
    for text in [benchmark, t4(&report, &report.kernels[0])] {
        assert!(!made_up::has_controls(&text) && !text.contains("\\u001b"), "{text}");
    }
}

#[test]
fn t4_has_every_time_that_its_readers_add_up() {
    let report = made_up::report();
    let document: serde_json::Value =
        serde_json::from_str(&t4(&report, &report.kernels[0])).unwrap();
    for times in document["results"].as_array().unwrap().iter().map(|result| &result["times"]) {
        assert!(
            ["compilation", "search_algorithm", "validation"].iter().all(|key| times[key] == 0)
        );
        assert!(times["framework"].as_f64() > Some(0.0) && times["runtimes"].is_array());
    }
}
