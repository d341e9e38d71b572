//! The calls of OpenACC's runtime library, as the directives that they stand for.

use acctune_source::{DirectiveKind, Expr, Span};

use super::lower::Lowering;
use crate::section::{Range, Section};
use crate::step::{Item, Operation, Queue, Reference, Role};

impl Lowering<'_> {
    /// Returns whether the call is one of the runtime library's that concern data or queues.
    pub fn runtime_call(&mut self, name: &str, arguments: &[&Expr], span: Span) -> bool {
        let Some(name) = name.strip_prefix("acc_") else { return false };
        let (name, is_async) =
            name.strip_suffix("_async").map_or((name, false), |name| (name, true));
        let (own, queue) = match arguments.split_last().filter(|_| is_async) {
            Some((queue, own)) => (own, self.queue(queue)),
            None => (arguments, None),
        };
        let name = name.trim_end_matches("_finalize").trim_start_matches("present_or_");
        let (kind, role) = match name {
            "copyin" | "pcopyin" => (DirectiveKind::EnterData, Role::CopyIn),
            "create" | "pcreate" => (DirectiveKind::EnterData, Role::Create),
            "map_data" | "attach" => (DirectiveKind::EnterData, Role::Other),
            "copyout" => (DirectiveKind::ExitData, Role::CopyOut),
            "delete" => (DirectiveKind::ExitData, Role::Delete),
            "unmap_data" | "detach" => (DirectiveKind::ExitData, Role::Other),
            "update_self" | "update_host" => (DirectiveKind::Update, Role::UpdateHost),
            "update_device" => (DirectiveKind::Update, Role::UpdateDevice),
            "is_present" | "hostptr" | "deviceptr" | "memcpy_to_device" | "memcpy_from_device"
            | "memcpy_device" => (DirectiveKind::Unknown, Role::Other),
            "wait" | "wait_all" => (DirectiveKind::Wait, Role::Other),
            "init" => (DirectiveKind::Init, Role::Other),
            "shutdown" => (DirectiveKind::Shutdown, Role::Other),
            "set_device_num" | "set_device_type" | "set_default" => {
                (DirectiveKind::Set, Role::Other)
            }
            _ => return false,
        };
        let waits = match (kind, own.first()) {
            (DirectiveKind::Wait, Some(number)) if name == "wait" => {
                self.queue(number).into_iter().collect()
            }
            (DirectiveKind::Wait, _) => vec![Queue::All],
            _ => Vec::new(),
        };
        let has_data = !matches!(
            kind,
            DirectiveKind::Wait
                | DirectiveKind::Init
                | DirectiveKind::Shutdown
                | DirectiveKind::Set
        );
        let named = if kind == DirectiveKind::Unknown { own.len() } else { usize::from(has_data) };
        let mut items = Vec::new();
        arguments.iter().skip(named).for_each(|argument| self.compare(argument));
        for data in own.iter().take(named) {
            let references: Vec<Reference> = match self.fortran {
                true => self.reference(data).into_iter().collect(),
                false if kind == DirectiveKind::Unknown && !self.holds_address(data) => Vec::new(),
                false => self.pointees(data),
            };
            if references.is_empty() {
                self.read(data);
            }
            for reference in references {
                // The program itself deals in whether and where the device has it.
                if role == Role::Other && self.rank(&reference.place) > 0 {
                    self.lose(reference.place.clone(), span);
                }
                let reference = self.limited(reference, own.get(1).copied());
                items.push(Item { role, reference, written: None, expected: false });
            }
        }
        self.operations.push(Operation {
            kind,
            directive: None,
            region: None,
            items,
            queue,
            waits,
            conditional: !self.sure,
            asks: Default::default(),
        });
        true
    }

    /// The part of an argument that so many bytes take.
    fn limited(&mut self, reference: Reference, bytes: Option<&Expr>) -> Reference {
        let Some(bytes) = bytes else { return reference };
        let length = self.value(bytes).and_then(|bytes| self.length(&reference.place, &bytes));
        let first = reference.section.0.first().map_or(Some(0.into()), |range| range.first.clone());
        let last =
            first.as_ref().zip(length).and_then(|(first, length)| first.plus(&length)?.offset(-1));
        match last.filter(|_| !self.fortran && reference.exact && reference.section.0.len() < 2) {
            Some(last) => {
                Reference { section: Section(vec![Range { first, last: Some(last) }]), ..reference }
            }
            None => Reference { section: Section::default(), exact: false, ..reference },
        }
    }
}
