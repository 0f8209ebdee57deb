// `Result`.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Result<V, E> { Ok(V), Err(E) }

impl<V, E> Result<V, E> {
    fn is_ok(&self) -> bool { matches!(*self, Ok(_)) }
    fn is_err(&self) -> bool { !self.is_ok() }
    fn is_ok_and(self, test: impl FnOnce(V) -> bool) -> bool { self.map_or(false, test) }
    fn is_err_and(self, test: impl FnOnce(E) -> bool) -> bool { self.err().is_some_and(test) }
    fn ok(self) -> Option<V> { if let Ok(value) = self { Some(value) } else { None } }
    fn err(self) -> Option<E> { if let Err(error) = self { Some(error) } else { None } }
    fn as_ref(&self) -> Result<&V, &E> { match self { Ok(value) => Ok(value), Err(error) => Err(error) } }
    fn map<U>(self, change: impl FnOnce(V) -> U) -> Result<U, E> { match self { Ok(value) => Ok(change(value)), Err(error) => Err(error) } }
    fn map_err<U>(self, change: impl FnOnce(E) -> U) -> Result<V, U> { match self { Ok(value) => Ok(value), Err(error) => Err(change(error)) } }
    fn map_or<U>(self, default: U, change: impl FnOnce(V) -> U) -> U { if let Ok(value) = self { change(value) } else { default } }
    fn map_or_else<U>(self, make: impl FnOnce(E) -> U, change: impl FnOnce(V) -> U) -> U {
        match self { Ok(value) => change(value), Err(error) => make(error) }
    }
    fn and<U>(self, other: Result<U, E>) -> Result<U, E> { self.and_then(|_| other) }
    fn and_then<U>(self, next: impl FnOnce(V) -> Result<U, E>) -> Result<U, E> { match self { Ok(value) => next(value), Err(error) => Err(error) } }
    fn or<U>(self, other: Result<V, U>) -> Result<V, U> { self.or_else(|_| other) }
    fn or_else<U>(self, next: impl FnOnce(E) -> Result<V, U>) -> Result<V, U> { match self { Ok(value) => Ok(value), Err(error) => next(error) } }
    fn unwrap(self) -> V { match self { Ok(value) => value, Err(error) => panic!("called `Result::unwrap()` on an `Err` value: {error:?}") } }
    fn unwrap_err(self) -> E { match self { Ok(value) => panic!("called `Result::unwrap_err()` on an `Ok` value: {value:?}"), Err(error) => error } }
    // Not in `std`: what `try_fold` gives if it does not end early.
    fn going_on_with(value: V) -> Self { Ok(value) }
    fn as_mut(&mut self) -> Result<&mut V, &mut E> { match self { Ok(value) => Ok(value), Err(error) => Err(error) } }
    fn unwrap_or(self, default: V) -> V { if let Ok(value) = self { value } else { default } }
    fn unwrap_or_else(self, make: impl FnOnce(E) -> V) -> V { match self { Ok(value) => value, Err(error) => make(error) } }
    fn unwrap_or_default(self) -> V { if let Ok(value) = self { value } else { Default::default() } }
}
