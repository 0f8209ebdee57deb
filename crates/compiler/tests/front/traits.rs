//! Traits, generic `impl`s, and which method a name leads to.

cases! { (a, b, x)
    default_methods_and_associated_items {
        trait Solid {
            const SIDES: i32;
            const DOUBLED: i32 = Self::SIDES * 2;
            type Size: Into<i64>;
            fn size(&self) -> Self::Size;
            fn score(&self, by: i32) -> i64 { self.size().into() * by as i64 + Self::DOUBLED as i64 }
        }
        struct Square(i32);
        struct Dot;
        impl Solid for Square { const SIDES: i32 = 4; type Size = i32; fn size(&self) -> i32 { self.0 * self.0 } }
        impl Solid for Dot {
            const SIDES: i32 = 0;
            const DOUBLED: i32 = -1;
            type Size = u8;
            fn size(&self) -> u8 { 1 }
            fn score(&self, _: i32) -> i64 { 7 }
        }
        fn both(first: &impl Solid, second: impl Solid, by: i32) -> i64 { first.score(by) * 3 + second.score(by) }
        fn size<S: Solid>(solid: S) -> S::Size where S::Size: Copy { solid.size() }
        both(&Square(a), Dot, b) + size(Square(b)) as i64 + <Dot as Solid>::DOUBLED as i64 + Solid::score(&Square(2), a) + Square::SIDES as i64
    }
    a_bound_comes_before_the_argument {
        trait Odd { const MAX: Self; fn abs(self) -> Self; fn half(self) -> Self; fn default() -> Self; }
        impl Odd for i32 { const MAX: i32 = 5; fn abs(self) -> i32 { self + 100 } fn half(self) -> i32 { self / 2 } fn default() -> i32 { 99 } }
        fn odd<T: Odd + std::ops::Add<Output = T> + Copy>(v: T) -> T { (v.half().abs() + v).abs() + T::MAX + T::default() }
        fn plain<T: Default + Ord>(v: T) -> T { v.max(T::default()) }
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
        struct Own(i32);
        impl Own { fn default() -> Self { Own(50) } fn max(self, _: Self) -> Self { Own(-50) } }
        odd(a) as i64 + a.abs() as i64 * 3 + plain(b) as i64 * 5 + plain(Own(a)).0 as i64 * 7 + Own::default().max(Own(1)).0 as i64
    }
    a_trait_named_like_one_of_std {
        trait Default { fn default() -> Self; }
        impl Default for i32 { fn default() -> i32 { 99 } }
        trait Add { fn add(self, other: Self) -> Self; }
        #[derive(Clone, Copy)]
        struct V(i32);
        impl Add for V { fn add(self, other: V) -> V { V(self.0 * other.0) } }
        impl std::ops::Add for V { type Output = V; fn add(self, other: V) -> V { V(self.0 - other.0) } }
        let own: i32 = Default::default();
        let standard: i32 = std::default::Default::default();
        own as i64 + standard as i64 + (V(a) + V(b)).0 as i64 * 3 + V(a).add(V(b)).0 as i64
    }
    the_earliest_receiver_wins {
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
        struct P(i32);
        impl P { fn get(&self) -> i32 { 1 } fn min(&self, _: P) -> P { P(1000) } }
        trait Get { fn get(self) -> i32; }
        impl Get for P { fn get(self) -> i32 { 2 } }
        trait Captures { fn abs(self) -> i32; fn len(self) -> usize; }
        impl Captures for &i32 { fn abs(self) -> i32 { 7 } fn len(self) -> usize { 0 } }
        impl Captures for [i32; 2] { fn abs(self) -> i32 { 8 } fn len(self) -> usize { 9 } }
        let p = P(a);
        (p.get() + (&p).get() * 10 + (&a).abs() * 100 + [a, b].len() as i32 * 1000 + [a].len() as i32) as i64 + p.min(P(b)).0 as i64 + a.abs() as i64
    }
    blanket_and_generic_impls {
        trait Weight { fn weight(&self) -> i64; }
        impl Weight for i32 { fn weight(&self) -> i64 { *self as i64 } }
        impl Weight for bool { fn weight(&self) -> i64 { 1000 } }
        impl<T: Weight, const N: usize> Weight for [T; N] { fn weight(&self) -> i64 { self.iter().map(|own| own.weight()).sum::<i64>() + N as i64 } }
        impl<A: Weight, B: Weight> Weight for (A, B) { fn weight(&self) -> i64 { self.0.weight() - self.1.weight() } }
        impl<T: Weight> Weight for Option<T> { fn weight(&self) -> i64 { self.as_ref().map_or(-1, T::weight) } }
        trait Twice { fn twice(&self) -> i64; }
        impl<T: Weight> Twice for T { fn twice(&self) -> i64 { 2 * self.weight() } }
        trait Wide { fn wide(self) -> i64; }
        impl<T: Into<i64>> Wide for T { fn wide(self) -> i64 { self.into() } }
        ([[a, b], [1, 2]], x.first().copied()).twice() + (a > b).twice() + (&a).wide() + 3u8.wide()
    }
    conversions {
        struct Metres(i32);
        impl From<i32> for Metres { fn from(v: i32) -> Self { Self(v + 1) } }
        impl From<(i32, i32)> for Metres { fn from((p, q): (i32, i32)) -> Self { Self(p * q) } }
        impl From<Metres> for i64 { fn from(v: Metres) -> i64 { v.0 as i64 * 2 } }
        fn length(v: impl Into<Metres>) -> i32 { v.into().0 }
        let m: Metres = a.into();
        let wide: i64 = m.into();
        wide + i64::from(Metres::from((a, b))) + i64::from(b) + length(b) as i64 + length(Metres(4)) as i64 + Metres::from(3).0 as i64
    }
    own_comparisons_clones_and_defaults {
        use std::cmp::Ordering;
        #[derive(Copy, Eq)]
        struct Rough(i32);
        impl Clone for Rough { fn clone(&self) -> Self { Rough(self.0 + 1) } }
        impl Default for Rough { fn default() -> Self { Rough(42) } }
        impl PartialEq for Rough { fn eq(&self, other: &Self) -> bool { self.0 / 4 == other.0 / 4 } }
        impl PartialEq<i32> for Rough { fn eq(&self, other: &i32) -> bool { self.0 == other + 1 } }
        impl Ord for Rough { fn cmp(&self, other: &Self) -> Ordering { (other.0 / 4).cmp(&(self.0 / 4)) } }
        impl PartialOrd for Rough { fn partial_cmp(&self, other: &Self) -> Option<Ordering> { Some(self.cmp(other)) } }
        #[derive(Default)]
        struct Holder { rough: Rough, count: u8 }
        let (p, q) = (Rough(a), Rough(b).clone());
        let bits = [p == q, p != q, p < q, p <= q, p > q, &p >= &q, p == b];
        bits.iter().fold(0, |all, &bit| all * 2 + bit as i64) + p.max(q).0 as i64 * 128 + Holder::default().rough.0 as i64 + p.cmp(&q) as i64
    }
    dereferencing {
        use std::ops::{Deref, DerefMut};
        struct Few { items: [i32; 4], length: usize }
        impl Deref for Few { type Target = [i32]; fn deref(&self) -> &[i32] { &self.items[..self.length] } }
        impl DerefMut for Few { fn deref_mut(&mut self) -> &mut [i32] { &mut self.items[..self.length] } }
        struct Named(Few);
        impl Deref for Named { type Target = Few; fn deref(&self) -> &Few { &self.0 } }
        impl Named { fn len(&self) -> usize { 50 } }
        fn sum(x: &[i32]) -> i32 { x.iter().sum() }
        let mut few = Few { items: [a, b, 3, 4], length: a as usize % 5 };
        few.reverse();
        few[b as usize % 3] += 10;
        let named = Named(few);
        (sum(&named) + (**named)[0] + named[1]) as i64 + (named.len() + named.length * 100 + named.first().is_some() as usize) as i64
    }
    indexing {
        use std::ops::{Index, IndexMut};
        struct Grid([i32; 6]);
        impl Index<(usize, usize)> for Grid { type Output = i32; fn index(&self, (r, c): (usize, usize)) -> &i32 { &self.0[r * 3 + c] } }
        impl IndexMut<(usize, usize)> for Grid { fn index_mut(&mut self, (r, c): (usize, usize)) -> &mut i32 { &mut self.0[r * 3 + c] } }
        struct Point { x: i32, y: i32 }
        impl Index<usize> for Point { type Output = i32; fn index(&self, axis: usize) -> &i32 { match axis { 0 => &self.x, 1 => &self.y, _ => panic!("no such axis") } } }
        let mut grid = Grid([1, 2, 3, 4, 5, 6]);
        grid[(1, a as usize % 4)] += b;
        grid[(0, 0)] = Point { x: a, y: b }[b as usize % 3];
        grid[(1, 1)] as i64 + grid[(0, 0)].abs() as i64
    }
}

#[test]
fn an_attribute_that_may_be_a_macro_is_refused() {
    let compile = |attribute: &str| {
        let source = format!(
            "#[kernel] mod m {{ #[{attribute}] fn one() -> u32 {{ 1 }} #[kernel] fn k() -> u32 {{ one() }} }}"
        );
        kernel_compiler::front::compile_source(&source).map(|_| ()).map_err(|error| error.to_string())
    };
    assert!(compile("tracing::instrument").unwrap_err().contains("may be a macro that changes the function"));
    assert_eq!(compile("inline(always)").and(compile("rustfmt::skip")), Ok(()));
}
