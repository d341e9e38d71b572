//! Unroll-and-jam: each thread runs a tile of iterations side by side, and so loads once what they
//! all read.
//!
//! The iterations are independent, so their statements may be interleaved in any way. A scalar gets
//! one copy for each iteration in which it can differ, and a loop or a condition that is the same
//! for the whole tile stays single. Where a tile passes the end of a loop, its surplus copies repeat
//! the last iteration and store nothing.

use std::collections::{BTreeMap, BTreeSet};

use acctune_source::{BinaryOp, Expr, ExprKind, Stmt, StmtKind, TypeClass};
use acctune_steps::Step;

use crate::analysis::syntax::holds_loop;
use crate::analysis::{Access, Analysis, Storage, VariableClass};
use crate::nest::changes::Rewrite;
use crate::nest::clauses::Needs;
use crate::nest::draft::Draft;
use crate::nest::kernel::Kernel;
use crate::nest::printer::Printer;
use crate::nest::reprint::Reprint;
use crate::nest::run::{Run, plus};
use crate::nest::score::coalescing;
use crate::transformation::{Findings, Transformation};

/// Rows and columns. The best is hard to predict: it trades loads against registers.
const TILES: [[u32; 2]; 6] = [[6, 4], [4, 4], [8, 4], [8, 2], [4, 2], [2, 2]];

/// The same where only one loop is worth jamming.
const LENGTHS: [u32; 2] = [4, 2];

/// The lanes of a warp take adjacent columns, so one thread's lie this far apart.
const LANES: u32 = 32;

/// With more copies of scalars than this, they no longer fit in registers.
const MOST_COPIES: u32 = 96;

/// An inner loop with fewer iterations does not repay the work of finding a tile.
const SHORTEST_INNER_TRIP: u64 = 16;

/// The directions of a tile in which something varies: bit 0 for rows, and bit 1 for columns.
type Directions = u8;
const BOTH: Directions = 3;

pub(super) struct Jam;

impl Transformation<Rewrite> for Jam {
    fn find(&self, analysis: &Analysis, draft: &Draft, found: &mut Findings<Rewrite>) {
        let Some(kernel) = Kernel::of(analysis, draft).filter(is_plain) else { return };
        let quality = |id: &&usize| coalescing(analysis, &[**id]);
        let Some(&column) = kernel.band.iter().max_by(|a, b| quality(a).total_cmp(&quality(b)))
        else {
            return;
        };
        let others = kernel.band.iter().copied().filter(|&id| id != column);
        let tiles = others.map(Some).chain([None]).rev().map(|row| Tile::new(&kernel, row, column));
        let Some(tile) = tiles
            .max_by_key(|tile| tile.shared_loads().map(|count| count.min(1)).iter().sum::<usize>())
        else {
            return;
        };
        let shapes = match tile.shared_loads().map(|count| count > 0) {
            [true, true] => TILES.to_vec(),
            [true, false] => LENGTHS.map(|length| [length, 1]).into(),
            [false, true] => LENGTHS.map(|length| [1, length]).into(),
            [false, false] => return,
        };
        if let Some(read) = tile.steering_read() {
            let reason = "a surplus iteration could be led astray by what another thread stores";
            let what = format!("give each thread a tile of the loops from line {}", kernel.line(0));
            return found.unknown(what, analysis.conflict(reason, read, None));
        }
        shapes
            .into_iter()
            .filter_map(|shape| tile.rewrite(shape))
            .for_each(|own| found.proven(own));
    }
}

/// It calls nothing, and all that an iteration keeps to itself is in scalars.
fn is_plain(kernel: &Kernel) -> bool {
    let analysis = kernel.analysis;
    analysis.calls.is_empty()
        && analysis.loops.len() > kernel.band.len()
        && analysis.loops.iter().enumerate().all(|(id, facts)| {
            facts.index().is_some_and(|index| analysis.escape(id, index).is_none())
        })
        && analysis.loops[0].variables.values().all(|class| *class == VariableClass::Private)
        && analysis.accesses.iter().all(|access| {
            access.storage != Storage::Private && !access.atomic && !analysis.keeps_address(access)
        })
}

struct Tile<'t> {
    kernel: &'t Kernel<'t>,
    /// The loops of the rows and of the columns.
    loops: [Option<usize>; 2],
    /// For those loops' indices, and each scalar that the body sets.
    varies: BTreeMap<String, Directions>,
}

impl<'t> Tile<'t> {
    fn new(kernel: &'t Kernel<'t>, row: Option<usize>, column: usize) -> Self {
        let loops = [row, Some(column)];
        let indices = loops
            .iter()
            .zip([1, 2])
            .filter_map(|(id, bit)| Some((kernel.counted((*id)?).index.clone(), bit)));
        let mut tile = Self { kernel, loops, varies: indices.collect() };
        loop {
            let before = tile.varies.clone();
            kernel.body().into_iter().for_each(|stmt| tile.spread(stmt));
            if tile.varies == before {
                return tile;
            }
        }
    }

