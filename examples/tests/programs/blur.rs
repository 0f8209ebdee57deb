//! `blur` on files of every colour type, against filters written the slow and obvious way.

use image::codecs::{jpeg::JpegEncoder, png::PngEncoder};
use image::{ColorType, DynamicImage, ImageBuffer, ImageDecoder, ImageEncoder, ImageReader, Rgba};
use std::fs::{self, File};
use std::process::Command;
use tempfile::TempDir;

type Wide = ImageBuffer<Rgba<u16>, Vec<u16>>;

fn blur_on(device: &str, folder: &TempDir, arguments: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_blur"));
    super::run(command.env("KERNEL_DEVICE", device).current_dir(folder).args(arguments.split_whitespace()))
}

fn blur(folder: &TempDir, arguments: &str) -> Result<String, String> {
    blur_on("cpu", folder, arguments)
}

fn noise(width: u32, height: u32) -> DynamicImage {
    let mut random = fastrand::Rng::with_seed(7);
    Wide::from_fn(width, height, |_, _| Rgba([(); 4].map(|()| random.u16(..)))).into()
}

fn filtered(image: &Wide, filter: impl Fn([u32; 9]) -> u32) -> Wide {
    let near = |at: u32, offset: usize, length: u32| (at + offset as u32).clamp(1, length) - 1;
    Wide::from_fn(image.width(), image.height(), |x, y| {
        let pixel = |i: usize| image[(near(x, i % 3, image.width()), near(y, i / 3, image.height()))];
        Rgba([0, 1, 2, 3].map(|channel| filter(std::array::from_fn(|i| pixel(i)[channel].into())) as u16))
    })
}

fn median(mut window: [u32; 9]) -> u32 {
    window.sort();
    window[4]
}

fn gaussian(window: [u32; 9]) -> u32 {
    (window.iter().zip([1, 2, 1, 2, 4, 2, 1, 2, 1]).map(|(value, weight)| value * weight).sum::<u32>() + 8)
        / 16
}

fn read(folder: &TempDir, name: &str) -> DynamicImage {
    image::open(folder.path().join(name)).unwrap()
}

pub fn check_both_filters(device: &str) {
    let (folder, image) = (TempDir::new().unwrap(), noise(37, 23));
    image.save(folder.path().join("in.png")).unwrap();
    for (name, filter) in [("median", median as fn(_) -> _), ("gaussian", gaussian)] {
        let printed =
            blur_on(device, &folder, &format!("in.png out.png --filter {name} --iterations 2")).unwrap();
        assert!(printed.contains(&format!("Ran on {device}")), "{printed}");
        assert!(
            read(&folder, "out.png").to_rgba16() == filtered(&filtered(&image.to_rgba16(), filter), filter)
        );
    }
}

#[test]
fn without_arguments_it_checks_a_generated_image() {
    assert!(blur(&TempDir::new().unwrap(), "").unwrap().contains("equals the plain function's"));
}

#[test]
fn every_colour_type_and_thin_shape_is_kept() {
    let folder = TempDir::new().unwrap();
    let images: [DynamicImage; 8] = [
        noise(1, 1).to_luma8().into(),
        noise(1, 9).to_luma_alpha8().into(),
        noise(9, 1).to_rgb8().into(),
        noise(2, 2).to_rgba8().into(),
        noise(5, 4).to_luma16().into(),
        noise(3, 7).to_luma_alpha16().into(),
        noise(70, 3).to_rgb16().into(),
        noise(6, 6),
    ];
    for image in images {
        image.save(folder.path().join("same.PNG")).unwrap();
        blur(&folder, "same.PNG same.PNG").unwrap();
        let result = read(&folder, "same.PNG");
        assert_eq!(result.color(), image.color());
        assert_eq!(result.to_rgba16(), filtered(&image.to_rgba16(), median));
    }
}

#[test]
fn a_palette_is_filtered_by_its_colours() {
    let folder = TempDir::new().unwrap();
    let mut encoder = png::Encoder::new(File::create(folder.path().join("in.png")).unwrap(), 3, 1);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_palette(&[10, 90, 50, 90, 50, 10, 50, 10, 90][..]);
    encoder.write_header().unwrap().write_image_data(&[0, 1, 2]).unwrap();
    blur(&folder, "in.png out.png").unwrap();
    assert_eq!(read(&folder, "out.png").as_bytes(), [10, 90, 50, 50, 50, 50, 50, 10, 90]);
}

#[test]
fn a_misnamed_sideways_photograph_comes_out_upright() {
    let folder = TempDir::new().unwrap();
    let turn_clockwise = b"MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let mut bytes = Vec::new();
    let mut encoder = JpegEncoder::new(&mut bytes);
    encoder.set_exif_metadata(turn_clockwise.to_vec()).unwrap();
    noise(16, 8).to_rgb8().write_with_encoder(encoder).unwrap();
    fs::write(folder.path().join("in.png"), &bytes).unwrap();
    blur(&folder, "in.png out.png --iterations 0").unwrap();
    assert_eq!(read(&folder, "out.png"), image::load_from_memory(&bytes).unwrap().rotate90());
}

#[test]
fn the_colour_profile_goes_into_a_jpeg() {
    let folder = TempDir::new().unwrap();
    let mut encoder = PngEncoder::new(File::create(folder.path().join("in.png")).unwrap());
    encoder.set_icc_profile(vec![5; 200]).unwrap();
    noise(8, 8).to_luma8().write_with_encoder(encoder).unwrap();
    blur(&folder, "in.png OUT.JPG").unwrap();
    let mut decoder = ImageReader::open(folder.path().join("OUT.JPG")).unwrap().into_decoder().unwrap();
    assert_eq!((decoder.color_type(), decoder.icc_profile().unwrap()), (ColorType::L8, Some(vec![5; 200])));
}

#[test]
fn mistakes_are_named_and_nothing_is_lost() {
    let folder = TempDir::new().unwrap();
    let path = |name: &str| folder.path().join(name);
    noise(40, 40).save(path("wide.png")).unwrap();
    noise(40, 40).to_rgb8().save(path("whole.jpg")).unwrap();
    for (whole, cut) in [("wide.png", "cut.png"), ("whole.jpg", "cut.jpg")] {
        let bytes = fs::read(path(whole)).unwrap();
        fs::write(path(cut), &bytes[..bytes.len() - 200]).unwrap();
    }
    fs::write(path("kept.jpg"), "text").unwrap();
    for (arguments, message) in [
        ("absent.png kept.jpg", "cannot read absent.png"),
        ("kept.jpg out.png", "not a PNG or JPEG"),
        ("cut.png out.png", "cannot read cut.png"),
        ("cut.jpg kept.jpg", "cut short"),
        ("wide.png kept.jpg", "use .png"),
        ("wide.png out.gif", "must end in .png"),
        ("wide.png absent/out.png", "cannot write absent/out.png"),
        ("wide.png", "<OUT>"),
        ("wide.png out.png --filter box", "median, gaussian"),
    ] {
        let error = blur(&folder, arguments).unwrap_err();
        assert!(error.contains(message), "{arguments}: {error}");
    }
    assert_eq!(fs::read(path("kept.jpg")).unwrap(), b"text");
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 5);
}
