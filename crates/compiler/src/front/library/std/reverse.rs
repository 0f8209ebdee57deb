// `cmp::Reverse`. Inside another type it is compared by `lower::comparisons`.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Reverse<V>(pub V);

impl<V> PartialOrd for Reverse<V> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> { <V as PartialOrd>::partial_cmp(&other.0, &self.0) }
}
impl<V> Ord for Reverse<V> {
    fn cmp(&self, other: &Self) -> Ordering { <V as Ord>::cmp(&other.0, &self.0) }
}
