// The methods of `Option<T>`.

fn is_some(&self) -> bool { matches!(*self, Some(_)) }
fn is_none(&self) -> bool { !self.is_some() }
fn is_some_and(self, test: impl FnOnce(T) -> bool) -> bool { self.map_or(false, test) }
fn is_none_or(self, test: impl FnOnce(T) -> bool) -> bool { self.map_or(true, test) }
fn unwrap(self) -> T {
    let Some(value) = self else { panic!("called `Option::unwrap()` on a `None` value") };
    value
}
fn unwrap_or(self, default: T) -> T { if let Some(value) = self { value } else { default } }
fn unwrap_or_else(self, make: impl FnOnce() -> T) -> T { if let Some(value) = self { value } else { make() } }
fn unwrap_or_default(self) -> T { if let Some(value) = self { value } else { Default::default() } }
fn map<U>(self, change: impl FnOnce(T) -> U) -> Option<U> { if let Some(value) = self { Some(change(value)) } else { None } }
fn map_or<U>(self, default: U, change: impl FnOnce(T) -> U) -> U { if let Some(value) = self { change(value) } else { default } }
fn map_or_else<U>(self, make: impl FnOnce() -> U, change: impl FnOnce(T) -> U) -> U {
    if let Some(value) = self { change(value) } else { make() }
}
fn and<U>(self, other: Option<U>) -> Option<U> { if self.is_some() { other } else { None } }
fn and_then<U>(self, next: impl FnOnce(T) -> Option<U>) -> Option<U> { if let Some(value) = self { next(value) } else { None } }
fn or(self, other: Self) -> Self { if self.is_some() { self } else { other } }
fn or_else(self, make: impl FnOnce() -> Self) -> Self { if self.is_some() { self } else { make() } }
fn filter(self, test: impl FnOnce(&T) -> bool) -> Self { if let Some(value) = self && test(&value) { Some(value) } else { None } }
fn zip<U>(self, other: Option<U>) -> Option<(T, U)> { if let (Some(a), Some(b)) = (self, other) { Some((a, b)) } else { None } }
fn copied(self) -> Option<Value> { if let Some(value) = self { Some(*value) } else { None } }
fn cloned(self) -> Option<Value> { if let Some(value) = self { Some(value.clone()) } else { None } }
fn as_ref(&self) -> Option<&T> { if let Some(value) = self { Some(value) } else { None } }
fn as_mut(&mut self) -> Option<&mut T> { if let Some(value) = self { Some(value) } else { None } }
fn take(&mut self) -> Self { mem::replace(self, None) }
fn replace(&mut self, value: T) -> Self { mem::replace(self, Some(value)) }
fn ok_or<E>(self, error: E) -> Result<T, E> { if let Some(value) = self { Ok(value) } else { Err(error) } }
fn ok_or_else<E>(self, make: impl FnOnce() -> E) -> Result<T, E> { if let Some(value) = self { Ok(value) } else { Err(make()) } }
fn xor(self, other: Self) -> Self { if self.is_some() == other.is_some() { None } else { self.or(other) } }
fn iter(&self) -> impl Iterator<Item = &T> { self.as_ref().into_iter() }

fn insert(&mut self, value: T) -> &mut T { *self = Some(value); match self { Some(value) => value } }
fn get_or_insert(&mut self, value: T) -> &mut T { self.get_or_insert_with(|| value) }
fn get_or_insert_with(&mut self, make: impl FnOnce() -> T) -> &mut T {
    if self.is_none() { *self = Some(make()); }
    match self { Some(value) => value }
}
fn inspect(self, visit: impl FnOnce(&T)) -> Self { if let Some(value) = &self { visit(value); } self }
fn flatten(self) -> T { if let Some(inner) = self { inner } else { None } }
// Of a reference, which is all that kernels can dereference.
fn as_deref(&self) -> Option<&Value> { if let Some(value) = self { Some(&**value) } else { None } }
fn as_deref_mut(&mut self) -> Option<&mut Value> { if let Some(value) = self { Some(&mut **value) } else { None } }
// Not in `std`: what `try_fold` gives if it does not end early.
fn going_on_with(value: T) -> Self { Some(value) }
