//! What is live at each place, and the code that moves it to and from [`Area::Pauses`].

use super::Options;
use super::polls::Marked;
use crate::ir::coordinates;
use crate::ir::{
    Area, ArrayId, Builder, Expr, Function, Memory, Place, ScalarType, Statement, Storage, VariableId,
};
use crate::resume::flow::{Facts, Moment, backward};
use crate::resume::{for_each_loaded, for_each_read};

/// An array up to this long is copied with constant indices, so that it can stay in registers.
const LONGEST_IN_REGISTERS: u32 = 128;

#[derive(Clone, Default)]
pub(super) struct State {
    pub variables: Vec<VariableId>,
    arrays: Vec<ArrayId>,
}

/// For each place in turn.
pub(super) struct States(pub Vec<State>);

impl Marked {
    /// The index of the place that a statement marks with this variable, if it does.
    pub fn mark(statement: &Statement, marker: VariableId) -> Option<usize> {
        match statement {
            Statement::Assign(variable, number) if *variable == marker => {
                Some(number.as_constant()? as usize - 1)
            }
            _ => None,
        }
    }
}

impl States {
    pub fn of(function: &Function, marked: &Marked, options: &Options<'_>) -> Self {
        let first_array = function.variables.len() as u32;
        let none = Facts::new(function.variables.len() + function.arrays.len());
        let fact = |memory| match memory {
            Memory::Array(id) if function[id].storage == Storage::Local && !options.lasting.contains(&id) => {
                Some(first_array + id.0)
            }
            _ => None,
        };
        let (mut live, mut has_grown) = (vec![none.clone(); marked.exits.len()], true);
        while std::mem::take(&mut has_grown) {
            backward(&marked.body, &none, |statement, moment, facts| match (moment, statement) {
                (Moment::Start, _) if let Some(place) = Marked::mark(statement, marked.arrival) => {
                    let before = live[place].clone();
                    live[place].add_all(facts);
                    has_grown |= live[place] != before;
                }
                (Moment::Start, _) if let Some(place) = Marked::mark(statement, marked.exit) => {
                    facts.add_all(&live[place])
                }
                (Moment::Start, _) => {
                    statement.for_each_assigned(|variable| facts.remove(variable.0));
                    for_each_read(statement, |variable| facts.insert(variable.0));
                    if let Statement::Fill(array, _) = statement {
                        facts.remove(first_array + array.0);
                    }
                    for_each_loaded(statement, |memory| {
                        fact(memory).into_iter().for_each(|id| facts.insert(id))
                    });
                }
                (Moment::Head, Statement::For { counter, end, .. }) => [*counter]
                    .into_iter()
                    .chain(end.as_variable())
                    .for_each(|variable| facts.insert(variable.0)),
                // No claim leaves anything in a local array for the next.
                (Moment::Head, Statement::Loop { label, .. })
                    if options.claims.is_some_and(|claims| claims.0 == *label) =>
                {
                    (0..function.arrays.len() as u32).for_each(|id| facts.remove(first_array + id))
                }
                _ => {}
            });
        }
        let state = |facts: &Facts| State {
            variables: (facts.iter().filter(|&fact| fact < first_array).map(VariableId))
                .filter(|variable| !marked.fresh.contains(variable))
                .collect(),
            arrays: facts.iter().filter_map(|fact| fact.checked_sub(first_array)).map(ArrayId).collect(),
        };
        Self(live.iter().map(state).collect())
    }
}

/// The words that a value of this type takes.
pub(crate) fn words(ty: ScalarType) -> u32 {
    ty.bytes().div_ceil(4)
}

/// Stores a value in the words at `at(0)` and, if it has two, `at(1)`.
pub(crate) fn store_value(code: &mut Builder<'_>, at: impl Fn(u32) -> Expr, value: Expr) {
    let bits = if value.ty.is_float() { value.unsigned_bits() } else { value };
    let parts = match words(bits.ty) {
        1 => vec![bits.cast(ScalarType::U32)],
        _ => code.atom(bits.cast(ScalarType::U64)).halves().into(),
    };
    code.block.extend(
        (0..).zip(parts).map(|(word, part)| Statement::Store(Place::area(Area::Pauses, at(word)), part)),
    );
}

/// What [`store_value`] stored.
pub(crate) fn load_value(at: impl Fn(u32) -> Expr, ty: ScalarType) -> Expr {
    let load = |word| Expr::load(ScalarType::U32, Place::area(Area::Pauses, at(word)));
    if words(ty) == 1 { load(0) } else { Expr::join_halves([0, 1].map(load)) }.into_scalar(ty)
}

impl State {
    /// With the word that names the place.
    pub fn words(&self, function: &Function) -> u32 {
        let scalars = self.variables.iter().map(|&id| words(function[id].ty));
        let arrays = self.arrays.iter().map(|&id| function[id].length() * words(function[id].element));
        1 + scalars.chain(arrays).sum::<u32>()
    }

    /// Saves it as that of the place with this number, or restores it if there is none.
    pub fn transfer(&self, code: &mut Builder<'_>, number: Option<u32>, options: &Options<'_>) {
        let (home, apart) = ((options.home)(code), options.group_size);
        let at = |start: &Expr, word: u32| match start.as_constant() {
            Some(start) => Expr::word(start as u32 + word * apart),
            None => start.clone() + Expr::word(word * apart),
        };
        number.into_iter().for_each(|number| store_value(code, |_| home.clone(), Expr::word(number)));
        let mut first = 1;
        for &variable in &self.variables {
            let (at, ty) = (|word| at(&home, first + word), code.function[variable].ty);
            match number {
                Some(_) => store_value(code, at, code.function.read(variable)),
                None => code.assign(variable, load_value(at, ty)),
            }
            first += words(ty);
        }
        for &array in &self.arrays {
            let (ty, length) = (code.function[array].element, code.function[array].length());
            let dimensions = code.function[array].dimensions.clone();
            let element = |code: &mut Builder<'_>, indices, start: &Expr, first: u32| {
                let (at, place) = (|word| at(start, first + word), Place::element(array, indices));
                match number {
                    Some(_) => store_value(code, at, Expr::load(ty, place)),
                    None => code.push(Statement::Store(place, load_value(at, ty))),
                }
            };
            if length <= LONGEST_IN_REGISTERS {
                for index in 0..length {
                    let along = |axis: usize| {
                        index / dimensions[axis + 1..].iter().product::<u32>() % dimensions[axis]
                    };
                    let indices = (0..dimensions.len()).map(along).map(Expr::word).collect();
                    element(code, indices, &home, first + index * words(ty));
                }
            } else {
                code.count(Expr::word(0), Expr::word(length), |code, index| {
                    let start = code.value("", home.clone() + index.clone() * Expr::word(words(ty) * apart));
                    let lengths: Vec<_> = dimensions.iter().copied().map(Expr::word).collect();
                    element(code, coordinates(index, &lengths), &start, first);
                });
            }
            first += length * words(ty);
        }
    }
}
