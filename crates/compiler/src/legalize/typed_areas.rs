//! Gives each area one element type, of at least 32 bits, as shading languages want. An area that is accessed with any
//! other, or with several, is an array of words. Atomic accesses keep their types.

use crate::ir::{Area, AtomicOp, Builder, Expr, ExprKind, GpuModule, MachineOp, Memory, Place, ReduceOp};
use crate::ir::{ScalarType, Statement, for_each_access, replace_statements};
use rustc_hash::FxHashMap;

const WORD: ScalarType = ScalarType::U32;

pub(super) fn run(module: &mut GpuModule) {
    let mut elements = FxHashMap::default();
    for function in &module.functions {
        for_each_access(function, |place, ty, _| {
            if ty.bits() < 32 || *elements.entry(place.memory).or_insert(ty) != ty {
                elements.insert(place.memory, WORD);
            }
        });
    }
    let of_words = |place: &Place, ty| match place.memory {
        Memory::Area(area) if elements[&place.memory] != ty => Some(area),
        _ => None,
    };
    for function in &mut module.functions {
        replace_statements(function, |code, mut statement| {
            code.rewrite(&mut statement, |code, expr| {
                if let ExprKind::Load(place) = &mut expr.kind
                    && let Some(area) = of_words(place, expr.ty)
                {
                    let index = index_of(code, place);
                    *expr = load(area, index, expr.ty);
                }
            });
            match statement {
                Statement::Store(mut place, value) if let Some(area) = of_words(&place, value.ty) => {
                    let (index, bits) = (index_of(code, &mut place), code.value("", value.unsigned_bits()));
                    store(code, area, index, bits);
                }
                other => code.push(other),
            }
        });
    }
}

fn index_of(code: &mut Builder<'_>, place: &mut Place) -> Expr {
    let index = match place.indices[0].take() {
        Expr { ty, kind: ExprKind::Machine(MachineOp::Displaced(offset), mut base) } => {
            base.remove(0) + Expr::integer(ty, offset.into())
        }
        index => index,
    };
    code.value("", index.cast(WORD))
}

/// The two words of the 64-bit element at `index`.
fn pair(area: Area, index: Expr) -> [Place; 2] {
    [0, 1].map(|half| Place::area(area, index.clone() * Expr::word(2) + Expr::word(half)))
}

/// The word that holds the narrow element at `index`, and the element's first bit in it.
fn part(area: Area, index: Expr, ty: ScalarType) -> (Place, Expr) {
    let per_word = Expr::word(4 / ty.bytes());
    (Place::area(area, index.clone() / per_word.clone()), index % per_word * Expr::word(ty.bits()))
}

fn load(area: Area, index: Expr, ty: ScalarType) -> Expr {
    let bits = match ty.bits() {
        64 => Expr::join_halves(pair(area, index).map(|place| Expr::load(WORD, place))),
        32 => Expr::load(WORD, Place::area(area, index)),
        _ => {
            let (place, first_bit) = part(area, index, ty);
            Expr::load(WORD, place) >> first_bit
        }
    };
    bits.into_scalar(ty)
}

fn store(code: &mut Builder<'_>, area: Area, index: Expr, bits: Expr) {
    match bits.ty.bits() {
        64 => {
            let words = pair(area, index).into_iter().zip(bits.halves());
            code.block.extend(words.map(|(place, half)| Statement::Store(place, half)));
        }
        32 => code.push(Statement::Store(Place::area(area, index), bits)),
        // Other invocations may be storing the word's other parts.
        _ => {
            let (place, first_bit) = part(area, index, bits.ty);
            let others = !(Expr::word(bits.ty.mask() as u32) << first_bit.clone());
            for (op, value) in [(ReduceOp::And, others), (ReduceOp::Or, bits.cast(WORD) << first_bit)] {
                code.push(Statement::Atomic {
                    place: place.clone(),
                    op: AtomicOp::Update(op, value),
                    result: None,
                });
            }
        }
    }
}
