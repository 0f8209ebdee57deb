// Sizes on both sides of each threshold in the front end and in `resume`.

// Expressions of 23 to 26 nodes, around `SMALL` and `MOST_NODES`.
// for NODES, E in 23, a ^ b ^ a ^ b ^ a ^ b ^ a ^ b ^ a ^ b ^ a ^ b; 24, !a ^ b ^ a ^ b ^ a ^ b ^ a ^ b ^ a ^ b ^ a ^ b; 25, a ^ b ^ a ^ b ^ a ^ b ^ a ^ b ^ a ^ b ^ a ^ b ^ a; 26, !a ^ b ^ a ^ b ^ a ^ b ^ a ^ b ^ a ^ b ^ a ^ b ^ a
fn index(a: usize, b: usize, x: &mut [u32]) { x[$E] += 1; }
fn divisor(a: u32, b: u32) -> u32 { a / ($E) }
fn piece_size(a: usize, b: usize, x: &mut [u32]) { for_save!(piece, x.chunks_mut($E), { piece[0] += 1; }); }
fn slice_start(a: usize, b: usize, x: &mut [u32]) { for_save!(v, &mut x[$E..], { *v += 1; }); }
fn argument(a: u32, b: u32) -> Option<u32> { ($E).checked_mul(a) }
fn fixed(a: usize, b: usize, x: &mut [u32]) { let at = $E; checkpoint!(); x[at] = 1; }
fn fixed_in_two_steps(a: usize, c: usize, x: &mut [u32]) { let b = c; let at = $E; let next = !at; checkpoint!(); x[at] = next as u32; }

// Arms around `NESTED_ARMS`.
// for ARMS, MATCH, CHAIN in 7, 0 => { x[0] } 1 => { x[1] } 2 => { x[2] } 3 => { x[3] } 4 => { x[4] } 5 => { x[5] }, if a == 0 { x[0] } else if a == 1 { x[1] } else if a == 2 { x[2] } else if a == 3 { x[3] } else if a == 4 { x[4] } else if a == 5 { x[5] } else; 8, 0 => { x[0] } 1 => { x[1] } 2 => { x[2] } 3 => { x[3] } 4 => { x[4] } 5 => { x[5] } 6 => { x[6] }, if a == 0 { x[0] } else if a == 1 { x[1] } else if a == 2 { x[2] } else if a == 3 { x[3] } else if a == 4 { x[4] } else if a == 5 { x[5] } else if a == 6 { x[6] } else; 9, 0 => { x[0] } 1 => { x[1] } 2 => { x[2] } 3 => { x[3] } 4 => { x[4] } 5 => { x[5] } 6 => { x[6] } 7 => { x[7] }, if a == 0 { x[0] } else if a == 1 { x[1] } else if a == 2 { x[2] } else if a == 3 { x[3] } else if a == 4 { x[4] } else if a == 5 { x[5] } else if a == 6 { x[6] } else if a == 7 { x[7] } else
fn arms(a: u32, x: &[u32]) -> u32 { match a { $MATCH _ => a } }
fn else_ifs(a: u32, x: &[u32]) -> u32 { $CHAIN { a } }

// Statements around `SPECULATED`.
// for STATEMENTS, LETS in 3, let v = v * a;let v = v * a;let v = v * a;; 4, let v = v * a;let v = v * a;let v = v * a;let v = v * a;; 5, let v = v * a;let v = v * a;let v = v * a;let v = v * a;let v = v * a;
fn arm(a: u32, v: u32) -> u32 { if a > v { $LETS v } else { a } }
fn right_operand(a: u32, v: u32) -> bool { a > v && { $LETS v > 9 } }

// Elements around `STORED_SINGLY`.
// for LENGTH in 1; 15; 16; 17; 300
fn copied_table(i: usize) -> u32 {
    const fn squares() -> [u32; $LENGTH] {
        let (mut all, mut i) = ([0; $LENGTH], 0);
        while i < $LENGTH { all[i] = (i * i) as u32; i += 1; }
        all
    }
    const SQUARES: [u32; $LENGTH] = squares();
    let mut own = SQUARES;
    own[i] += SQUARES[i];
    checkpoint!();
    own[0]
}
fn repeated(a: u8, i: usize) -> bool { let mut own = [a; $LENGTH]; let old = own; own[i] = 1; checkpoint!(); own == old }

// for LENGTH, ELEMENTS in 15, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14; 16, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15; 17, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16
fn listed(i: usize) -> u16 { let mut own = [$ELEMENTS]; own[i] += 1; checkpoint!(); own[0] + [$ELEMENTS][i] }

// Scalars around `TABLE_SCALARS`.
// for LENGTH in 65536; 65537
fn large_table(i: usize) -> u8 { let table = [7u8; $LENGTH]; checkpoint!(); table[i] }
