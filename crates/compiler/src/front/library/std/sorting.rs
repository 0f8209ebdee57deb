// What stands in for the sorts of a slice of a buffer, outside parallel loops. `lower::sorting` chooses among them.

// Memory that the task holds for them: a twin of the slice, and 256 numbers for each of its blocks.
fn sorting_spare(&self) -> &mut [T];
fn sorting_places(&self) -> &mut [u64];
// A number that orders as the key does, or as `compare` orders the item.
fn sorting_rank<U>(&self, key: U) -> u64;
fn sorting_rank_by(&self, item: &T, compare: impl FnMut(&T, &T) -> Ordering) -> u64;

fn radix_sort(&mut self) { self.sort_by_rank(|item| self.sorting_rank(item)) }
fn radix_sort_by_key<U>(&mut self, key: impl FnMut(&T) -> U) { self.sort_by_rank(|item| self.sorting_rank(key(item))) }
fn radix_sort_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering) { self.sort_by_rank(|item| self.sorting_rank_by(item, compare)) }
fn merge_sort(&mut self) { self.sort_by_merging(|a, b| *a < *b) }
fn merge_sort_by_key<U>(&mut self, key: impl FnMut(&T) -> U) { self.sort_by_merging(|a, b| key(a) < key(b)) }
fn merge_sort_by(&mut self, compare: impl FnMut(&T, &T) -> Ordering) { self.sort_by_merging(|a, b| compare(a, b).is_lt()) }

// One pass for each byte in which ranks differ, the lowest first. `gpu::sorting` knows the shapes of `count` and `scatter`.
fn sort_by_rank(&mut self, rank: impl FnMut(&T) -> u64) {
    let (length, block_length) = (self.len(), 16384);
    let blocks = length.div_ceil(block_length);
    let (spare, places) = (self.sorting_spare(), &mut self.sorting_places()[..256 * blocks]);
    // The bits that some ranks have, and those that all have.
    let (mut some, mut all) = (0_u64, u64::MAX);
    let count = |from: &[T], shift: u32| {
        #[parallel(unordered)]
        for block in 0..blocks {
            let mut counts = [0_u32; 256];
            for index in block * block_length..length.min((block + 1) * block_length) {
                let bits = rank(&from[index]);
                some |= bits;
                all &= bits;
                counts[(bits >> shift) as u8 as usize] += 1;
            }
            for digit in 0..256 { places[digit * blocks + block] = counts[digit] as u64; }
        }
    };
    let scatter = |from: &[T], to: &mut [T], shift: u32| {
        #[parallel(unordered)]
        for block in 0..blocks {
            let mut next = [0_u64; 256];
            for digit in 0..256 { next[digit] = places[digit * blocks + block]; }
            for index in block * block_length..length.min((block + 1) * block_length) {
                let item = from[index];
                let digit = (rank(&item) >> shift) as u8 as usize;
                let place = next[digit];
                next[digit] = place + 1;
                to[place as usize] = item;
            }
        }
    };

    let mut is_in_spare = false;
    for byte in 0..8_u32 {
        let shift = 8 * byte;
        // Before the first count, all bits seem to differ.
        if ((some ^ all) >> shift) as u8 != 0 {
            if is_in_spare { count(spare, shift) } else { count(self, shift) }
        }
        if ((some ^ all) >> shift) as u8 != 0 {
            let mut before = 0_u64;
            #[parallel]
            for place in places.iter_mut() {
                let own = *place;
                *place = before;
                before += own;
            }
            if is_in_spare { scatter(spare, self, shift) } else { scatter(self, spare, shift) }
            is_in_spare = !is_in_spare;
        }
    }
    if is_in_spare {
        #[parallel]
        for index in 0..length { self[index] = spare[index]; }
    }
}

// Runs double in length. Each iteration searches for the items that make up its piece of a merged pair, and merges those.
fn sort_by_merging(&mut self, is_less: impl FnMut(&T, &T) -> bool) {
    let (length, spare) = (self.len(), self.sorting_spare());
    let merge = |from: &[T], to: &mut [T], run: usize| {
        let piece = (2 * run).min(16);
        #[parallel(unordered)]
        for number in 0..length.div_ceil(piece) {
            let start = number * piece;
            let (pair, end) = (start & !(2 * run - 1), length.min(start + piece));
            let middle = length.min(pair + run);
            let last = length.min(middle + run);
            // Where the left run stands once the merge has reached `place`.
            let left_at = |place: usize| {
                let (mut low, mut high) = (pair.max(place.saturating_sub(last - middle)), middle.min(place));
                while low < high {
                    let probe = low + (high - low) / 2;
                    if is_less(&from[middle + (place - probe) - 1], &from[probe]) { high = probe } else { low = probe + 1 }
                }
                low
            };
            let (mut left, left_end) = (left_at(start), left_at(end));
            let (mut right, right_end) = (middle + (start - left), middle + (end - left_end));
            assert!(
                left <= left_end && right <= right_end,
                "user-provided comparison function does not correctly implement a total order",
            );
            for place in start..end {
                let takes_right = left == left_end || right < right_end && is_less(&from[right], &from[left]);
                to[place] = from[if takes_right { right } else { left }];
                (left, right) = (left + !takes_right as usize, right + takes_right as usize);
            }
        }
    };

    let (mut run, mut is_in_spare) = (1_usize, false);
    while run < length {
        if is_in_spare { merge(spare, self, run) } else { merge(self, spare, run) }
        (run, is_in_spare) = (2 * run, !is_in_spare);
    }
    if is_in_spare {
        #[parallel]
        for index in 0..length { self[index] = spare[index]; }
    }
}
