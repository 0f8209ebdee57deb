//! Filters of 3x3 pixels.

#[kernel_runtime::kernel]
pub mod code {
    fn sort3<T: Copy + Ord>(values: [T; 3]) -> [T; 3] {
        let (low, high) = (values[0].min(values[1]), values[0].max(values[1]));
        [low.min(values[2]), low.max(high.min(values[2])), high.max(values[2])]
    }

    /// The median, by a sorting network. With each row sorted, it is that of the largest minimum, the middle median and the
    /// smallest maximum.
    #[inline]
    pub fn median9<T: Copy + Ord>(window: [[T; 3]; 3]) -> T {
        let (a, b, c) = (sort3(window[0]), sort3(window[1]), sort3(window[2]));
        sort3([a[0].max(b[0]).max(c[0]), sort3([a[1], b[1], c[1]])[1], a[2].min(b[2]).min(c[2])])[1]
    }

    fn weigh(values: [i32; 3]) -> i32 {
        values[0] + 2 * values[1] + values[2]
    }

    /// The mean with weights 1-2-1 in both directions, rounded to nearest.
    pub fn gaussian9(window: [[i32; 3]; 3]) -> i32 {
        (weigh([weigh(window[0]), weigh(window[1]), weigh(window[2])]) + 8) >> 4
    }
}
