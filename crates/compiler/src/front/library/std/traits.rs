// The traits of `std` that have items or supertraits, other than those of the binary operators.

trait Copy: Clone {}
trait Clone {
    fn clone(&self) -> Self;
}
trait Default {
    fn default() -> Self;
}
trait Neg {
    type Output;
    fn neg(self) -> Self::Output { -self }
}
trait Not {
    type Output;
    fn not(self) -> Self::Output { !self }
}
trait From<U> {
    fn from(value: U) -> Self { value }
}
trait Into<U> {
    fn into(self) -> U { <U as From<Self>>::from(self) }
}
trait TryFrom<U> {
    type Error;
    fn try_from(value: U) -> Result<Self, Self::Error>;
}
trait TryInto<U> {
    type Error;
    fn try_into(self) -> Result<U, Self::Error> { <U as TryFrom<Self>>::try_from(self) }
}
trait PartialEq<Rhs = Self> {
    fn eq(&self, other: &Rhs) -> bool { *self == *other }
    fn ne(&self, other: &Rhs) -> bool { !<Self as PartialEq<Rhs>>::eq(self, other) }
}
trait Eq: PartialEq {}
trait PartialOrd<Rhs = Self>: PartialEq<Rhs> {
    fn partial_cmp(&self, other: &Rhs) -> Option<Ordering> {
        if *self < *other {
            Some(Ordering::Less)
        } else if *self > *other {
            Some(Ordering::Greater)
        } else {
            (*self <= *other).then_some(Ordering::Equal)
        }
    }
    fn lt(&self, other: &Rhs) -> bool { <Self as PartialOrd<Rhs>>::partial_cmp(self, other).is_some_and(Ordering::is_lt) }
    fn le(&self, other: &Rhs) -> bool { <Self as PartialOrd<Rhs>>::partial_cmp(self, other).is_some_and(Ordering::is_le) }
    fn gt(&self, other: &Rhs) -> bool { <Self as PartialOrd<Rhs>>::partial_cmp(self, other).is_some_and(Ordering::is_gt) }
    fn ge(&self, other: &Rhs) -> bool { <Self as PartialOrd<Rhs>>::partial_cmp(self, other).is_some_and(Ordering::is_ge) }
}
trait Ord: Eq + PartialOrd {
    fn cmp(&self, other: &Self) -> Ordering {
        if *self < *other { Ordering::Less } else if *self > *other { Ordering::Greater } else { Ordering::Equal }
    }
    fn min(self, other: Self) -> Self { if other < self { other } else { self } }
    fn max(self, other: Self) -> Self { if other < self { self } else { other } }
    fn clamp(self, min: Self, max: Self) -> Self {
        assert!(min <= max, "assertion failed: min <= max");
        if self < min { min } else if self > max { max } else { self }
    }
}
trait Index<I> {
    type Output;
    fn index(&self, index: I) -> &Self::Output { &self[index] }
}
trait IndexMut<I>: Index<I> {
    fn index_mut(&mut self, index: I) -> &mut Self::Output { &mut self[index] }
}
trait Deref {
    type Target;
    fn deref(&self) -> &Self::Target;
}
trait DerefMut: Deref {
    fn deref_mut(&mut self) -> &mut Self::Target;
}
trait Iterator {
    type Item;
    fn next(&mut self) -> Option<Self::Item>;
}
trait DoubleEndedIterator: Iterator {}
trait ExactSizeIterator: Iterator {}
trait IntoIterator {
    type Item;
    type IntoIter;
    fn into_iter(self) -> Self::IntoIter { self }
}
trait FromIterator<A> {
    fn from_iter<I: IntoIterator<Item = A>>(items: I) -> Self;
}
trait Extend<A> {
    fn extend<I: IntoIterator<Item = A>>(&mut self, items: I);
}
trait AsRef<U> {
    fn as_ref(&self) -> &U { self }
}
trait AsMut<U> {
    fn as_mut(&mut self) -> &mut U { self }
}
trait Sum<A = Self> {
    fn sum<I: Iterator<Item = A>>(items: I) -> Self { items.sum() }
}
trait Product<A = Self> {
    fn product<I: Iterator<Item = A>>(items: I) -> Self { items.product() }
}
