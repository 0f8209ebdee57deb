//! A workgroup's copies and products. Each has its effect as late as it may, and counts as an access both when it starts
//! and when it ends, so that a missing wait or barrier shows.

use super::device::{Access, Device};
use super::machine::Machine;
use super::task::{JUNK, Trap};
use crate::ir::tensor::{CHUNK, PANEL_SIDE, Product};
use crate::ir::{ArrayId, Expr, Function, Place, ScalarType};
use std::collections::VecDeque;

/// What one invocation has in flight.
#[derive(Default)]
pub(super) struct Copies {
    open: Vec<Word>,
    groups: VecDeque<Vec<Word>>,
}

struct Word {
    array: ArrayId,
    at: usize,
    bits: u64,
}

impl Copies {
    pub fn start(
        &mut self,
        machine: &mut Machine<'_>,
        array: ArrayId,
        [to, is_real]: [&Expr; 2],
        from: &Place,
    ) -> Result<(), Trap> {
        let (to, count, first) = (
            machine.expr(to)? as u32,
            machine.expr(is_real)? * u64::from(CHUNK),
            machine.expr(&from.indices[0])?,
        );
        if !first.is_multiple_of(CHUNK.into()) || !to.is_multiple_of(CHUNK / 2) {
            return Err(Trap::Undefined(format!("a copy from value {first} to word {to} is not aligned")));
        }
        for pair in 0..CHUNK / 2 {
            let mut bits = 0;
            for index in (2 * u64::from(pair)..count).take(2) {
                let place = Place { indices: vec![Expr::constant(ScalarType::U64, first + index)], ..*from };
                bits |= machine.load(&place, ScalarType::U16)? << (16 * (index % 2));
            }
            machine.store(&Place::element(array, vec![Expr::word(to + pair)]), ScalarType::U32, JUNK)?;
            self.open.push(Word { array, at: (to + pair) as usize, bits });
        }
        Ok(())
    }

    pub fn commit(&mut self) {
        self.groups.push_back(std::mem::take(&mut self.open));
    }

    pub fn wait(&mut self, function: &Function, device: &Device<'_>, left: u32) -> Result<(), Trap> {
        for Word { array, at, bits } in
            self.groups.drain(..self.groups.len().saturating_sub(left as usize)).flatten()
        {
            *device.shared(function, array, at, Access::Store)? = bits;
        }
        Ok(())
    }
}

/// A team's product, with the values of its starts.
pub(super) struct Started {
    pub product: Product,
    pub starts: [u64; 2],
}

impl Started {
    /// For the rows and for the columns, the steps of each. No invocation's own stores are ordered with these loads.
    pub fn operands(
        &self,
        machine: &Machine<'_>,
        device: &Device<'_>,
    ) -> Result<[Vec<[f32; PANEL_SIDE as usize]>; 2], Trap> {
        let product = &self.product;
        let mut operands = [PANEL_SIDE, product.columns()].map(|length| vec![[0.0; _]; length as usize]);
        device.lane.set(u32::MAX);
        for ((operand, start), across) in operands.iter_mut().zip(self.starts).zip(product.across) {
            if !start.is_multiple_of((PANEL_SIDE * product.team.line_words()).into()) {
                return Err(Trap::Undefined(format!("no panel starts at word {start}")));
            }
            for (line, chunk) in
                (0..operand.len() as u32).flat_map(|line| (0..CHUNK).map(move |chunk| (line, chunk)))
            {
                let first =
                    start + machine.expr(&product.team.chunk_start(Expr::word(line), Expr::word(chunk)))?;
                for pair in 0..CHUNK / 2 {
                    let place = Place::element(product.array, vec![Expr::word(first as u32 + pair)]);
                    let bits = machine.load(&place, ScalarType::U32)?;
                    for (along, bits) in (CHUNK * chunk + 2 * pair..).zip([bits, bits >> 16]) {
                        let within = line % PANEL_SIDE;
                        let (place, step) =
                            if across { (line - within + along, within) } else { (line, along) };
                        operand[place as usize][step as usize] = product.half.widen(bits as u16);
                    }
                }
            }
        }
        Ok(operands)
    }

    /// Adds to the sums of the team's invocation `lane`, which `machine` is running.
    pub fn finish(
        &self,
        machine: &mut Machine<'_>,
        lane: u32,
        operands: &[Vec<[f32; PANEL_SIDE as usize]>; 2],
    ) -> Result<(), Trap> {
        let [row, column] = self.product.corner(Expr::word(lane));
        let corner = [machine.expr(&row)?, machine.expr(&column)?];
        for (index, &sum) in (0..).zip(&self.product.sums) {
            let offset = self.product.offset(index);
            let [row, column] =
                [0, 1].map(|side| &operands[side][corner[side] as usize + offset[side] as usize]);
            let mut total = f32::from_bits(machine.get(sum) as u32);
            for step in 0..row.len() {
                total += row[step] * column[step];
            }
            machine.set(sum, total.to_bits().into());
        }
        Ok(())
    }
}
