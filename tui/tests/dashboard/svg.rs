//! A screen as an SVG picture.
//!
//! Lines and blocks are drawn as shapes, and every run of text is pinned to its cells, so the
//! picture holds together in whatever fixed-width font the viewer has.

use std::collections::BTreeMap;
use std::fmt::Write;

use ratatui::buffer::{Buffer, Cell};
use ratatui::style::{Color, Modifier};

const WIDTH: u32 = 8;
const HEIGHT: u32 = 16;
const MARGIN: u32 = 10;

/// SVG path data by colour.
type Paths = BTreeMap<String, String>;

pub fn picture(buffer: &Buffer, title: &str) -> String {
    let page = colours(&buffer[(buffer.area.width - 1, 0)]).1;
    let (mut backgrounds, mut blocks, mut strokes) = (Paths::new(), Paths::new(), Paths::new());
    let mut words = String::new();
    for (row, cells) in (0..).zip(buffer.content.chunks(buffer.area.width.into())) {
        let y = MARGIN + row * HEIGHT;
        for (x, run) in runs(cells, |a, b| colours(a).1 == colours(b).1) {
            let (colour, width) = (colours(&run[0]).1, run.len() as u32 * WIDTH);
            if colour != page {
                *backgrounds.entry(colour).or_default() += &rectangle(x, y, width, HEIGHT);
            }
        }
        let alike = |a: &Cell, b: &Cell| {
            let same_style = a.fg == b.fg && a.modifier == b.modifier;
            same_style && (a.symbol() == b.symbol() || is_letter(a) && is_letter(b))
        };
        for (x, run) in runs(cells, alike).filter(|(_, run)| run[0].symbol() != " ") {
            let (ink, symbol, count) = (colours(&run[0]).0, run[0].symbol(), run.len() as u32);
            if let Some(path) = block(symbol, x, y, count) {
                *blocks.entry(ink).or_default() += &path;
            } else if let Some(path) = stroke(symbol, x, y, count) {
                *strokes.entry(ink).or_default() += &path;
            } else {
                words += &text(run, x, y, &ink);
            }
        }
    }

    let width = u32::from(buffer.area.width) * WIDTH + 2 * MARGIN;
    let height = u32::from(buffer.area.height) * HEIGHT + 2 * MARGIN;
    let mut svg = format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" role=\"img\" \
         font-family=\"'DejaVu Sans Mono',Menlo,Consolas,monospace\" font-size=\"13\">\n\
         <title>{}</title>\n<rect width=\"{width}\" height=\"{height}\" rx=\"8\" fill=\"{page}\"/>\n",
        escape(title)
    );
    for (colour, path) in backgrounds.iter().chain(&blocks) {
        writeln!(svg, r#"<path fill="{colour}" shape-rendering="crispEdges" d="{path}"/>"#)
            .unwrap();
    }
    for (colour, path) in strokes {
        writeln!(svg, r#"<path fill="none" stroke="{colour}" d="{path}"/>"#).unwrap();
    }
    svg + &words + "</svg>\n"
}

/// Neighbours that are alike, each group with its left edge.
fn runs(cells: &[Cell], alike: fn(&Cell, &Cell) -> bool) -> impl Iterator<Item = (u32, &[Cell])> {
    cells
        .chunk_by(alike)
        .scan(MARGIN, |x, run| Some((std::mem::replace(x, *x + run.len() as u32 * WIDTH), run)))
}

fn is_letter(cell: &Cell) -> bool {
    cell.symbol().chars().all(|character| character.is_ascii_graphic() || character == 'µ')
}

fn text(run: &[Cell], x: u32, y: u32, ink: &str) -> String {
    let content: String = run.iter().map(Cell::symbol).collect();
    let places: Vec<String> =
        (0..run.len() as u32).map(|at| (x + at * WIDTH).to_string()).collect();
    let weight =
        if run[0].modifier.contains(Modifier::BOLD) { " font-weight=\"bold\"" } else { "" };
    let (places, baseline, content) = (places.join(" "), y + 12, escape(&content));
    format!("<text x=\"{places}\" y=\"{baseline}\" fill=\"{ink}\"{weight}>{content}</text>\n")
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

fn rectangle(x: u32, y: u32, width: u32, height: u32) -> String {
    format!("M{x} {y}h{width}v{height}h-{width}z")
}

fn block(symbol: &str, x: u32, y: u32, count: u32) -> Option<String> {
    if symbol == "■" {
        return Some((0..count).map(|at| rectangle(x + at * WIDTH + 1, y + 4, 6, 8)).collect());
    }
    let eighths = "▁▂▃▄▅▆▇█".chars().position(|glyph| symbol.starts_with(glyph))? as u32 + 1;
    let height = HEIGHT * eighths / 8;
    Some(rectangle(x, y + HEIGHT - height, count * WIDTH, height))
}

/// Paths are relative to the middle of a cell of 8 by 16.
fn stroke(symbol: &str, x: u32, y: u32, count: u32) -> Option<String> {
    let from = |at: u32| format!("M{} {}", x + at * WIDTH + WIDTH / 2, y + HEIGHT / 2);
    let shape = match symbol {
        "─" => return Some(format!("{}m-4 0h{}", from(0), count * WIDTH)),
        "│" => "m0-8v16",
        "┄" => "m-2 0h4",
        "┆" => "m0-6v4m0 4v4",
        "╭" => "m0 8v-4q0-4 4-4",
        "╮" => "m0 8v-4q0-4-4-4",
        "╰" => "m0-8v4q0 4 4 4",
        "╯" => "m0-8v4q0 4-4 4",
        "└" => "m0-8v8h4",
        "┤" => "h-4m4-8v16",
        "┬" => "v5m-4-5h8",
        _ => return None,
    };
    Some((0..count).map(|at| from(at) + shape).collect())
}

/// The ink and the paper.
fn colours(cell: &Cell) -> (String, String) {
    let (ink, paper) = (hex(cell.fg), hex(cell.bg));
    if cell.modifier.contains(Modifier::REVERSED) { (paper, ink) } else { (ink, paper) }
}

/// xterm's palette: a cube of 216 colours, and then 24 greys.
fn hex(colour: Color) -> String {
    let [red, green, blue] = match colour {
        Color::Indexed(grey @ 232..) => [8 + 10 * (grey - 232); 3],
        Color::Indexed(index @ 16..) => [36, 6, 1].map(|step| match (index - 16) / step % 6 {
            0 => 0,
            level => 55 + 40 * level,
        }),
        other => panic!("{other:?} depends on the terminal's own palette"),
    };
    format!("#{red:02x}{green:02x}{blue:02x}")
}
