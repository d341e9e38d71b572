//! Strip-mining and tiling, written out as loops so that they work under every compiler.
//!
//! The loops are parallel, so their iterations may run in any order. Gangs take whole tiles, and the
//! loops within a tile stop at the original's bounds.

use acctune_steps::Step;

use crate::analysis::Analysis;
use crate::nest::changes::Rewrite;
use crate::nest::draft::Draft;
use crate::nest::kernel::Kernel;
use crate::nest::run::Run;
use crate::nest::score::coalescing;
use crate::transformation::{Findings, Transformation};
use crate::write::Wording;

/// Rows and columns where every access runs along the columns, and where some run across them.
const WIDE: [u32; 2] = [8, 128];
const SQUARE: [u32; 2] = [32, 32];

/// The iterations in a strip of a single loop.
const STRIP: u32 = 1024;

pub(super) struct Tiles;

impl Transformation<Rewrite> for Tiles {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let Some(kernel) = Kernel::of(analysis, draft) else { return };
        // Lanes that have an inner loop to share are better off there.
        if analysis.loops[kernel.band.len()..].iter().any(|facts| facts.is_parallel()) {
            return;
        }
        let mut order = kernel.band.clone();
        order.sort_by(|a, b| coalescing(analysis, &[*a]).total_cmp(&coalescing(analysis, &[*b])));
        let sizes = match order[..] {
            [.., _, column] if coalescing(analysis, &[column]) < 1.0 => &SQUARE[..],
            [_, _, ..] => &WIDE[..],
            _ => &[STRIP][..],
        };
        let tiled = &order[order.len() - sizes.len()..];
        let is_long = |(&id, &size): (&usize, &u32)| {
            analysis.loops[id].trip().is_none_or(|trip| trip > size.into())
        };
        if let Some(rewrite) =
            tiled.iter().zip(sizes).all(is_long).then(|| rewrite(&kernel, tiled, sizes)).flatten()
        {
            found.proven(rewrite);
        }
    }
}

fn rewrite(kernel: &Kernel, tiled: &[usize], sizes: &[u32]) -> Option<Rewrite> {
    let mut out = kernel.printer();
    let is_hoisted = tiled.iter().all(|&id| kernel.host_knows_bounds(id));
    if is_hoisted {
        out.begin_scope();
    }
    let (long, inner) = (out.long(), out.needs_of(kernel.last()));
    let (mut outer, mut cuts) = (inner.clone(), Vec::new());
    for (&id, size) in tiled.iter().zip(sizes) {
        let run = Run::of(&mut out, id)?;
        let stem = |word: &str| format!("{}_{word}", run.index);
        let mut count = run.count.clone();
        let mut tiles = format!("({count} + {})/{size}", size - 1);
        if is_hoisted {
            count = out.define(&stem("count"), &long, &count);
            tiles = out.define(&stem("tiles"), &long, &format!("({count} + {})/{size}", size - 1));
        }
        let tile = out.name(&stem("tile"), &long, None);
        let ends = ["first", "end"].map(|word| out.name(&stem(word), &run.spelling, None));
        outer.private.extend(out.private(ends.clone()));
        cuts.push((run, size, [count, tiles, tile], ends));
    }
    let others: Vec<_> = kernel.band.iter().copied().filter(|id| !tiled.contains(id)).collect();
    for &id in &others {
        if id == others[0] {
            kernel.directive(&mut out, 1, &outer);
        } else {
            out.loop_directive(&outer);
        }
        out.begin_authors_loop(kernel.counted(id));
    }
    if others.is_empty() {
        kernel.directive(&mut out, cuts.len(), &outer);
    } else {
        let joined = out.style.clause("collapse", cuts.len()).into();
        let items = [vec![joined], outer.items(kernel.analysis, out.style)].concat();
        out.directive(&Wording { name: "loop", items });
    }
    cuts.iter().for_each(|(_, _, [_, tiles, tile], _)| out.begin_range(tile, "0", tiles));
    for (run, size, [count, _, tile], [first, end]) in &cuts {
        out.declare(first, Some(&run.after(&format!("{tile}*{size}"))));
        let done = out.smaller(&format!("({tile} + 1)*{size}"), count);
        out.declare(end, Some(&run.after(&done)));
    }
    for (run, _, _, [first, end]) in &cuts {
        out.loop_directive(&inner);
        run.begin_part(&mut out, first, end);
    }
    out.statements(kernel.body(), &());
    let loops = tiled.iter().map(|&id| kernel.counted(id).index.clone()).collect();
    let size = |id| tiled.iter().position(|&own| own == id).map_or(1, |at| sizes[at]);
    Some(Rewrite {
        // Rows go to the workers, and columns to the lanes.
        suits: match tiled.len() {
            1 => |own| {
                let is_plain =
                    |step: &Step| matches!(step, Step::Partition(_) | Step::Clamp { .. });
                own.steps.iter().all(is_plain)
                    && own.worker.is_some()
                    && own.vector.as_ref().is_some_and(|lanes| lanes.depth == 1)
            },
            _ => |own| own.vector.as_ref().is_some_and(|lanes| lanes.depth == 2),
        },
        most_placements: 1,
        laid_out: true,
        modest: kernel.analysis.is_modest(&kernel.band),
        trip: kernel.tile_count(size),
        // A strip is a loop along which an `atomic` can become a reduction.
        enables: tiled.len() == 1 && kernel.analysis.accesses.iter().any(|access| access.atomic),
        ..out.finish(Step::Tiles { loops, sizes: sizes.to_vec() })?
    })
}
