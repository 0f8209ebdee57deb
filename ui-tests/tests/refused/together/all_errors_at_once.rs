use kernel_runtime::prelude::*;

#[kernel]
mod m {
    fn deep(n: u32) -> u32 {
        if n > 0 { deep(n - 1) } else { 0 }
    }
    fn grow() -> usize {
        Vec::<u32>::new().len()
    }

    #[kernel]
    pub fn k(x: &mut [u32]) {
        let v = vec![1u32];
        let mut sum = v[0] + grow() as u32;
        let mut most = 0;
        #[parallel]
        for i in 0..x.len() {
            x[1] = deep(3);
            most = most.max(x[i]);
            x[i] = 0;
            if i == 9 {
                break;
            }
        }
        sum += 1;
        x[0] = sum;
    }
}

fn main() {}
