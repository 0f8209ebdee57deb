// Functions of `std`'s modules, each named after its module and itself.

fn cmp_min<U>(a: U, b: U) -> U;
fn cmp_max<U>(a: U, b: U) -> U;
fn array_from_fn<U, const N: usize>(make: impl FnMut(usize) -> U) -> [U; N];
fn mem_swap<U>(a: &mut U, b: &mut U) { (*a, *b) = (*b, *a); }
fn mem_replace<U>(place: &mut U, value: U) -> U {
    let old = *place;
    *place = value;
    old
}
fn mem_take<U>(place: &mut U) -> U { mem::replace(place, Default::default()) }
fn iter_zip<A, B>(a: impl IntoIterator<Item = A>, b: impl IntoIterator<Item = B>) -> impl Iterator<Item = (A, B)> { a.zip(b) }
fn iter_from_fn<U>(next: impl FnMut() -> Option<U>) -> impl Iterator<Item = U>;
fn iter_empty<U>() -> impl Iterator<Item = U> { None::<U>.into_iter() }
fn iter_once<U>(item: U) -> impl Iterator<Item = U> { (0..1_usize).map(|_| item) }
fn iter_repeat<U>(item: U) -> impl Iterator<Item = U> { iter::from_fn(|| Some(item.clone())) }
fn iter_successors<U>(mut next: Option<U>, after: impl FnMut(&U) -> Option<U>) -> impl Iterator<Item = U> {
    iter::from_fn(|| { let item = next?; next = after(&item); Some(item) })
}
fn mem_size_of<U>() -> usize;

fn mem_drop<U>(_: U) {}
fn convert_identity<U>(value: U) -> U { value }
fn hint_black_box<U>(value: U) -> U { value }
fn cmp_min_by_key<U, K>(a: U, b: U, key: impl FnMut(&U) -> K) -> U { if key(&b) < key(&a) { b } else { a } }
fn cmp_max_by_key<U, K>(a: U, b: U, key: impl FnMut(&U) -> K) -> U { if key(&b) < key(&a) { a } else { b } }
fn iter_repeat_n<U>(item: U, count: usize) -> impl Iterator<Item = U> { (0..count).map(|_| item.clone()) }
fn iter_repeat_with<U>(make: impl FnMut() -> U) -> impl Iterator<Item = U> { iter::from_fn(|| Some(make())) }
