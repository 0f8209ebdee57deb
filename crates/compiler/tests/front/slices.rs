//! Searching and regrouping slices, references that are chosen at run time, `char` and `u128`.

cases! { (a, b, x)
    ranges_that_may_not_fit {
        let (p, q) = (a as usize, b as usize);
        let range = p..q;
        if let Some(part) = x.get_mut(p..=q) { part.reverse(); }
        [x.get(range).map(|s| s.len()), x.get(p..).map(|s| s.len()), x.get(..q).map(|s| s.len()), x.get(..=q).map(|s| s.len()), x.get(..).map(|s| s.len())]
            .iter().fold(0, |all, one| all * 16 + one.map_or(15, |length| length as i64)) + x.get(1..3).map_or(0, |part| part[1]) as i64
    }
    searching {
        x.sort_by_key(|v| v / 2);
        let by_key = x.binary_search_by_key(&(a / 2), |v| v / 2);
        x.sort_by(|p, q| p.cmp(q));
        [by_key, x.binary_search(&b)].iter().fold(0, |all, found| all * 40 + match *found { Ok(i) => i as i64, Err(i) => 20 + i as i64 })
            + x.partition_point(|v| *v < a) as i64 * 10000 + x.starts_with(&[-4, 0]) as i64 + x.ends_with(&[b]) as i64
    }
    conversions_that_may_fail {
        let pair: Result<[i32; 2], _> = x[..(a as usize).min(x.len())].try_into();
        if let Ok(three) = <&mut [i32; 3]>::try_from(&mut x[(b as usize).min(2)..]) { three[2] += 5; }
        let small: Option<u8> = a.try_into().ok();
        pair.map_or(-1, |[p, q]| (p * q) as i64) + small.unwrap_or(7) as i64 + usize::try_from(b).map_or(0, |v| v as i64) + i8::try_from(b as u32).is_ok() as i64
    }
    chunks_as_arrays {
        let (pairs, rest) = x[(a as usize % 2).min(0)..].as_chunks_mut::<2>();
        for [p, q] in pairs.iter_mut() { *p -= *q; }
        rest.fill(b);
        if let [first, .., last] = pairs { std::mem::swap(first, last); }
        #[repr(C)] struct Padded(u8, [u32; 2], bool);
        let (triples, _) = x[1..].as_chunks();
        triples.iter().map(|&[p, q, r]| (p + q * r) as i64).sum::<i64>() + (size_of::<Padded>() + std::mem::size_of::<[f64; 3]>()) as i64
    }
    buffers_chosen_by_a_branch {
        let (mut local, mut other) = ([1, 2, 3], [[4, 5], [6, 7]]);
        let (from, to) = if a > 1 { (&x[..], &mut local[..]) } else { (&local[1..], &mut x[..]) };
        for (t, f) in to.iter_mut().zip(from) { *t += f; }
        let row: &mut [i32] = match b { 0 => &mut other[1], 1 => x, 2 => &mut local, _ => &mut other[0][1..] };
        row[a as usize % 3] = row.len() as i32 + row[0];
        (local.iter().sum::<i32>() + other[0][1] * 10 + other[1][0] * 100) as i64
    }
    variables_chosen_by_a_branch {
        struct Point { x: i32, y: i32, z: (i32, [i32; 2]) }
        impl std::ops::Index<i32> for Point { type Output = i32; fn index(&self, axis: i32) -> &i32 { match axis { 0 => &self.x, 1 => &self.y, _ => &self.z.1[1] } } }
        impl std::ops::IndexMut<i32> for Point { fn index_mut(&mut self, axis: i32) -> &mut i32 { match axis { 0 => &mut self.x, 1 => &mut self.y, _ => &mut self.z.1[1] } } }
        let (mut p, mut q) = (Point { x: 1, y: 2, z: (3, [4, 5]) }, Point { x: 6, y: 7, z: (8, [9, 10]) });
        for i in 0..3 {
            let chosen = if (a >> i) & 1 == 1 { &mut p } else { &mut q };
            chosen[b] *= 3;
            chosen[i] += chosen.z.0;
            chosen.z = (chosen.z.1[0], [chosen.x, chosen.z.1[1]]);
        }
        let (mut sum, mut counts) = (0, [0; 2]);
        *(if a > b { &mut sum } else { &mut x[0] }) += 4;
        (0..3).fold(sum as i64, |all, i| all * 101 + (p[i] - q[i] * 2) as i64)
    }
    characters {
        let c = char::from_u32(a as u32 * 25).unwrap_or('é');
        let kind = match c { 'a'..='z' | 'K' => 1, '\0' => 2, 'é' => 3, _ if c.is_ascii_digit() => 4, _ => 5 };
        let digit = char::from_digit(b as u32, 16).map_or(' ', |d| d.to_ascii_uppercase());
        kind + c.len_utf8() as i64 * 10 + digit.to_digit(12).unwrap_or(40) as i64 * 100 + (c > b as u8 as char) as i64 + u32::from(digit) as i64 + (c as u8).is_ascii_alphabetic() as i64 + 65 as char as i64
    }
    wide_integers {
        let (p, q) = (a as u128 * 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835 + 1, u128::from(b as u64) << (a as u32 % 128));
        let mut mixed = (p * q) ^ (p >> b as u8 % 128) | !q & 0xff;
        mixed -= p.rotate_left(b as u32).max(3);
        mixed += p / (q | 1) + p % (b as u32 as u128) + u128::MAX;
        let high = ((a as u64 as u128 * b as u64 as u128) >> 64) as u64;
        (mixed >> 64) as i64 ^ mixed as i64 ^ high as i64 ^ (mixed.leading_zeros() + (p < q) as u32 + matches!(q, 0 | 2) as u32) as i64
    }
}
