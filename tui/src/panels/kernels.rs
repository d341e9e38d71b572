//! The kernels, ranked by their share of the time.

use acctune_results::{Gain, Kernel, Report, Verdict, format_count, format_percent, format_time};
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::figures::{figure, gain, speedup, time};
use crate::draw::{Column, Pen, Table, bar, keep_in_view, paint, strong, theme};
use crate::state::{App, Target};

const SHARE: usize = 2;

pub fn draw(pen: &mut Pen, area: Rect, app: &App) {
    let (report, host) = (app.report(), app.on_host());
    let title = if host { "Kernels, in host time of the program" } else { "Kernels by GPU time" };
    let inside = pen.panel(area, title, theme::KERNEL_EDGE);
    pen.remark(area, overall(report));
    let longest = |name: fn(&Kernel) -> usize| {
        report.kernels.iter().map(name).max().unwrap_or(0).min(24) as u16
    };
    let columns = [
        Column::text("kernel", longest(|kernel| kernel.label().len()).min(inside.width / 4 + 1)),
        Column::text("function", longest(|kernel| kernel.function.len())).spare(2),
        Column::text("share", 13).stretching(),
        Column::number("entries", 7).spare(4),
        Column::number("baseline", 8),
        Column::number("best", 8),
        Column::number("speed-up", 8),
        Column::number("tried", 6).spare(3),
        Column::text("", 12).spare(1),
    ];
    let table = Table::new(pen, inside, &columns);
    let (selected, count) = (app.kernel_index(), report.kernels.len());
    let top = keep_in_view(pen.surface.kernel_top, Some(selected), count, table.body.height);
    pen.surface.kernel_top = top;
    for (row, (index, kernel)) in
        (0..table.body.height).zip(report.kernels.iter().enumerate().skip(top))
    {
        table.choice(pen, row, Target::Kernel(index), index == selected);
        table.row(pen, row, cells(report, kernel, table.width_of(SHARE)));
    }
    if count > usize::from(table.body.height) {
        pen.caption(area, vec![paint(format!("{} of {count}", selected + 1), theme::DIM)]);
    }
}

fn cells(report: &Report, kernel: &Kernel, share_width: u16) -> Vec<Line<'static>> {
    let label = kernel.label();
    let (id, place) = label.split_once(' ').unwrap_or((&label, ""));
    let file = place.rsplit('/').next().unwrap_or(place);
    let share = report.share(kernel).map_or(figure(None), |share| {
        let mut spans = vec![paint(format!("{:>4} ", format_percent(share)), theme::TEXT)];
        spans.extend(bar(share, share_width.saturating_sub(5), theme::heat));
        spans.into()
    });
    let tried = kernel.variants.len().saturating_sub(1);
    let best = Gain::expected(&kernel.baseline, &kernel.best).filter(|_| tried > 0);
    let verdict = match kernel.verdict {
        Verdict::Searching => theme::ACCENT,
        Verdict::Faster => theme::GOOD,
        Verdict::NotTuned | Verdict::AlreadyBest => theme::DIM,
        Verdict::Refused => theme::BAD,
    };
    vec![
        vec![strong(id, theme::BRIGHT), paint(format!(" {file}"), theme::DIM)].into(),
        paint(&kernel.function, theme::TEXT).into(),
        share,
        figure((kernel.entries > 0).then(|| format_count(kernel.entries))),
        time(best.map(|best| best.before_ns).or(kernel.baseline.time_ns)),
        time(best.map(|best| best.after_ns)),
        gain(best).into(),
        figure((tried > 0).then(|| format_count(tried as u64))),
        match kernel.revised.as_ref().and_then(|it| report.kernels.get(it.fused_into?)) {
            Some(holder) => paint(format!("now in {}", holder.id), theme::ACCENT).into(),
            None => paint(kernel.verdict.describe(), verdict).into(),
        },
    ]
}

/// What the patch does for the whole program, or else the total that the shares are of.
fn overall(report: &Report) -> Vec<Span<'static>> {
    match (report.yardstick(), &report.program) {
        (Some((name, before, after)), _) => {
            let times = format!("{name} {} → {} ", format_time(before), format_time(after));
            vec![paint(times, theme::TEXT), speedup(before, after)]
        }
        (None, Some(program)) if program.kernel_ns > 0 => {
            vec![paint(format!("{} in all", format_time(program.kernel_ns)), theme::DIM)]
        }
        _ => Vec::new(),
    }
}
