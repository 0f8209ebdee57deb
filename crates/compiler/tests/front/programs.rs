//! Small programs without a heap, each written as for any Rust program and not to fit the compiler.

cases! { (a, b, x)
    stack_machine {
        #[derive(Clone, Copy, Debug)]
        enum Op { Push(i32), Add, Mul, Dup, JumpIfZero(usize), Halt }
        #[derive(Debug, PartialEq)]
        enum Fault { Underflow, Overflow, BadCode(i32) }
        impl TryFrom<i32> for Op {
            type Error = Fault;
            fn try_from(code: i32) -> Result<Self, Self::Error> {
                Ok(match code { 0 => Op::Halt, 1 => Op::Add, 2 => Op::Mul, 3 => Op::Dup, 4 => Op::JumpIfZero(7), n @ 5.. => Op::Push(n), n => return Err(Fault::BadCode(n)) })
            }
        }
        struct Stack<T, const N: usize> { items: [T; N], len: usize }
        impl<T: Copy + Default, const N: usize> Stack<T, N> {
            fn new() -> Self { Self { items: [T::default(); N], len: 0 } }
            fn push(&mut self, item: T) -> Result<(), Fault> {
                *self.items.get_mut(self.len).ok_or(Fault::Overflow)? = item;
                self.len += 1;
                Ok(())
            }
            fn pop(&mut self) -> Result<T, Fault> {
                self.len = self.len.checked_sub(1).ok_or(Fault::Underflow)?;
                Ok(self.items[self.len])
            }
        }
        fn run(code: &[i32], inputs: [i32; 2]) -> Result<i32, Fault> {
            let mut stack = Stack::<i32, 4>::new();
            inputs.into_iter().try_for_each(|input| stack.push(input))?;
            let mut pc = 0;
            while let Some(&word) = code.get(pc) {
                pc += 1;
                match word.try_into()? {
                    Op::Push(n) => stack.push(n)?,
                    op @ (Op::Add | Op::Mul) => {
                        let (r, l) = (stack.pop()?, stack.pop()?);
                        stack.push(if let Op::Add = op { l.wrapping_add(r) } else { l.wrapping_mul(r) })?
                    }
                    Op::Dup => { let top = stack.pop()?; stack.push(top).and_then(|_| stack.push(top))? }
                    Op::JumpIfZero(to) => if stack.pop()? == 0 { pc = pc.max(to) },
                    Op::Halt => break,
                }
            }
            stack.pop()
        }
        match run(x, [a, b]) { Ok(n) => n.into(), Err(Fault::BadCode(n)) => -(n as i64), Err(fault) => i64::from(fault == Fault::Overflow) }
    }
    binary_heap {
        use std::cmp::Reverse;
        struct Heap<T> { slots: [Option<T>; 16], len: usize }
        impl<T: Ord + Copy> Heap<T> {
            fn push(&mut self, item: T) {
                let mut at = self.len;
                self.slots[at] = Some(item);
                self.len += 1;
                while at > 0 && self.slots[(at - 1) / 2] < self.slots[at] { self.slots.swap(at, (at - 1) / 2); at = (at - 1) / 2; }
            }
            fn pop(&mut self) -> Option<T> {
                self.len = self.len.checked_sub(1)?;
                self.slots.swap(0, self.len);
                let (top, mut at) = (self.slots[self.len].take(), 0);
                while let Some(child) = (2 * at + 1..=2 * at + 2).filter(|&c| c < self.len).max_by_key(|&c| self.slots[c]) {
                    if self.slots[child] <= self.slots[at] { break; }
                    self.slots.swap(child, at);
                    at = child;
                }
                top
            }
        }
        let mut heap = Heap { slots: [None; 16], len: 0 };
        for (i, &v) in x.iter().enumerate() { heap.push(Reverse((v ^ a, i))); }
        std::iter::from_fn(|| heap.pop()).take(3).fold(0, |all, Reverse((_, i))| all * 16 + i as i64)
    }
    edit_distance {
        let (left, right) = x.split_at(x.len() / 2);
        let mut previous: [usize; 8] = core::array::from_fn(|i| i);
        let mut current = [0; 8];
        for (i, l) in left.iter().enumerate() {
            current[0] = i + 1;
            for (j, r) in right.iter().enumerate() {
                current[j + 1] = *[previous[j] + usize::from(l % 3 != r % 3), previous[j + 1] + 1, current[j] + 1].iter().min().unwrap();
            }
            std::mem::swap(&mut previous, &mut current);
        }
        previous[right.len()] as i64
    }
    parsing_bytes {
        fn number(text: &[u8]) -> Option<i64> {
            let text = text.trim_ascii();
            let (sign, digits) = match text.strip_prefix(b"-") { Some(rest) => (-1, rest), None => (1, text) };
            digits.iter().try_fold(0i64, |all, &d| all.checked_mul(10)?.checked_add((d as char).to_digit(10)?.into())).map(|n| n * sign)
        }
        let mut line = *b" 12,-7 ,x,,400";
        line[a.unsigned_abs() as usize % 14] = b'0' + b.rem_euclid(10) as u8;
        line.split(|&c| c == b',').filter(|field| !field.is_empty()).filter_map(number).sum()
    }
    tokens_with_lookahead {
        let mut items = x.iter().copied().peekable();
        let mut runs = 0;
        while let Some(first) = items.next() {
            let mut length = 1;
            while items.next_if(|&next| next >= first).is_some() { length += 1; }
            runs = runs * 7 + length + items.peek().map_or(0, |&next| next as i64);
        }
        runs
    }
    grid_neighbours {
        #[derive(Clone, Copy, PartialEq, Eq)]
        enum Direction { North, East, South, West }
        impl Direction {
            const ALL: [Self; 4] = [Self::North, Self::East, Self::South, Self::West];
            const fn offset(self) -> (isize, isize) { match self { Self::North => (-1, 0), Self::East => (0, 1), Self::South => (1, 0), Self::West => (0, -1) } }
        }
        struct Grid<'a> { cells: &'a [i32], width: usize }
        impl<'a> Grid<'a> {
            fn get(&self, (row, column): (usize, usize)) -> Option<i32> { (column < self.width).then(|| self.cells.get(row * self.width + column)).flatten().copied() }
            fn neighbours(&self, (row, column): (usize, usize)) -> impl Iterator<Item = i32> + '_ {
                Direction::ALL.into_iter().map(Direction::offset).filter_map(move |(dr, dc)| self.get((row.checked_add_signed(dr)?, column.checked_add_signed(dc)?)))
            }
        }
        let grid = Grid { cells: x, width: 3 };
        grid.neighbours((a as usize % 4, b as usize % 3)).map(i64::from).sum()
    }
    checksums {
        const TABLE: [u32; 256] = {
            let (mut table, mut i) = ([0; 256], 0);
            while i < 256 {
                let (mut c, mut k) = (i as u32, 0);
                while k < 8 { c = if c & 1 == 1 { 0xedb8_8320 ^ (c >> 1) } else { c >> 1 }; k += 1; }
                table[i] = c;
                i += 1;
            }
            table
        };
        let crc = !x.iter().flat_map(|v| v.to_le_bytes()).fold(u32::MAX, |crc, byte| TABLE[usize::from(crc as u8 ^ byte)] ^ (crc >> 8));
        let mut block = [0u8; 16];
        block[..4].copy_from_slice(&(a as f32).to_le_bytes());
        block[4..8].copy_from_slice(&b.to_ne_bytes());
        block.copy_within(..8, 8);
        block.rotate_left(3);
        block[4..].rotate_right(b as usize % 5);
        let key = [1u8, 2, 3];
        block.iter_mut().zip(key.iter().cycle()).for_each(|(byte, k)| *byte ^= k);
        let words = block.chunks_exact(4).map(|chunk| u32::from_be_bytes(chunk.try_into().unwrap()));
        words.fold(crc, |all, word| all.rotate_left(5) ^ word.to_be()) as i64 + f32::from_le_bytes([0, 0, 128, 63]) as i64
    }
    statistics {
        #[derive(Default, Clone, Copy)]
        struct Moments { count: u32, mean: f64, m2: f64 }
        impl Moments {
            fn with(mut self, value: impl Into<f64>) -> Self {
                let value = value.into();
                self.count += 1;
                let delta = value - self.mean;
                self.mean += delta / f64::from(self.count);
                Self { m2: self.m2 + delta * (value - self.mean), ..self }
            }
        }
        impl FromIterator<i32> for Moments {
            fn from_iter<I: IntoIterator<Item = i32>>(items: I) -> Self { items.into_iter().fold(Self::default(), Self::with) }
        }
        let moments: Moments = x.iter().copied().collect();
        let mut floats = [a as f32, b as f32, 0.5, -3.0];
        floats.sort_by(|p, q| q.partial_cmp(p).unwrap());
        let sorted = x.is_sorted() as i64 + x.iter().is_sorted() as i64 + x.windows(2).all(|pair| pair[0] <= pair[1]) as i64;
        moments.m2 as i64 + floats[1] as i64 + sorted + x.iter().rposition(|&v| v < a).map_or(-1, |at| at as i64)
    }
    union_find {
        struct Sets<'a>(&'a mut [usize]);
        impl Sets<'_> {
            fn find(&mut self, mut i: usize) -> usize { while self.0[i] != i { self.0[i] = self.0[self.0[i]]; i = self.0[i]; } i }
            fn join(&mut self, i: usize, j: usize) -> bool { let (i, j) = (self.find(i), self.find(j)); self.0[i] = j; i != j }
        }
        let mut parents = [0; 8];
        parents.iter_mut().enumerate().for_each(|(i, parent)| *parent = i);
        let mut sets = Sets(&mut parents);
        let pairs = x.chunks_exact(2);
        let left = pairs.remainder().len();
        (pairs.filter(|pair| sets.join(pair[0] as usize & 7, pair[1] as usize & 7)).count() + left) as i64
    }
    matrices {
        #[derive(Clone, Copy, PartialEq)]
        struct Matrix<const R: usize, const C: usize>([[i32; C]; R]);
        impl<const R: usize, const K: usize, const C: usize> std::ops::Mul<&Matrix<K, C>> for &Matrix<R, K> {
            type Output = Matrix<R, C>;
            fn mul(self, other: &Matrix<K, C>) -> Self::Output {
                Matrix(std::array::from_fn(|r| std::array::from_fn(|c| (0..K).map(|k| self.0[r][k] * other.0[k][c]).sum())))
            }
        }
        impl<const R: usize, const C: usize> std::ops::Index<(usize, usize)> for Matrix<R, C> {
            type Output = i32;
            fn index(&self, (r, c): (usize, usize)) -> &i32 { &self.0[r][c] }
        }
        impl<const R: usize, const C: usize> std::ops::Mul<Matrix<R, C>> for i32 {
            type Output = Matrix<R, C>;
            fn mul(self, m: Matrix<R, C>) -> Matrix<R, C> { Matrix(m.0.map(|row| row.map(|v| v * self))) }
        }
        let product = 2 * (&Matrix([[1, a, 3], [b, 5, 6]]) * &Matrix([[1, 0], [a, 1], [2, b]]));
        product[(1, 0)] as i64 + product.0.iter().flatten().map(|&v| v as i64).sum::<i64>()
    }
    errors_that_convert {
        struct Negative;
        enum Failure { Negative, TooLarge, Empty }
        impl From<Negative> for Failure { fn from(_: Negative) -> Self { Self::Negative } }
        impl From<std::num::TryFromIntError> for Failure { fn from(_: std::num::TryFromIntError) -> Self { Self::TooLarge } }
        fn positive(v: i32) -> Result<i32, Negative> { if v < 0 { Err(Negative) } else { Ok(v) } }
        fn level(values: &[i32], a: i32) -> Result<u8, Failure> {
            let [first, .., last] = values else { return Err(Failure::Empty) };
            Ok(u8::try_from(positive(first + last + a)?)?)
        }
        level(x, a).map_or_else(|failure| -(failure as i64), i64::from)
    }
    errors_as_text {
        fn ratio(a: i32, b: i32) -> Result<i32, &'static str> {
            if b == 0 { return Err("division by zero"); }
            a.checked_div(b).ok_or("overflow")
        }
        const WORD: &str = "kernel";
        let vowels = WORD.bytes().filter(|c| b"aeiou".contains(c)).count() + WORD.len() + WORD.as_bytes()[1] as usize;
        match ratio(a, b) { Ok(n) => n as i64, Err("overflow") => -1, Err(text) => (text.len() + vowels) as i64 + (text != WORD) as i64 }
    }
    options_in_place {
        let (mut best, mut seen) = (None, None::<u32>);
        for &v in x.iter() {
            let best = best.get_or_insert(v);
            *best = v.max(*best);
            *seen.get_or_insert_with(|| 10) += 1;
        }
        let mut tail = x.get_mut(1..);
        if let Some([first, ..]) = tail.as_deref_mut() { *first = *seen.insert(4) as i32; }
        let length = tail.as_deref().map_or(0, <[i32]>::len) as i64;
        best.inspect(|v| a ^= v).unwrap_or(0) as i64 + seen.unwrap_or_default() as i64 + length + a as i64
    }
    from_both_ends {
        let mut items = x.iter();
        let (length, mut score) = (items.len() as i64, 0);
        while let Some(front) = items.next() { score = score * 3 + *front as i64 + items.len() as i64; }
        score += (a as i8..b as i8).len() as i64 + (a as u8..=b as u8).len() as i64 + x.iter().next_back().map_or(0, |v| *v as i64);
        let last_even = x.iter().rfind(|v| *v % 2 == 0).copied().unwrap_or(a);
        let same = x.iter().eq(x.iter().rev()) as i64;
        let tail = x.rchunks(5).map(|chunk| chunk[0] as i64).sum::<i64>();
        score + length + last_even as i64 + same + tail
    }
    slices_as_arrays {
        let Some((head, rest)) = x.split_first_chunk::<2>() else { return x.first_chunk::<1>().map_or(0, |[v]| *v as i64) };
        let total = head[0] as i64 + rest.last_chunk::<2>().map_or(0, |&[p, q]| (p * q) as i64);
        if let Some((first, others)) = x.split_first_mut() { others.iter_mut().for_each(|v| *v -= *first); }
        if let Some((left, right)) = x.split_at_mut_checked(2) && right.len() >= 2 { left.swap_with_slice(&mut right[..2]); }
        let mut next = a;
        x[..1].fill_with(|| { next += 1; next });
        let mut copy = [0; 2];
        copy.clone_from_slice(&x[..2]);
        x.split_last_mut().into_iter().for_each(|(last, _)| *last += 1);
        total + copy[1] as i64 + x.split_at_checked(3).and_then(|(_, rest)| rest.strip_suffix(&[2])).map_or(0, |rest| rest.len() as i64)
    }
    closures_and_functions {
        fn compose<A, B, C>(f: impl Fn(A) -> B, g: impl Fn(B) -> C) -> impl Fn(A) -> C { move |v| g(f(v)) }
        fn bisect<F>(mut low: i64, mut high: i64, is_past: F) -> i64 where F: Fn(i64) -> bool {
            while low < high { let middle = low.midpoint(high - 1); if is_past(middle) { high = middle } else { low = middle + 1 } }
            low
        }
        fn apply(f: fn(i32) -> i32, v: i32) -> i32 { f(v) }
        let square = compose(i64::from, |v: i64| v * v);
        bisect(0, 1 << 32, |v| v * 2 >= square(a >> 16)) + apply(i32::wrapping_abs, b) as i64
    }
    flags_and_newtypes {
        #[derive(Clone, Copy, PartialEq, Eq, Hash, Default)]
        struct Flags(u8);
        impl Flags { const READ: Self = Self(1); const WRITE: Self = Self(1 << 1); fn contains(self, other: Self) -> bool { self.0 & other.0 == other.0 } }
        impl std::ops::BitOr for Flags { type Output = Self; fn bitor(self, other: Self) -> Self { Self(self.0 | other.0) } }
        impl std::ops::BitOrAssign for Flags { fn bitor_assign(&mut self, other: Self) { *self = *self | other } }
        impl AsRef<u8> for Flags { fn as_ref(&self) -> &u8 { &self.0 } }
        fn total(values: impl AsRef<[i32]>) -> i64 { values.as_ref().iter().map(|&v| v as i64).sum() }
        let mut flags = Flags::default();
        if a > 0 { flags |= Flags::READ; }
        if b > 0 { flags |= Flags::WRITE; }
        let kind = match flags { Flags::READ => 1, f if f.contains(Flags::READ | Flags::WRITE) => 2, _ => 3 };
        kind + *flags.as_ref() as i64 + total([a, b]) + total(&*x)
    }
    modular_arithmetic {
        const P: u64 = 0xffff_ffff_0000_0001;
        fn mul(p: u64, q: u64) -> u64 { (p as u128 * q as u128 % P as u128) as u64 }
        fn gcd(mut p: u32, mut q: u32) -> u32 { while q != 0 { (p, q) = (q, p % q); } p }
        let (high, low) = ((a as u128 * 0x7fff_ffff_ffff_1234 * b as u128) >> 64, (a as u128).pow(b as u32 % 4).min(77));
        let digits = std::iter::successors(Some(a.unsigned_abs()), |n| (*n >= 10).then(|| n / 10)).count();
        (mul(a as u64, b as u64) ^ gcd(a as u32, b as u32) as u64) as i64 + high as i64 + low as i64 + digits as i64
    }
    state_machine {
        #[derive(Clone, Copy, Default)]
        enum State { #[default] Idle, Rising { since: usize, peak: i32 }, Done(u32) }
        impl State {
            fn step(&mut self, at: usize, v: i32) {
                match self {
                    State::Idle if v > 1 => *self = State::Rising { since: at, peak: v },
                    State::Rising { peak, .. } if v >= *peak => *peak = v,
                    &mut State::Rising { since, .. } => *self = State::Done((at - since) as u32),
                    State::Done(n) => *n += 1,
                    _ => (),
                }
            }
        }
        let mut state = State::default();
        for (at, &v) in x.iter().enumerate() { state.step(at, v.wrapping_add(a)); }
        let unchanged = matches!(state, State::Idle);
        let found = 'search: { if let State::Done(n @ 1..) = state { break 'search n; } 0 };
        const { assert!(size_of::<u32>() == 4) };
        drop(state);
        found as i64 + unchanged as i64 + std::convert::identity(b) as i64 + std::hint::black_box(1)
    }
    ring_buffer {
        struct Ring<const N: usize> { items: [i32; N], head: usize }
        impl<const N: usize> Ring<N> {
            fn iter(&self) -> impl Iterator<Item = &i32> { let (new, old) = self.items.split_at(self.head); old.iter().chain(new) }
        }
        impl<const N: usize> Extend<i32> for Ring<N> {
            fn extend<I: IntoIterator<Item = i32>>(&mut self, items: I) { for item in items { self.items[self.head] = item; self.head = (self.head + 1) % N; } }
        }
        impl<'a, const N: usize> IntoIterator for &'a Ring<N> {
            type Item = &'a i32;
            type IntoIter = std::slice::Iter<'a, i32>;
            fn into_iter(self) -> Self::IntoIter { self.items.iter() }
        }
        let mut ring = Ring { items: [0; 4], head: 0 };
        ring.extend(x.iter().copied().chain(std::iter::repeat_n(a, 2)));
        let mut total = 0;
        for v in &ring { total += *v as i64; }
        ring.iter().fold(total, |all, &v| all * 3 + v as i64) + std::iter::repeat_with(|| b as i64).take(2).sum::<i64>()
    }
    letters {
        let shift = |c: char, by: u8| if c.is_ascii_lowercase() { ((c as u8 - b'a' + by) % 26 + b'a') as char } else { c };
        let mut counts = [0u8; 26];
        for c in "aéz".chars().filter(char::is_ascii).map(|c| shift(c, a.rem_euclid(26) as u8)) { counts[c as usize - 'a' as usize] += 1; }
        let byte = b as u8;
        let kinds = [byte.is_ascii_hexdigit(), byte.is_ascii_punctuation(), byte.is_ascii_graphic(), byte.is_ascii_control(), byte.eq_ignore_ascii_case(&b'A')];
        counts.iter().position(|&n| n > 0).unwrap() as i64 + kinds.iter().filter(|&&is| is).count() as i64
    }
    selection {
        let runs = x.chunk_by(|p, q| p <= q).map(<[i32]>::len).max().unwrap_or(0);
        x.sort_by_key(|v| (std::cmp::Reverse(v.abs_diff(a) % 3), *v));
        std::cmp::min_by_key(a, b, |v| v % 3) as i64 * 9 + runs as i64 + std::cmp::max_by_key(a, b, |v| v % 5) as i64
    }
    units {
        use std::marker::PhantomData;
        struct Metres;
        struct Length<U>(i32, PhantomData<U>);
        impl<U> std::ops::Add for Length<U> { type Output = Self; fn add(self, other: Self) -> Self { Self(self.0 + other.0, PhantomData) } }
        (Length::<Metres>(a, PhantomData) + Length(b, PhantomData)).0 as i64
    }
}
