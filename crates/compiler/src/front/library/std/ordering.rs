// `cmp::Ordering`.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(i8)]
pub enum Ordering { Less = -1, Equal, Greater }

impl Ordering {
    fn is_lt(self) -> bool { self == Self::Less }
    fn is_le(self) -> bool { self != Self::Greater }
    fn is_gt(self) -> bool { self == Self::Greater }
    fn is_ge(self) -> bool { self != Self::Less }
    fn is_eq(self) -> bool { self == Self::Equal }
    fn is_ne(self) -> bool { self != Self::Equal }
    fn reverse(self) -> Self { match self { Self::Less => Self::Greater, Self::Equal => self, Self::Greater => Self::Less } }
    fn then(self, other: Self) -> Self { if self.is_eq() { other } else { self } }
    fn then_with(self, make: impl FnOnce() -> Self) -> Self { if self.is_eq() { make() } else { self } }
}
