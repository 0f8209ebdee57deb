use super::*;

#[path = "../../../../tests/files/allocations.rs"]
mod allocations;

fn stamp(shell: &Shell, region: u32) -> Stamp {
    Stamp { shell: Stamp::hash(shell), routing: 77, region }
}

fn partial(shell: &Shell, region: u32) -> Vec<u8> {
    assemble(shell.part(), stamp(shell, region), &[(0x40_0d00, vec![0x0102_0304; 101])])
}

fn refusal(file: &[u8], region: Option<usize>) -> String {
    Bitstream::parse(file).and_then(|bitstream| bitstream.check(&Shell::default(), region)).unwrap_err()
}

#[test]
fn the_image_has_reversed_words() {
    let file = partial(&Shell::default(), 1);
    let bitstream = Bitstream::parse(&file).unwrap();
    assert_eq!(bitstream.check(&Shell::default(), Some(1)), Ok(stamp(&Shell::default(), 1)));
    let image = bitstream.image();
    assert_eq!(image[4..16], [0x66, 0x55, 0x99, 0xaa, 0x01, 0x80, 0x01, 0x30, 0x93, 0x70, 0x72, 0x03]);
    assert_eq!(image[32..36], [4, 3, 2, 1]);
}

#[test]
fn every_truncation_is_refused() {
    let file = partial(&Shell::default(), 0);
    let header = file.len() - Bitstream::parse(&file).unwrap().payload.len();
    for length in 0..file.len() {
        assert_eq!(refusal(&file[..length], Some(0)), TRUNCATED);
    }
    // The same with the header's length mended, so that only the packets show it.
    for length in (8..file.len() - header).step_by(4) {
        let mut cut = file[..header + length].to_vec();
        cut[header - 4..header].copy_from_slice(&(length as u32).to_be_bytes());
        assert_eq!(refusal(&cut, Some(0)), TRUNCATED);
    }
}

#[test]
fn another_part_region_or_shell_is_refused() {
    let shell = Shell::default();
    let smaller = Shell { part: "xc7z010clg400-1".into(), ..Shell::default() };
    let renamed = Part { idcode: smaller.part().idcode, ..shell.part() };
    for (file, region, message) in [
        (partial(&smaller, 0), Some(0), "for part \"7z010clg400\""),
        (assemble(renamed, stamp(&shell, 0), &[]), Some(0), "IDCODE 0x03722093"),
        (partial(&shell, 1), Some(0), "for region 1, not region 0"),
        (partial(&Shell { floats: 9, ..Shell::default() }, 0), Some(0), "another shell"),
        (partial(&Shell { regions: 3, ..Shell::default() }, 0), Some(0), "another shell"),
        (partial(&shell, 0), None, "a partial bitstream where a full one"),
        (partial(&shell, Stamp::WHOLE), Some(0), "a full bitstream where a partial one"),
        (b"not a bitstream at all".to_vec(), Some(0), "not a .bit file"),
    ] {
        let reason = refusal(&file, region);
        assert!(reason.contains(message), "{reason}");
    }
}

#[test]
fn no_damage_causes_a_panic_or_a_large_allocation() {
    let file = partial(&Shell::default(), 0);
    // Every length, of a field or of a packet, comes before the frames.
    let frames = file.windows(4).position(|word| word == [1, 2, 3, 4]).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut refused = 0;
    for _ in 0..5000 {
        let mut damaged = file.clone();
        for _ in 0..random.usize(1..4) {
            damaged[random.usize(..frames)] = [0, 0xff, random.u8(..)][random.usize(..3)];
        }
        let (image, bytes) = allocations::counted(|| Bitstream::parse(&damaged).map(|parsed| parsed.image()));
        assert!((1..16 * file.len()).contains(&bytes), "{bytes} bytes for {damaged:?}");
        refused += usize::from(image.is_err());
    }
    assert!((1000..4900).contains(&refused), "{refused}");
}

#[test]
#[ignore = "needs BIT_FILE to name a Zynq-7020 bitstream, with bootgen's conversion beside it as BIT_FILE.bin"]
fn a_real_bitstream_converts_as_bootgen_does() {
    let path = std::env::var("BIT_FILE").unwrap();
    let file = std::fs::read(&path).unwrap();
    let bitstream = Bitstream::parse(&file).unwrap();
    assert_eq!(bitstream.idcode, Shell::default().part().idcode);
    let no_operation = vec![0, 0, 0, 0x20];
    assert!([bitstream.image(), no_operation].concat() == std::fs::read(path + ".bin").unwrap());
    assert!(refusal(&file, bitstream.partial.then_some(0)).contains("another shell"));
}