    fn of_expressions(&self, stmt: &Stmt) -> Directions {
        let mentions = |name: &str| stmt.expressions().iter().any(|expr| expr.mentions(name));
        self.varies.iter().filter(|(name, _)| mentions(name)).fold(0, |all, (_, own)| all | own)
    }

    /// The statement stays single, around the copies of those inside it.
    fn is_shared(&self, stmt: &Stmt) -> bool {
        holds_loop(stmt) && self.of_expressions(stmt) == 0
    }

    fn writes(&self, stmt: &'t Stmt) -> impl Iterator<Item = &'t Access> + use<'t> {
        let all = self.kernel.analysis.accesses.iter();
        all.filter(|access| access.writes() && !access.is_index && stmt.span.contains(access.span))
    }

    /// The directions in which a statement that is not shared must be copied.
    fn of_statement(&self, stmt: &'t Stmt) -> Directions {
        let mut all = 0;
        stmt.walk(&mut |inner| all |= self.of_expressions(inner));
        self.writes(stmt).fold(all, |all, write| match write.storage {
            Storage::Shared => BOTH,
            _ => all | self.varies.get(&write.root).unwrap_or(&0),
        })
    }

    fn spread(&mut self, stmt: &'t Stmt) {
        if self.is_shared(stmt) {
            return stmt.children().for_each(|child| self.spread(child));
        }
        let own = self.of_statement(stmt);
        for write in self.writes(stmt).filter(|write| write.storage == Storage::Scalar) {
            *self.varies.entry(write.root.clone()).or_default() |= own;
        }
    }

    /// How many loads in long shared loops would serve several rows, and how many several columns.
    fn shared_loads(&self) -> [usize; 2] {
        let (analysis, mut counts) = (self.kernel.analysis, [0, 0]);
        let inner = analysis.loops.iter().skip(self.kernel.band.len());
        let long =
            inner.filter(|facts| facts.trip().is_none_or(|trip| trip >= SHORTEST_INNER_TRIP));
        for facts in long.filter(|facts| self.is_shared(facts.stmt)) {
            let mut count = |part: &Expr| {
                let moves = facts.index().is_some_and(|index| part.mentions(index));
                let own = self.varies.iter().filter(|(name, _)| part.mentions(name));
                let own = own.fold(0, |all, (_, own)| all | own);
                for (n, bit) in
                    [1, 2].into_iter().enumerate().filter(|(n, _)| self.loops[*n].is_some())
                {
                    counts[n] += usize::from(
                        moves && own & bit == 0 && matches!(part.kind, ExprKind::Index { .. }),
                    );
                }
            };
            facts
                .stmt
                .walk(&mut |stmt| stmt.expressions().iter().for_each(|expr| expr.walk(&mut count)));
        }
        counts
    }

