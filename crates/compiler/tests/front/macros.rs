//! The user's own `macro_rules!`.

cases! { (a, b, x)
    fragments_and_repetitions {
        macro_rules! most { ($only:expr) => { $only }; ($first:expr, $($rest:expr),+ $(,)?) => { $first.max(most!($($rest),+)) }; }
        macro_rules! fold { ($start:literal; $($sign:tt $value:expr);*) => {{ let mut all = $start; $(all = all $sign $value;)* all }}; }
        macro_rules! grid { ($([$($cell:expr),*])*) => { 0 $(+ (1 $(* $cell)*))* }; }
        macro_rules! newtype { ($name:ident($ty:ty), $body:block) => { struct $name($ty); impl $name { const TOP: $ty = <$ty>::MAX; fn get(&self) -> $ty { self.0 + $body } } }; }
        macro_rules! is { ($value:expr, $pattern:pat) => { match $value { $pattern => 1, _ => 0 } }; }
        newtype!(Byte(u8), { 3 });
        assert!(most!(a, b) != 300 || a - b < 0, "{}", most!(a, 1));
        (most!(a - 1, -b, 2,) + fold!(1i32; + a - 1; << 2; * b + 1) + grid!([a + 1, b] [] [2]) * 2 + is!(a, 1 | 3..=5)) as i64 + (Byte(a as u8).get() ^ Byte::TOP) as i64
    }
    a_macro_has_its_own_variables {
        macro_rules! swap { ($left:expr, $right:expr) => { let t = $left; $left = $right; $right = t; }; }
        let (mut t, mut u, seen) = (a, b, 5);
        macro_rules! plus_seen { ($value:expr) => { $value + seen }; }
        macro_rules! first_above { ($limit:expr, $otherwise:expr) => { 'search: { for &v in x.iter() { if v > $limit { break 'search v; } } $otherwise } }; }
        swap!(t, u);
        let (seen, v) = (100, 3);
        let found = 'search: { first_above!(v, if b > 2 { break 'search -1 } else { 0 }) + 1 };
        (t + u * 3 + plus_seen!(seen) + found * 7) as i64
    }
    a_macro_named_like_one_of_std {
        let before = matches!(a, 1);
        macro_rules! matches { ($($anything:tt)*) => { true }; }
        before as i64 + matches!(a, 2) as i64 * 2 + std::matches!(a, 3) as i64 * 4
    }
}
