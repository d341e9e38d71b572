use std::collections::{BTreeMap, BTreeSet};

use acctune_flow::{Action, Analysis, Program, Visit, follow};

use crate::support::{procedure, program};

/// Which variables may have been written when each one is.
struct Written<'p>(&'p Program, BTreeMap<String, String>);

impl<'p> Analysis<'p> for Written<'p> {
    type State = BTreeSet<String>;

    fn join(&self, state: &mut Self::State, other: &Self::State) {
        state.extend(other.iter().cloned());
    }

    fn enter(&mut self, visit: &Visit<'_, 'p>, state: &mut Self::State) -> bool {
        for action in &visit.step.actions {
            let Action::Write(reference) = action else { continue };
            let (place, _) = visit.frame.resolve(self.0, &reference.place);
            let name = self.0.variable(place.variable).name.clone();
            if visit.settled {
                self.1.insert(name.clone(), state.iter().cloned().collect());
            }
            state.insert(name);
        }
        true
    }
}

fn before(body: &str, name: &str) -> String {
    let text = format!("void set(int *p) {{ *p = 1; }}\nvoid f(int n) {{ int a, b, c; {body} }}");
    let program = program(&[("f.c", &text)]);
    let (id, mut written) = (procedure(&program, "f"), Written(&program, BTreeMap::new()));
    follow(&program, id, &program.procedure(id).body, &mut written, BTreeSet::new());
    written.1[name].clone()
}

#[test]
fn a_state_goes_round_loops_and_through_calls() {
    assert_eq!(before("while (n) { a = 1; set(&b); }", "a"), "ab");
}

#[test]
fn jumps_carry_their_state_to_where_they_lead() {
    assert_eq!(before("while (n) { if (n) { b = 1; break; } a = 1; }", "a"), "a");
    assert_eq!(before("if (n) { b = 1; return; } a = 1;", "a"), "");
    assert_eq!(before("again: a = 1; b = 1; if (n) goto again;", "a"), "ab");
    assert_eq!(
        before("switch (n) { case 0: b = 1; break; case 1: c = 1; default: a = 1; }", "a"),
        "c"
    );
}
