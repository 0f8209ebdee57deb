// Branches, patterns, jumps and panics.

fn patterns(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let class = match (a, b > 0) {
        (i32::MIN..=-2, _) => 1,
        (-1 | 1, true) => 2,
        (n @ 2..5, false) if n != b + 3 => n,
        (0, _) => return -1,
        (300.., flag) => flag as i32,
        _ => 9,
    };
    let [first, .., last] = [a, 1, 2, b];
    let (.., tail) = (1, 2, class);
    let real = match a as f32 { -1.0 => 1, 0.0..2.5 => 2, _ => 3 };
    (first + 2 * last + 100 * tail + real + matches!(b, 1..=3 | 8 if a > 1) as i32) as i64
}
fn many_arms(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let chain = if a == 0 { 1 } else if a == 1 { x[0] } else if a == 2 { 3 } else if a == 3 { 4 } else if a == 5 { 5 }
        else if a == 8 { return 6 } else if a == -1 { 7 } else if a == -7 { 8 } else if b > 0 { 9 } else { 10 };
    chain as i64 * 100 + match b { 0 => 1, 1 => 2, 2 => 3, 3 => 4, 4 => 5, 5 => 6, 6 => 7, 7 => 8, 8 => panic!("eight"), _ => 0 }
}
fn options(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    fn ratio(x: &[i32], i: usize, by: i32) -> Option<i32> { Some(x.get(i)?.checked_div(by)? + 1) }
    let Some(first) = x.first().copied() else { return -5 };
    if let Some(cell) = x.get_mut(a as usize) && *cell > 0 && let Some(sum) = cell.checked_add(b) { *cell = sum; }
    let mut left = Some(b & 3);
    while let Some(n) = left { x[0] += n; left = if n > 0 { Some(n - 1) } else { None }; }
    let pattern = match x.get(b as usize) { Some(&0) | None => 1, Some(1..=4) => 2, Some(v) => *v };
    let exclusive = match x.get_mut(a as usize) { Some(1) => 1, Some(v) => { *v += 1; 2 } None => 3 };
    let mut slot = Some(a).filter(|v| *v > 1).or(ratio(x, 2, b));
    let taken = slot.take().map_or(7, |v| v * 2);
    (first + pattern + exclusive + taken + slot.is_none() as i32 + *x.get(20).unwrap_or(&4) + (x.last() == Some(&2)) as i32) as i64
}
fn other_methods_of_option(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let (mut p, q) = ((a > 0).then_some(a), b.checked_sub(a));
    if let Some(v) = p.as_mut() { *v += 1; }
    let old = p.replace(q.unwrap_or_default());
    let all = [old.and(q), old.and_then(|v| v.checked_mul(b)), old.or_else(|| x.first().cloned()), old.as_ref().copied(),
        old.zip(q).map(|(v, w)| v ^ w), std::mem::take(&mut p), p];
    let tests = old.is_some_and(|v| v > 2) as i64 + 2 * old.is_none_or(|v| v > 2) as i64;
    all.iter().cloned().fold(tests, |sum, own| sum * 7 + own.map_or_else(|| -1, i64::from)) + old.unwrap_or_else(|| x[0]) as i64
}
fn option_that_is_always_none(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let nothing: Option<&mut [i32]> = None;
    if let Some(values) = nothing { values[0] = 1; }
    let never: Option<&mut i32> = if a > x[0] { None } else { None };
    match never { Some(v) => *v as i64, None => 3 }
}
fn labelled_jumps(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut total = 0;
    'outer: for i in 0..6 {
        let mut j = 0;
        'inner: loop {
            j += 1;
            while j < 4 { if i + j == a { continue 'outer; } if i * j == b { break 'outer; } if j == 2 { break 'inner; } j += 1; }
            'block: { if j > 3 { break 'block; } total += 1; }
        }
        total += i * 10 + j;
    }
    total as i64
}
fn jumps_inside_expressions(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let mut total = 0;
    for i in 0..5 {
        total += i + if i == a { continue } else { 1 } + match b { 2 if i == 3 => break, _ => 2 };
        let _ = i < 4 || return total as i64 + 1000 * (a == 1) as i64;
    }
    while { total += 1; total < 40 } {}
    total as i64
}
fn helpers_that_return_early(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    fn find(x: &[i32], wanted: i32) -> (usize, bool) { for i in 0..x.len() { if x[i] == wanted { return (i, true); } } (0, false) }
    fn pick(x: &mut [i32], low: bool) -> &mut [i32] { if low { return &mut x[..1]; } &mut x[1..] }
    fn row(flag: bool) -> [i32; 2] { if flag { return [1, 2]; } [3; 2] }
    fn fail(code: i32) -> ! { panic!("code {code}") }
    let (index, found) = find(x, a);
    pick(x, found)[0] = if b == 5 { fail(a) } else { row(found)[1] };
    index as i64
}
fn assertions(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    assert!(a != 1);
    assert!(a != 2 || -b <= x.len() as i32 && !x.is_empty());
    assert!(a != 3, "a is {a}, b is {} and {{{0:?}}} is {word}", b, word = "text");
    assert_eq!(a == 5, b == 5);
    assert_ne!(a, 8, "with {}", b as u8);
    match b { 1 => unreachable!(), 2 => todo!("later"), 3 => unimplemented!(), 8 => panic!(), _ => {} }
    x.get(1).expect("two elements");
    a.checked_add(b).unwrap() as i64
}
fn division(mut a: i32, b: i32, x: &mut [i32]) -> i64 { (a / b + b % a) as i64 + (a as u8 / 3) as i64 + (a / -1) as i64 }
fn remainder(mut a: i32, b: i32, x: &mut [i32]) -> i64 { (a % b) as i64 }
fn sub_slice_faults(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    let (from, to) = (a as usize, b as usize);
    (match x.len() { 0 => x[from..].len(), 1 => x[..to].len(), 5 => x[from..to].len(), _ => x[from..=to].len() }) as i64
}
fn comparisons(mut a: i32, b: i32, x: &mut [i32]) -> i64 {
    #[derive(PartialEq, PartialOrd, Clone, Copy)]
    struct Key(i32, f32);
    let (p, q) = (Key(a & 1, a as f32 / b as f32), Key(b & 1, 1.0));
    let (some, other) = ((a > 0).then_some(a), (b > 0).then(|| b));
    let all = [p < q, p <= q, p > q, p >= q, p == q, p != q, (a, 1) < (b, 0), some < other, some == other,
        (a > 0) < (b > 0), (a > 0) >= (b > 0), [a, b] == [1, 2], x[..] != [2], (0..b).contains(&a), (a..=b).is_empty()];
    all.iter().fold(0, |bits, &bit| bits * 2 + bit as i64)
}
