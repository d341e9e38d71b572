//! The changes of the patch with the span that the picked ones give, and the selected one in full.

use acctune_results::{Report, Site, Worth, explain, format_time};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};

use super::figures::{figure, speedup, time};
use super::source;
use crate::draw::{Column, Pen, Table, bar, count_of, keep_in_view, paint, strong, theme, wrap};
use crate::state::{App, PatchRows, Target};

const SHARE: usize = 4;
/// A site's other kernels are counted.
const MOST_NAMED: usize = 16;

pub fn draw(pen: &mut Pen, area: Rect, app: &App) {
    let rows = app.patch_rows();
    if rows.count() == 0 {
        let inside = pen.panel(area, "Patch", theme::KERNEL_EDGE);
        return pen.notice(inside, "No change is confirmed.");
    }
    let height = (rows.count().min(100) as u16 + 3).min(area.height * 2 / 5 + 1);
    let [top, bottom] = Layout::vertical([Length(height), Fill(1)]).areas(area);
    let selected = app.picks.row.min(rows.count() - 1);
    list(pen, top, app.report(), &rows, selected);
    match rows.changes.get(selected) {
        Some(Worth { site: Some(site), .. }) => {
            site_detail(pen, bottom, app, &app.report().sites[*site])
        }
        Some(change) => kernel_detail(pen, bottom, app, change),
        None => site_detail(pen, bottom, app, rows.others[selected - rows.changes.len()]),
    }
}

fn list(pen: &mut Pen, area: Rect, report: &Report, rows: &PatchRows, selected: usize) {
    let inside = pen.panel(area, "Patch", theme::KERNEL_EDGE);
    pen.remark(area, outcome(report, rows));
    let lines: u64 = rows.chosen().map(|change| u64::from(change.lines)).sum();
    let size = format!(
        "{} of {}, {}",
        rows.chosen().count(),
        count_of(rows.changes.len(), "change"),
        count_of(lines as usize, "line")
    );
    pen.caption(area, vec![paint(size, theme::DIM)]);
    let columns = [
        Column::text("", 3),
        Column::text("change", 24).stretching(),
        Column::number("kernels", 7).spare(2),
        Column::number("saves", 11),
        Column::text("", 10).spare(1),
        Column::number("lines", 5),
    ];
    let table = Table::new(pen, inside, &columns);
    let most = rows.changes.iter().map(|change| change.saves_ns).max().unwrap_or(0).max(1);
    let top = keep_in_view(pen.surface.change_top, Some(selected), rows.count(), table.body.height);
    pen.surface.change_top = top;
    for (row, index) in (0..table.body.height).zip(top..rows.count()) {
        table.choice(pen, row, Target::Change(index), index == selected);
        let cells = match rows.changes.get(index) {
            Some(change) => vec![
                if rows.picked[index] {
                    strong("[x]", theme::GOOD)
                } else {
                    paint("[ ]", theme::DIM)
                }
                .into(),
                paint(report.name_change(change), theme::BRIGHT).into(),
                figure(Some(
                    change.site.map_or(1, |site| report.sites[site].kernels.len()).to_string(),
                )),
                time(Some(change.saves_ns)),
                bar(change.saves_ns as f64 / most as f64, table.width_of(SHARE), theme::speed)
                    .into(),
                figure(Some(change.lines.to_string())),
            ],
            None => {
                let site = rows.others[index - rows.changes.len()];
                let (name, verdict) =
                    (paint(site.name(), theme::DIM), paint(site.verdict.describe(), theme::DIM));
                vec![
                    Line::default(),
                    name.into(),
                    figure(Some(site.kernels.len().to_string())),
                    verdict.into(),
                ]
            }
        };
        table.row(pen, row, cells);
    }
}

/// Only the patch as it was confirmed has a measured time.
pub fn outcome(report: &Report, rows: &PatchRows) -> Vec<Span<'static>> {
    let estimate = report.estimate_ns(&rows.changes, &rows.picked);
    let Some(((name, before, _), after)) = report.yardstick().zip(estimate) else {
        return Vec::new();
    };
    let about = if rows.is_the_patch() || rows.chosen().next().is_none() { "" } else { "about " };
    let times = format!("{name} {} → {about}{} ", format_time(before), format_time(after));
    vec![paint(times, theme::TEXT), speedup(before, after)]
}

fn site_detail(pen: &mut Pen, area: Rect, app: &App, site: &Site) {
    let inside = pen.panel(area, &site.name(), theme::VARIANT_EDGE);
    pen.remark(area, vec![paint(site.result(), theme::TEXT)]);
    let kernels = site.kernels.iter().filter_map(|&index| app.report().kernels.get(index));
    let mut ids: Vec<_> = kernels.take(MOST_NAMED).map(|kernel| kernel.id.clone()).collect();
    ids.extend(
        (site.kernels.len() > MOST_NAMED)
            .then(|| format!("and {} more", site.kernels.len() - MOST_NAMED)),
    );
    let mut facts = site.facts();
    let refusals = facts.iter().position(|(label, _)| *label == "Refused").unwrap_or(facts.len());
    facts.insert(refusals, ("Kernels", ids.join(" ")));
    let mut lines = labelled(&facts, inside.width);
    for hunk in site.winner().into_iter().flat_map(|winner| &winner.hunks) {
        lines.extend([Line::default(), paint(&hunk.file, theme::DIM).into()]);
        lines.extend(source::changes(&hunk.diff(), inside.width));
    }
    pen.scrolled(area, inside, lines, app.scroll);
}

fn kernel_detail(pen: &mut Pen, area: Rect, app: &App, change: &Worth) {
    let report = app.report();
    let inside = pen.panel(area, &report.name_change(change), theme::VARIANT_EDGE);
    let kernel = &report.kernels[change.kernel.unwrap_or_default()];
    let Some(variant) = kernel.variant(&change.id) else { return };
    pen.remark(area, vec![paint(&variant.id, theme::DIM)]);
    let why = match change.kept {
        true => kernel.reason.clone(),
        false => explain(kernel, &kernel.baseline, variant, &report.run.device),
    };
    let mut lines =
        labelled(&[("Schedule", variant.describe_schedule()), ("Why", why)], inside.width);
    lines.push(Line::default());
    lines.extend(source::changes(&kernel.diff(variant), inside.width));
    pen.scrolled(area, inside, lines, app.scroll);
}

/// Each text wrapped beside its label.
fn labelled(facts: &[(&str, String)], width: u16) -> Vec<Line<'static>> {
    const LABEL_WIDTH: usize = 10;
    let mut lines = Vec::new();
    for (label, text) in facts {
        for (row, mut line) in wrap(text, width.saturating_sub(LABEL_WIDTH as u16), theme::TEXT)
            .into_iter()
            .enumerate()
        {
            let label = if row == 0 { label } else { "" };
            line.spans.insert(0, paint(format!("{label:LABEL_WIDTH$}"), theme::DIM));
            lines.push(line);
        }
    }
    lines
}
