//! Iterators that keep state: `next`, adaptors in any order, and the user's own.

cases! { (a, b, x)
    next_and_the_rest {
        let mut items = x.iter().copied().filter(|v| v % 3 != 0);
        let (first, second) = (items.next(), items.next());
        let found = items.any(|v| v == a);
        let third = items.nth(b as usize % 3);
        let some: i32 = items.by_ref().take(2).sum();
        let mut all = 0;
        for v in &mut items { all = all * 5 + v as i64; if v > 7 { break; } }
        while let Some(v) = items.next() { all = all * 7 + v as i64; }
        [first, second, third].iter().flatten().fold(all, |all, &v| all * 11 + v as i64) + found as i64 + some as i64 + (a..b).rev().next().unwrap_or(3) as i64
    }
    ranges_advance {
        let (mut open, mut closed, mut endless) = (a..b, a as u8..=255, b..);
        let firsts = [open.next(), endless.next(), endless.next()];
        let skipped = closed.nth(254).is_some() as i64 + closed.next().is_some() as i64 * 2 + closed.is_empty() as i64 * 4;
        firsts.into_iter().flatten().map(i64::from).sum::<i64>() + skipped + open.start as i64 + open.find(|v| v % 2 == 0).unwrap_or(0) as i64
    }
    adaptors_in_any_order {
        let mut calls = 0;
        let sum = x.iter().map(|v| { calls += 1; 100 / v }).skip(1).step_by(a as usize % 3).take(b as usize % 4).enumerate().fold(0, |all, (i, v)| all * 3 + i as i64 + v as i64);
        let zipped = x.iter().filter(|v| **v > 1).zip(x.iter().rev().map(|v| v * 2).filter(|v| v % 4 == 0)).map(|(p, q)| (p * q) as i64).sum::<i64>();
        sum + calls * 1000 + zipped + x.iter().filter(|v| **v != 0).enumerate().map(|(i, v)| i as i64 * *v as i64).sum::<i64>()
    }
    chains {
        let mut local = [a, b];
        'all: for (i, v) in x.iter_mut().chain(&mut local).enumerate() {
            for k in 0..2 { if *v == k { continue 'all; } }
            if *v == 100 { break; }
            *v += i as i32;
        }
        let mut both = local.iter().chain(x.iter()).chain(Some(&7)).chain(std::iter::once(&a));
        let first = *both.next().unwrap() as i64;
        both.skip_while(|v| **v < 2).take_while(|v| **v != 6).fold(first, |all, v| all * 3 + *v as i64)
    }
    writes_through_pulled_items {
        let mut local = [a, b];
        let mut all = x.iter_mut().chain(local.iter_mut());
        while let (Some(p), Some(q)) = (all.next(), all.next()) { std::mem::swap(p, q); *p += 1; }
        local[0] as i64 * 3 + local[1] as i64
    }
    flattening {
        let pairs = (0..a.clamp(0, 4)).flat_map(|i| (0..i).map(move |j| i * 10 + j)).skip(1).take(b as usize % 7).fold(0, |all, v| all * 7 + v as i64);
        let found = x.chunks(3).flat_map(|chunk| chunk.iter().rev()).position(|v| *v == a);
        pairs + found.unwrap_or(99) as i64 + [[a, 1], [2, b]].into_iter().flatten().filter_map(|v| v.checked_mul(1 << 28)).count() as i64
    }
    more_consumers {
        let running = x.iter().scan(a, |sum, v| { *sum = sum.checked_add(*v)?; Some(*sum) }).last();
        let [least, most] = [x.iter().copied().enumerate().min_by_key(|(_, v)| v % 4), x.iter().copied().enumerate().max_by_key(|(_, v)| v % 4)].map(|own| own.map_or(0, |(i, _)| i as i64));
        let float = x.iter().map(|v| *v as f32 / b as f32).map(|v| if v.is_nan() { -0.0 } else { v }).max_by(f32::total_cmp).map_or(0, f32::to_bits);
        let powers = std::iter::successors(Some(3u8), |v| v.checked_mul(3)).zip(std::iter::repeat(b)).map_while(|(p, q)| (p as i32).checked_add(q)).count();
        running.unwrap_or(0) as i64 + least * 100 + most * 1000 + float as i64 + powers as i64 + x.iter().find_map(|v| u8::try_from(v - 3).ok()).unwrap_or(0) as i64
    }
    iterators_of_the_users {
        #[derive(Clone)]
        struct Fibonacci(i32, i32);
        impl Iterator for Fibonacci {
            type Item = i32;
            fn next(&mut self) -> Option<i32> { *self = Self(self.1, self.0.checked_add(self.1)?); Some(self.0) }
        }
        struct Pairs<I>(I);
        impl<I: Iterator> Iterator for Pairs<I> {
            type Item = (I::Item, I::Item);
            fn next(&mut self) -> Option<Self::Item> { Some((self.0.next()?, self.0.next()?)) }
        }
        struct Start(i32);
        impl IntoIterator for Start { type Item = i32; type IntoIter = Fibonacci; fn into_iter(self) -> Fibonacci { Fibonacci(self.0, 1) } }
        fn total(items: impl Iterator<Item = i32>) -> i64 { items.take(6).map(i64::from).sum() }
        let mut numbers = Fibonacci(a, b);
        let (first, found) = (numbers.next().unwrap_or(0), numbers.by_ref().take(5).position(|v| v > 9));
        let mut sum = total(numbers.clone()) + total(numbers.filter(|v| v % 2 == 0).take(0));
        for (p, q) in Pairs(x.iter()) { sum = sum * 3 + (p - q) as i64; }
        for v in Start(a.clamp(1, 9)) { if v > 50 { break; } sum += v as i64; }
        sum + first as i64 + found.unwrap_or(9) as i64 + Pairs(0..b.min(9)).count() as i64
    }
    sums_and_orders_of_the_users {
        use std::cmp::Ordering;
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd)]
        struct V(i32, i32);
        impl std::iter::Sum for V { fn sum<I: Iterator<Item = V>>(items: I) -> V { items.fold(V(1, 0), |p, q| V(p.0 + q.0, p.1 ^ q.1)) } }
        impl std::iter::Sum<i32> for V { fn sum<I: Iterator<Item = i32>>(items: I) -> V { V(items.count() as i32, 0) } }
        impl Ord for V { fn cmp(&self, other: &V) -> Ordering { self.1.cmp(&other.1) } }
        let all = || x.iter().map(|&v| V(v, v % 3 + b));
        let (sum, count): (V, V) = (all().sum::<V>(), x.iter().copied().sum());
        (sum.0 + sum.1 + count.0 * 10 + all().min().map_or(0, |v| v.0) * 100 + all().max().map_or(0, |v| v.0) * 1000 + std::cmp::max((a, 1), (b, 2)).1) as i64
    }
}