    /// A surplus copy may read an element while the iteration that it repeats stores there. That is
    /// harmless as long as the value only goes into floating-point arithmetic.
    fn steering_read(&self) -> Option<&'t Access> {
        let analysis = self.kernel.analysis;
        let mut racy: BTreeSet<&str> = (analysis.accesses.iter())
            .filter(|access| access.storage == Storage::Shared && !analysis.is_steady(access))
            .map(|access| access.path.as_str())
            .collect();
        let is_racy = |racy: &BTreeSet<&str>, access: &Access| {
            !access.writes() && racy.contains(access.path.as_str())
        };
        while let Some(write) = analysis.accesses.iter().find(|write| {
            write.writes()
                && !racy.contains(write.path.as_str())
                && analysis
                    .accesses
                    .iter()
                    .any(|read| read.statement == write.statement && is_racy(&racy, read))
        }) {
            racy.insert(&write.path);
        }
        let mut steering = Vec::new();
        self.kernel.analysis.body[0].walk(&mut |stmt| {
            let is_guard = matches!(&stmt.kind, StmtKind::If { then, otherwise, .. }
                if then.iter().chain(otherwise).all(|inner| matches!(&inner.kind, StmtKind::Assign { target, .. } if target.as_name().is_none())));
            if stmt.children().next().is_some() && !is_guard {
                steering.extend(stmt.expressions().iter().map(|expr| expr.span));
            }
            for expr in stmt.expressions() {
                expr.walk(&mut |part| match &part.kind {
                    ExprKind::Index { subscripts, .. } => steering.extend(subscripts.iter().map(|own| own.span)),
                    ExprKind::Conditional { condition: test, .. }
                    | ExprKind::Binary { op: BinaryOp::And | BinaryOp::Or, left: test, .. } => steering.push(test.span),
                    _ => {}
                });
            }
        });
        analysis.accesses.iter().filter(|access| is_racy(&racy, access)).find(|read| {
            let symbol = analysis.context.symbol(&read.path);
            !symbol.is_some_and(|own| matches!(own.class, TypeClass::Real | TypeClass::Complex))
                || read.storage == Storage::Scalar && symbol.is_some_and(|own| own.rank > 0)
                || steering.iter().any(|span| span.contains(read.span))
        })
    }

    fn rewrite(&self, shape: [u32; 2]) -> Option<Rewrite> {
        let (kernel, analysis) = (self.kernel, self.kernel.analysis);
        let mut out = kernel.printer();
        let mut copies =
            Copies { tile: self, shape, names: BTreeMap::new(), tests: Default::default() };
        let count: u32 = self.varies.values().map(|&own| copies.places(own).count() as u32).sum();
        (count <= MOST_COPIES).then_some(())?;
        let [row, column] = self.loops;
        // The warps of a gang take rows one below another, and so share their columns in the cache.
        let others = kernel.band.iter().copied().filter(|id| !self.loops.contains(&Some(*id)));
        let order: Vec<_> = others.chain(column).chain(row).collect();
        let is_hoisted = order.iter().all(|&id| kernel.host_knows_bounds(id));
        if is_hoisted {
            out.begin_scope();
        }
        let (long, mut needs, mut walks) = (out.long(), Needs::default(), Vec::new());
        let lane = out.name("lane", &long, None);
        for &id in &order {
            let run = Run::of(&mut out, id)?;
            let direction = self.loops.iter().position(|own| *own == Some(id));
            let (copies, gap) = direction.map_or((1, 1), |n| (shape[n], [1, LANES][n]));
            let size = copies * gap;
            let mut tiles = if size > 1 {
                format!("({} + {})/{size}", run.count, size - 1)
            } else {
                run.count.clone()
            };
            if is_hoisted {
                tiles = out.define(&format!("{}_tiles", run.index), &long, &tiles);
            }
            let [tile, at] =
                ["tile", "at"].map(|word| out.name(&format!("{}_{word}", run.index), &long, None));
            let done = if size > 1 { format!("{tile}*{size}") } else { tile.clone() };
            let start = run.after(&if gap > 1 { format!("{done} + {lane}") } else { done });
            let index = &kernel.counted(id).index;
            let names: Vec<_> = (0..copies)
                .map(|n| out.name(&format!("{index}_{n}"), &run.spelling, None))
                .collect();
            needs.private.extend(out.private(names.iter().chain([&at]).cloned()));
            walks.push((Walk { run, tiles, tile, at, start, gap, direction }, index, names));
        }
        let mut undeclared = Vec::new();
        for (root, own) in &analysis.loops[kernel.last()].variables {
            let varies = self.varies.get(root).copied().unwrap_or(0);
            let declared = analysis.declares(kernel.last(), root);
            let is_index = analysis.uses(root).any(|access| access.is_index);
            out.require(*own == VariableClass::Private && (!is_index || varies == 0));
            if varies == 0 {
                needs.private.extend(
                    (!declared && !analysis.is_counter(analysis.uses(root))).then(|| root.clone()),
                );
                continue;
            }
            let spelling = if declared { String::new() } else { out.type_of(root) };
            let label = |[row, column]: [u32; 2]| match varies {
                1 => format!("{root}_{row}"),
                2 => format!("{root}_{column}"),
                _ => format!("{root}_{row}_{column}"),
            };
            let names: Vec<_> = copies
                .places(varies)
                .map(|place| out.name(&label(place), &spelling, None))
                .collect();
            undeclared.extend(names.iter().filter(|_| !declared).cloned());
            copies.names.insert(root.clone(), names);
        }
        needs.private.extend(out.private(undeclared.clone()));
        kernel.directive(&mut out, order.len() + 1, &needs);
        walks.iter().for_each(|(walk, ..)| out.begin_range(&walk.tile, "0", &walk.tiles));
        out.begin_range(&lane, "0", &LANES.to_string());
        for (walk, index, names) in walks {
            let tests = walk.define(&mut out, &names);
            walk.direction.into_iter().for_each(|n| copies.tests[n].clone_from(&tests));
            copies.names.insert(index.clone(), names);
        }
        undeclared.iter().for_each(|name| out.declare(name, None));
        out.statements(kernel.body(), &copies);
        let jammed = self.loops.iter().zip(shape).filter(|(_, size)| *size > 1);
        let (loops, sizes) = jammed
            .filter_map(|(id, size)| Some((kernel.counted((*id)?).index.clone(), size)))
            .unzip();
        let size = |id| match self.loops.iter().position(|own| *own == Some(id)) {
            Some(direction) => shape[direction] * [1, LANES][direction],
            None => 1,
        };
        Some(Rewrite {
            trip: kernel.tile_count(size).and_then(|tiles| tiles.checked_mul(LANES.into())),
            suits: |own| {
                own.worker.is_some()
                    && !own.is_round_robin()
                    && own.vector.as_ref().is_some_and(|v| v.depth == 0)
            },
            laid_out: true,
            modest: analysis.is_modest(&kernel.band),
            lanes: Some(LANES),
            most_placements: 1,
            ..out.finish(Step::Jam { loops, sizes })?
        })
    }
}

