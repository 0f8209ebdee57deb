//! The units that are only logic and registers. Each is a graph that is scheduled as any loop is.

use crate::graph::{Signal, Value};
use crate::logic::floats::{Float, Parts};
use crate::logic::{Bits, Builder};
use crate::{Module, Unit, netlist};
use std::collections::BTreeMap;

/// A pipeline that takes operands in any cycle in which its start signal is high.
#[derive(Clone, Debug)]
pub struct Operator {
    /// The widths of its operands.
    pub operands: Vec<u32>,
    /// Its registers and logic.
    pub module: Module,
    /// Its result, which comes straight from registers.
    pub result: Value,
    /// As [`Unit`] counts it.
    pub latency: u32,
}

/// The operators of a circuit, each made when it is first needed.
pub(crate) struct Operators {
    pub period: u32,
    pub made: BTreeMap<Unit, Operator>,
}

impl Operators {
    pub fn latency(&mut self, unit: Unit) -> u32 {
        unit.fixed_latency()
            .unwrap_or_else(|| self.made.entry(unit).or_insert_with(|| make(unit, self.period)).latency)
    }
}

fn make(unit: Unit, period: u32) -> Operator {
    let widths = match unit {
        Unit::Multiply { left, right, .. } => vec![left, right],
        Unit::FloatAdd(format) | Unit::FloatMultiply(format) => vec![format.width(); 2],
        Unit::FloatMulAdd(format) => vec![format.width(); 3],
        Unit::Normalise(width) => vec![width],
        Unit::Pack(format, width) => vec![1, format.wide_exponent(), width],
        other => unreachable!("{other:?} is no operator"),
    };
    let builder = Builder::default();
    let operands: Vec<_> =
        (0..).zip(&widths).map(|(index, &width)| builder.signal(width, Signal::Operand(index))).collect();
    let result = logic(unit, &operands).value;
    netlist::operator(builder.finish(), result, widths, period)
}

/// What an operator computes.
pub(crate) fn logic<'a>(unit: Unit, operands: &[Bits<'a>]) -> Bits<'a> {
    let float = |index: usize, format| Float { bits: operands[index], format };
    match unit {
        Unit::Multiply { product, .. } => operands[0].product(operands[1], product),
        Unit::FloatAdd(format) => float(0, format).sum(float(1, format)).bits,
        Unit::FloatMultiply(format) => float(0, format).product(float(1, format)).bits,
        Unit::FloatMulAdd(format) => float(0, format).fused(float(1, format), float(2, format)).bits,
        Unit::Normalise(_) => {
            let (zeros, digits) = operands[0].normalised();
            zeros.resize(7).above(digits)
        }
        Unit::Pack(format, _) => {
            Parts { sign: operands[0], exponent: operands[1], digits: operands[2] }.nearest(format).bits
        }
        other => unreachable!("{other:?} is no operator"),
    }
}
