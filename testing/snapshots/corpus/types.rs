// Enums with data, generic types, and references that a branch chose, each live at a stop.

fn enums_with_data(x: &[i32], y: &mut [i32]) -> Result<i32, u8> {
    #[derive(Clone, Copy)]
    enum Step<T> { Idle, Once(T), Twice { first: T, rest: [T; 2] } }
    let mut step = Step::Idle;
    for_save!(&v, x, {
        step = match step {
            Step::Idle => Step::Once(v),
            Step::Once(first) => Step::Twice { first, rest: [v, 1] },
            Step::Twice { first, rest } => { y[0] += first * rest[v as usize % 2]; Step::Idle }
        };
    });
    if let Step::Once(v) | Step::Twice { first: v, .. } = step { Ok(v) } else { Err(1) }
}

fn elements_that_are_converted(x: &mut [(bool, Option<u16>, std::cmp::Ordering)]) -> i32 {
    let mut sum = 0;
    for_save!((flag, number, order), x, {
        sum += *order as i32 + number.unwrap_or(2) as i32;
        checkpoint!();
        *flag = !*flag;
    });
    sum
}

fn chosen_buffers(a: &mut [i32], b: &mut [i32], rounds: u32) {
    for_save!(round, 0..rounds % 4, {
        let (from, to) = if round % 2 == 0 { (&*a, &mut *b) } else { (&*b, &mut *a) };
        checkpoint!();
        #[parallel]
        for (to, from) in to.iter_mut().zip(from) { *to += from; }
    });
}

fn slice_patterns(mut x: &[i32], y: &mut [i32]) {
    while let [first, .., last] = x {
        checkpoint!();
        y[0] += first - last;
        x = &x[1..];
    }
}

fn wide_integers_and_characters(x: &[u8]) -> (u128, char) {
    let (mut hash, mut most) = (1u128, 'a');
    for_save!(&byte, x, {
        hash = (hash * 0x1_0000_0000_0000_013b ^ byte as u128 >> 1) % (u128::MAX - 158);
        most = most.max(byte as char);
    });
    (hash, most)
}

fn texts(a: u32) -> usize { let text = if a > 1 { "many" } else { "few" }; checkpoint!(); text.len() + (text == "few") as usize + "ab".as_bytes()[a as usize] as usize }
fn reversed(a: u32, b: u32) -> bool { use std::cmp::Reverse; let key = (Reverse(a), b); checkpoint!(); key < (Reverse(b), a) && key.0 > Reverse(3) }
fn printing(x: &mut [u32], n: u32) { for_save!(round, 0..n, { #[parallel] for i in 0..x.len() { x[i] += 1; println!("{round} {:?}", &x[i..=i]); } dbg!(round); }); }
