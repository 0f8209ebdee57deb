// What `peekable` gives. Unlike `std`'s it is generic over the item, so users cannot name it.

pub struct Peekable<V> { inner: impl Iterator<Item = V>, peeked: Option<V>, has_peeked: bool }

impl<V> Peekable<V> {
    fn over(inner: impl Iterator<Item = V>) -> Self { Self { inner, peeked: None, has_peeked: false } }
    fn peek(&mut self) -> Option<&V> {
        if !self.has_peeked { (self.peeked, self.has_peeked) = (self.inner.next(), true); }
        self.peeked.as_ref()
    }
    fn next_if(&mut self, test: impl FnOnce(&V) -> bool) -> Option<V> {
        self.has_peeked = !self.peek().is_some_and(test);
        if self.has_peeked { None } else { self.peeked }
    }
    fn next_if_eq(&mut self, wanted: &V) -> Option<V> { self.next_if(|item| *item == *wanted) }
}

impl<V> Iterator for Peekable<V> {
    type Item = V;
    fn next(&mut self) -> Option<V> {
        self.peek();
        self.has_peeked = false;
        self.peeked
    }
}
