//! The account of where a value lives: on the host, on the device, or in a queue.

use acctune_source::{
    Clause, Construct, Directive, DirectiveKind, Expr, ExprKind, Loop, MemberAccess, Region, Stmt,
    StmtKind, Symbol, TypeClass,
};

use super::access::{Access, Call, Reach, Storage};
use super::findings::Analysis;
use super::stated::DATA_CLAUSES;
use super::syntax::{bounds, is_inquiry, root_of};

/// The directives that can leave a scalar on the device with a value of its own.
const KEEPERS: [DirectiveKind; 4] =
    [DirectiveKind::Data, DirectiveKind::EnterData, DirectiveKind::Update, DirectiveKind::Declare];

/// Where the current value of a scalar may be when the region is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// The host has it.
    Host,
    /// The device may have a copy, and the host's may be stale.
    Device,
    /// A queue may still be computing it, so it is only right after the region's own wait.
    Queue,
}

impl Analysis<'_> {
    pub fn home(&self, root: &str) -> Home {
        let (context, directive) = (&self.context, &self.context.region.directive);
        let symbol = context.symbol(root);
        // A member goes wherever its object does, and a reference may stand for anything.
        let indirect = symbol.is_some_and(|s| s.placed || s.member || s.reference);
        let enclosed = context.region.data_constructs.iter().any(|data| names(data, root));
        if symbol.is_some_and(|symbol| symbol.constant || symbol.declared_inside) {
            Home::Host
        } else if indirect || enclosed || self.is_resident(root, &KEEPERS) {
            Home::Device
        } else if (directive.has("wait") || directive.has("async")) && self.may_be_queued(root) {
            Home::Queue
        } else {
            Home::Host
        }
    }

    /// A directive of one of these kinds names the variable, in whichever procedure can see it.
    pub fn is_resident(&self, name: &str, kinds: &[DirectiveKind]) -> bool {
        let declared = self.context.symbol(name).is_some_and(|symbol| symbol.on_device);
        declared && kinds.contains(&DirectiveKind::Declare)
            || self.directives_for(name).any(|own| kinds.contains(&own.kind) && names(own, name))
    }

    /// The directives that may mean this variable by its name.
    fn directives_for(&self, name: &str) -> impl Iterator<Item = &Directive> {
        let function = self.context.region.function.as_ref().map(|function| function.span);
        let local = self.context.symbol(name).is_some_and(|s| s.declared && !s.global && !s.dummy);
        let scope = function.filter(|_| local);
        let all = self.context.file.directives.iter();
        all.filter(move |directive| scope.is_none_or(|span| span.contains(directive.span)))
    }

    /// Another asynchronous region may set the scalar. What other files do to a global or an
    /// argument is not known, so a region that waits is taken to wait for those.
    fn may_be_queued(&self, root: &str) -> bool {
        let (context, own) = (&self.context, self.context.region);
        let outer = context.symbol(root).is_none_or(|s| s.global || s.dummy && context.fortran());
        let sets = |region: &Region| {
            let mut sets = false;
            region.walk(&mut |stmt| {
                if let StmtKind::Assign { target, .. } = &stmt.kind {
                    sets |= target.root() == Some(root);
                }
            });
            sets || names(&region.directive, root)
        };
        let function = |region: &Region| region.function.as_ref().map(|function| function.span);
        let mut queued = context.file.regions.iter().filter(|region| {
            region.directive.has("async") && (outer || function(region) == function(own))
        });
        outer && own.directive.has("wait") || queued.any(sets)
    }

    /// `kernels` works on the scalar where it lives, and `parallel` does that only if a data clause
    /// names it. Otherwise it takes the host's value, when it is launched and before it waits.
    pub fn must_stay_mapped(&self, root: &str) -> bool {
        let context = &self.context;
        let is_plain = |s: &&Symbol| s.rank == 0 && s.class != TypeClass::Derived && !s.member;
        let Some(symbol) = context.symbol(root).filter(is_plain) else { return false };
        let is_used = || self.accesses.iter().any(|a| a.path == root && !a.hidden);
        context.region.construct == Construct::Kernels
            && !context.stated.mapped.contains(root)
            && !symbol.declared_inside
            && !symbol.constant
            && match context.storage(root, true) {
                Storage::Scalar => {
                    let is_writer = |call: &Call| call.reach == Reach::Anything;
                    symbol.optional
                        || symbol.allocatable
                        || self.home(root) != Home::Host
                        || symbol.declared
                            && context.shares_with_calls(symbol)
                            && self.calls.iter().any(is_writer)
                }
                Storage::Private => false,
                // A C structure whose type is out of sight is mapped by either construct.
                Storage::Shared => {
                    is_used() && self.accesses.iter().all(|a| a.root != root || a.path == root)
                }
            }
    }

    /// The host has the value that the region starts with, and a store there is the one that later
    /// code sees.
    pub fn is_current_on_host(&self, root: &str) -> bool {
        let (context, directive) = (&self.context, &self.context.region.directive);
        let copied_in = !self.uses(root).any(Access::writes)
            && ["copy", "copyin"]
                .iter()
                .any(|name| directive.variables(name).any(|v| v.name == root));
        let constant = context.symbol(root).is_some_and(|symbol| symbol.constant);
        constant
            || self.home(root) == Home::Host && (copied_in || !context.stated.mapped.contains(root))
    }

    /// The host may evaluate the expression just before the region, without a fault. What it gets
    /// may be stale, which does for a launch size and for nothing else.
    pub fn host_may_estimate(&self, expr: &Expr) -> bool {
        let estimates = |part: &Expr| self.host_may_estimate(part);
        let unchanged =
            |path: &str| !self.accesses.iter().any(|a| a.writes() && !a.hidden && a.path == path);
        let is_current = |part: &Expr| {
            let mut current = true;
            part.walk(&mut |leaf| {
                current &= leaf.as_name().is_none_or(|own| self.is_current_on_host(own))
            });
            current
        };
        match &expr.kind {
            _ if expr.constant().is_some() && expr.as_name().is_none() => true,
            ExprKind::Name { name, .. } => unchanged(name) && self.has_host_storage(name),
            ExprKind::Member { base, access, .. } => {
                // Only a clause that maps what a pointer leads to shows that to be on the host.
                let is_mapped = |path: String| {
                    let default = self.context.region.directive.clause("default");
                    base.as_name().is_some()
                        && default.is_some_and(|own| own.argument.as_deref() == Some("present"))
                        || self.directives_for(root_of(&path)).any(|own| maps(own, &path))
                };
                expr.path().is_some_and(|path| unchanged(&path))
                    && estimates(base)
                    && (*access != MemberAccess::Arrow || base.path().is_some_and(is_mapped))
            }
            ExprKind::Call { name, arguments, intrinsic: true } if is_inquiry(name, arguments) => {
                self.host_knows_shape(&arguments[0]) && arguments[1..].iter().all(estimates)
            }
            ExprKind::Binary { .. } | ExprKind::Call { intrinsic: true, .. } => {
                // A stale divisor may be 0.
                let parts = expr.children();
                parts.iter().all(|part| estimates(part))
                    && (self.cannot_fault(expr, &parts) || is_current(expr))
            }
            ExprKind::Unary { .. } | ExprKind::Cast { .. } | ExprKind::Conditional { .. } => {
                expr.children().into_iter().all(estimates)
            }
            _ => false,
        }
    }

    /// Under a combined directive the host would work out this bound of a loop, and may not have its value.
    pub fn needs_the_device(&self, bound: &Expr) -> bool {
        let context = &self.context;
        context.fortran()
            && context.dialect.capabilities().counts_on_host
            && !self.has_on_host(bound)
            && !combined_loops(context.region).any(|own| own.header.contains(bound.span))
    }

    /// The same for any bound of the loop `id`.
    pub fn is_counted_on_device(&self, id: usize) -> bool {
        self.loops[id].counted().is_some_and(|own| bounds(own).any(|it| self.needs_the_device(it)))
    }

    fn has_on_host(&self, expr: &Expr) -> bool {
        match &expr.kind {
            ExprKind::Name { name, .. } => {
                self.is_current_on_host(name)
                    && self.context.symbol(name).is_none_or(|s| s.rank == 0)
            }
            ExprKind::Call { name, arguments, intrinsic: true } if is_inquiry(name, arguments) => {
                self.host_knows_shape(&arguments[0])
                    && arguments[1..].iter().all(|own| self.has_on_host(own))
            }
            ExprKind::Int(_) | ExprKind::Real(_) | ExprKind::Bool(_) => true,
            ExprKind::Unary { .. }
            | ExprKind::Binary { .. }
            | ExprKind::Call { intrinsic: true, .. } => {
                expr.children().into_iter().all(|part| self.has_on_host(part))
            }
            _ => false,
        }
    }

    /// The host may ask for the bounds of this array just before the region.
    pub fn host_knows_shape(&self, array: &Expr) -> bool {
        match &array.kind {
            ExprKind::Member { base, .. } => self.host_knows_shape(base),
            ExprKind::Index { base, subscripts } => {
                let is_current = |own: &Expr| {
                    own.constant().is_some()
                        || own.as_name().is_some_and(|name| self.is_current_on_host(name))
                            && self.host_may_estimate(own)
                };
                subscripts.iter().all(is_current) && self.host_knows_shape(base)
            }
            _ => array.as_name().is_some_and(|name| self.has_host_storage(name)),
        }
    }

    /// The name stands for memory of the host's, just before the region.
    fn has_host_storage(&self, name: &str) -> bool {
        let for_device = |directive: &Directive| {
            let lists = ["deviceptr", "use_device", "device_resident"];
            lists.iter().any(|list| directive.variables(list).any(|own| root_of(&own.name) == name))
        };
        self.context.symbol(name).is_none_or(|s| !s.declared_inside && !s.optional)
            && !self.directives_for(name).any(for_device)
    }
}

/// The loops that the author's own combined directive applies to.
fn combined_loops(region: &Region) -> impl Iterator<Item = &Loop> {
    let directive = &region.directive;
    let joined = directive.clause("collapse").and_then(Clause::constant).unwrap_or(1);
    let first =
        region.body.first().and_then(Stmt::as_loop).filter(|_| directive.kind.is_combined());
    std::iter::successors(first, |outer| outer.body.first()?.as_loop()).take(joined as usize)
}

/// Some clause of the directive lists the variable, or a part of it.
fn names(directive: &Directive, root: &str) -> bool {
    directive.clauses.iter().flat_map(|clause| &clause.variables).any(|v| root_of(&v.name) == root)
}

/// A data clause pairs host memory at `path`, or beyond it, with the device's.
fn maps(directive: &Directive, path: &str) -> bool {
    let pairing = DATA_CLAUSES.iter().filter(|clause| **clause != "deviceptr");
    let mut listed = pairing.flat_map(|clause| directive.variables(clause));
    listed.any(|own| {
        own.name.strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    })
}
