// Modules, and what kernels take and return.

mod shapes {
    use std::f32::consts::PI;
    use std::ops::*;

    #[repr(C)]
    #[derive(Clone, Copy, Default)]
    pub struct Circle { pub centre: [f32; 2], pub radius: f32 }
    #[derive(Clone, Copy, PartialEq, Default)]
    pub enum Mode { #[default] Grow, Shrink = 5 }
    #[derive(Clone, Copy)]
    pub struct Settings { pub mode: Mode, pub limit: Option<u8>, pub by: (f32, [i16; 2]) }
    #[derive(Clone, Copy)]
    pub struct Nothing;
    #[repr(C)]
    #[derive(Clone, Copy)]
    pub struct Word(pub u32);
    pub type Pixel = [u8; 3];
    static GAINS: [f32; 3] = [0.25, 0.5, 0.25];

    pub trait Area { fn area(&self) -> f32; }
    impl Area for Circle { fn area(&self) -> f32 { PI * self.radius * self.radius } }
    impl Default for Word { fn default() -> Self { Word(7) } }
    impl Sub for Word { type Output = Self; fn sub(self, other: Self) -> Self { Word(self.0 - other.0) } }
    impl Div<u32> for Word { type Output = Self; fn div(self, by: u32) -> Self { Word(self.0 / by) } }
    impl Rem<u32> for Word { type Output = u32; fn rem(self, by: u32) -> u32 { self.0 % by } }
    impl BitXor for Word { type Output = Self; fn bitxor(self, other: Self) -> Self { Word(self.0 ^ other.0) } }
    impl Shl<u32> for Word { type Output = Self; fn shl(self, by: u32) -> Self { Word(self.0 << by) } }
    impl Not for Word { type Output = Self; fn not(self) -> Self { Word(!self.0) } }
    impl BitOrAssign for Word { fn bitor_assign(&mut self, other: Self) { self.0 |= other.0; } }

    #[kernel]
    pub fn largest(circles: &[Circle]) -> f32 {
        let mut most: f32 = 0.0;
        #[parallel]
        for circle in circles { most = most.max(circle.area()); }
        most
    }

    #[kernel]
    pub fn resize(circles: &mut [Circle], settings: Settings, _: Nothing) -> (Option<Circle>, Mode) {
        let mut least = None;
        for_save!(circle, circles, {
            circle.radius *= if settings.mode == Mode::Grow { settings.by.0 } else { 0.5 };
            circle.centre[settings.limit.unwrap_or(0) as usize] += settings.by.1[1] as f32;
            if least.is_none_or(|least: Circle| circle.radius < least.radius) && circle.centre != Circle::default().centre { least = Some(circle.clone()); }
        });
        (least, settings.mode)
    }

    #[kernel(fast_math)]
    pub fn grey(pixels: &[Pixel], out: &mut [[[f32; 2]; 2]]) {
        #[parallel]
        for (pixel, out) in pixels.iter().zip(out) { *out = [[pixel.iter().zip(&GAINS).map(|(&v, gain)| v as f32 * gain).sum(); 2]; 2]; }
    }

    #[kernel]
    pub fn words(x: &mut [Word], a: Word) -> u32 {
        x[0] |= !(a - Word::default()) / a.0 ^ a << 3;
        x[1] % a.0
    }
}

mod levels {
    #[derive(Clone, Copy)]
    pub enum Level { Low = 1, High = 10, Top = 100 }
    #[kernel]
    pub fn weight(level: Level) -> i32 { level as i32 }
}

fn nothing() {}
fn by_value(a: [[u8; 2]; 2], (b, c): (bool, isize), d: Option<Option<f64>>) -> ([u8; 2], Option<f64>, ()) { (a[b as usize], d.unwrap_or(Some(c as f64)), ()) }
fn score(text: &[u8], bonus: &[i32]) -> Option<i32> {
    let mut total: i32 = 0;
    for (position, &letter) in text.iter().enumerate() {
        let points = match letter {
            b'a' | b'e' => 1,
            b'b'..=b'z' if position == 0 => 5,
            b'b'..=b'z' => 2,
            b' ' => continue,
            other => panic!("byte {other} at {position} is not a letter"),
        };
        total = total.checked_add(points * bonus.get(position).copied().unwrap_or(1))?;
    }
    Some(total)
}
