//! Finding the sequential code that only steers, which the host runs in place of a GPU.

use super::analysis::Analysis;
use super::effects::for_each_accessed;
use super::flow::{Facts, Moment, backward};
use crate::ir::{Memory, Statement, any_statement};

/// The one fact: before the next parallel loop, the code may touch a buffer or run a loop that holds no parallel one.
const WORKS: u32 = 0;

/// As [`crate::ir::Program::on_host`].
pub(super) fn on_host(analysis: &Analysis) -> Vec<bool> {
    let mut on_host = vec![false; analysis.info.context.points.len() + 1];
    if analysis.heads.is_empty() {
        return on_host;
    }
    let head = |statement: &Statement| match statement {
        Statement::Parallel(parallel) => analysis.head_position(parallel.label),
        _ => None,
    };
    let mut body = vec![Statement::Commit(kernel_abi::context::START)];
    body.extend_from_slice(&analysis.function.body);
    backward(&body, &Facts::new(1), |statement, moment, facts| match (moment, statement, head(statement)) {
        (Moment::Start, &Statement::Commit(position), _) | (Moment::End, _, Some(position)) => {
            on_host[position as usize] = !facts.contains(WORKS)
        }
        (Moment::Head, _, Some(_)) => facts.clear(),
        (Moment::Head, _, None) => {
            if !any_statement(std::slice::from_ref(statement), |inner| head(inner).is_some()) {
                facts.insert(WORKS);
            }
        }
        (Moment::Start, ..) => for_each_accessed(statement, |memory| {
            if let Memory::Area(_) = memory {
                facts.insert(WORKS);
            }
        }),
        (Moment::End, _, None) => {}
    });
    on_host
}
