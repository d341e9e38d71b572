//! Which parameters matter.

use acctune_results::format_percent;
use ratatui::layout::Rect;

use crate::analysis::Importance;
use crate::draw::{Column, Pen, Table, bar, paint, strong, theme};
use crate::state::{Focus, Target};

const SHARE: usize = 2;

pub fn draw(pen: &mut Pen, area: Rect, focus: &Focus, ranking: &[Importance]) {
    let inside = pen.panel(area, "What matters", theme::VARIANT_EDGE);
    if ranking.is_empty() {
        return pen.notice(inside, "No parameter has been varied.");
    }
    let explained = format!("spread in {} explained", focus.time_name());
    let columns = [
        Column::text("", 1),
        Column::text("parameter", 16),
        Column::text(explained, 0).stretching(),
        Column::text(" in the fastest", inside.width / 3).spare(1),
    ];
    let table = Table::new(pen, inside, &columns);
    let mapped = focus.heat_parameters(ranking);
    for (row, entry) in (0..table.body.height).zip(ranking) {
        let parameter = &focus.facts.parameters[entry.parameter];
        let axis = mapped.and_then(|pair| pair.iter().position(|&index| index == entry.parameter));
        let mut share = vec![paint(format!("{:>4} ", format_percent(entry.share)), theme::TEXT)];
        share.extend(bar(entry.share, table.width_of(SHARE).saturating_sub(5), theme::heat));
        let cells = vec![
            strong(axis.map_or("", |axis| ["x", "y"][axis]), theme::KEY).into(),
            paint(&parameter.name, theme::TEXT).into(),
            share.into(),
            paint(format!(" {}", parameter.label(entry.fastest)), theme::ACCENT).into(),
        ];
        table.choice(pen, row, Target::Parameter(entry.parameter), false);
        table.row(pen, row, cells);
    }
    if let Some(next) = ranking.get(usize::from(table.body.height)) {
        let more = ranking.len() - usize::from(table.body.height);
        let rest = format!("{more} more, none above {}", format_percent(next.share));
        pen.caption(area, vec![paint(rest, theme::DIM)]);
    }
}
