//! Reading and writing PNG and JPEG files.

use anyhow::{Context, Result, bail, ensure};
use image::codecs::{jpeg::JpegEncoder, png::PngDecoder, png::PngEncoder};
use image::{ColorType, DynamicImage, ImageDecoder, ImageEncoder, ImageFormat, ImageReader};
use std::fs::{self, File};
use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

const MOST_PIXELS: u64 = 1 << 28;
const JPEG_QUALITY: u8 = 95;

/// An image, the right way up, with the profile that gives its colours their meaning.
pub struct Picture {
    pub image: DynamicImage,
    colour_profile: Option<Vec<u8>>,
}

impl Picture {
    pub fn read(path: &Path) -> Result<Self> {
        let decode = || Self::decode(&fs::read(path)?);
        decode().with_context(|| format!("cannot read {}", path.display()))
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        let Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) = image::guess_format(bytes) else {
            bail!("it is not a PNG or JPEG image");
        };
        ensure!(format != ImageFormat::Jpeg || jpeg_is_whole(bytes), "the JPEG image is cut short");
        let is_animated = format == ImageFormat::Png && PngDecoder::new(Cursor::new(bytes))?.is_apng()?;
        ensure!(!is_animated, "it is an animation, and only still images are filtered");
        let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
        let (width, height) = decoder.dimensions();
        let pixels = u64::from(width) * u64::from(height);
        ensure!(
            (1..=MOST_PIXELS).contains(&pixels),
            "it is {width}x{height}, and the limit is {MOST_PIXELS} pixels"
        );

        // A CMYK file is decoded to RGB, which its profile does not describe.
        let colour_profile = decoder.icc_profile()?.filter(|profile| profile.get(16..20) != Some(b"CMYK"));
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        Ok(Self { image, colour_profile })
    }
}

/// Whether an end marker follows the first scan. The decoder would fill a missing part with grey and say nothing.
fn jpeg_is_whole(bytes: &[u8]) -> bool {
    let mut rest = &bytes[2..];
    // Segments before the scan are skipped by their lengths, since a thumbnail has markers of its own.
    while let [0xFF, marker @ 0xC0..=0xFE, high, low, ..] = *rest
        && marker != 0xDA
    {
        rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or_default();
    }
    rest.windows(2).any(|pair| pair == [0xFF, 0xD9])
}

/// A file that is known, before the work starts, to be able to take the result. It is replaced in one step, so it
/// may be the input too.
pub struct Destination {
    path: PathBuf,
    is_jpeg: bool,
}

impl Destination {
    pub fn prepare(path: &Path, picture: &Picture) -> Result<Self> {
        let prepare = || {
            let is_jpeg = match ImageFormat::from_path(path) {
                Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => format == ImageFormat::Jpeg,
                _ => bail!("its name must end in .png, .jpg or .jpeg"),
            };
            let colour = picture.image.color();
            let fits = !is_jpeg || matches!(colour, ColorType::L8 | ColorType::Rgb8);
            ensure!(
                fits,
                "JPEG holds neither transparency nor 16 bits, and the image is {colour:?}: use .png"
            );
            let destination = Self { path: path.canonicalize().unwrap_or(path.into()), is_jpeg };
            destination.temporary_file()?;
            Ok(destination)
        };
        prepare().with_context(|| format!("cannot write {}", path.display()))
    }

    fn temporary_file(&self) -> Result<NamedTempFile> {
        let existing = fs::metadata(&self.path).ok();
        ensure!(existing.as_ref().is_none_or(|file| file.is_file()), "it is not an ordinary file");
        ensure!(existing.as_ref().is_none_or(|file| !file.permissions().readonly()), "it is read-only");
        let folder = self.path.parent().unwrap_or(Path::new(""));
        let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        if let Some(existing) = existing {
            file.as_file().set_permissions(existing.permissions())?;
        }
        Ok(file)
    }

    pub fn write(&self, picture: &Picture) -> Result<()> {
        let write = || {
            let mut bytes = Vec::new();
            if self.is_jpeg {
                encode(picture, JpegEncoder::new_with_quality(&mut bytes, JPEG_QUALITY))?;
            } else {
                encode(picture, PngEncoder::new(&mut bytes))?;
            }
            let mut file = self.temporary_file()?;
            file.write_all(&bytes)?;
            file.persist(&self.path)?;
            anyhow::Ok(())
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}

fn encode(Picture { image, colour_profile }: &Picture, mut encoder: impl ImageEncoder) -> Result<()> {
    if let Some(profile) = colour_profile {
        encoder.set_icc_profile(profile.clone())?;
    }
    Ok(encoder.write_image(image.as_bytes(), image.width(), image.height(), image.color().into())?)
}