/// One of the band's loops, as a loop over tiles.
struct Walk {
    run: Run,
    /// How many tiles there are, and which this is.
    tiles: String,
    tile: String,
    /// The variable for a thread's first index in the tile, and its value.
    at: String,
    start: String,
    /// How far apart its copies are.
    gap: u32,
    direction: Option<usize>,
}

impl Walk {
    /// Sets each copy's index. Gives the test that a copy is no surplus, where it may be.
    fn define(&self, out: &mut Printer, names: &[String]) -> Vec<Option<String>> {
        out.declare(&self.at, Some(&self.start));
        let mut tests = Vec::new();
        for (name, n) in names.iter().zip(0..) {
            let (value, last) = (plus(&self.at, (n * self.gap).into()), self.run.last());
            let test = (n > 0 || self.gap > 1).then(|| self.run.holds(&value));
            let value = match &test {
                None => value,
                Some(test) if !out.style.fortran() => format!("{test} ? {value} : {last}"),
                Some(_) => {
                    let last = out.call("int", &[&last, "8"]);
                    out.smaller(&value, &last)
                }
            };
            out.declare(name, Some(&value));
            tests.push(test);
        }
        tests
    }
}

/// Prints the body once for each place in the tile.
struct Copies<'c> {
    tile: &'c Tile<'c>,
    shape: [u32; 2],
    /// The copies of each variable, in the order of [`Self::places`].
    names: BTreeMap<String, Vec<String>>,
    /// For each row and each column, the test that it is no surplus.
    tests: [Vec<Option<String>>; 2],
}

impl Copies<'_> {
    fn places(&self, varies: Directions) -> impl Iterator<Item = [u32; 2]> + use<> {
        let [rows, columns] =
            [0, 1].map(|n| if varies & (1 << n) == 0 { 1 } else { self.shape[n] });
        (0..rows).flat_map(move |row| (0..columns).map(move |column| [row, column]))
    }

    fn renames(&self, place: [u32; 2]) -> BTreeMap<String, String> {
        let copy = |(root, names): (&String, &Vec<String>)| {
            let varies = self.tile.varies.get(root).copied().unwrap_or(0);
            let own = [0, 1].map(|n| if varies & (1 << n) == 0 { 0 } else { place[n] });
            (
                root.clone(),
                names[self.places(varies).position(|other| other == own).unwrap_or(0)].clone(),
            )
        };
        self.names.iter().map(copy).collect()
    }
}

impl Reprint for Copies<'_> {
    fn instead(&self, out: &mut Printer, stmt: &Stmt) -> bool {
        if self.tile.is_shared(stmt) {
            out.renames = self.renames([0, 0]);
            print_sequential(out, stmt, self);
            return true;
        }
        for place in self.places(self.tile.of_statement(stmt)) {
            out.renames = self.renames(place);
            let tests = [0, 1].map(|n| self.tests[n].get(place[n] as usize).cloned().flatten());
            let test = tests.into_iter().flatten().reduce(|a, b| out.style.both(&a, &b));
            out.statements([stmt], &OneCopy { test });
        }
        true
    }
}

/// Prints statements for one place in the tile.
struct OneCopy {
    /// That the place is no surplus.
    test: Option<String>,
}

impl Reprint for OneCopy {
    fn instead(&self, out: &mut Printer, stmt: &Stmt) -> bool {
        let is_store = |access: &Access| {
            access.writes() && access.storage == Storage::Shared && stmt.span.contains(access.span)
        };
        let stores = stmt.children().next().is_none() && out.analysis.accesses.iter().any(is_store);
        let test = self.test.as_ref().filter(|_| stores);
        test.into_iter().for_each(|test| out.begin_if(test));
        print_sequential(out, stmt, self);
        test.into_iter().for_each(|_| out.close());
        true
    }
}

/// A loop inside a tile has no directive.
fn print_sequential(out: &mut Printer, stmt: &Stmt, how: &dyn Reprint) {
    let Some(counted) = stmt.as_loop() else { return out.statement(stmt, how) };
    out.begin_authors_loop(counted);
    out.statements(&counted.body, how);
    out.close();
}
