import io
import struct

import pytest
from PIL import Image, ImageCms

from benchmarks.files import limits, pixels


def saved(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def colour(data, at=(0, 0)):
    return pixels.decode(data).getpixel(at)


@pytest.mark.parametrize("format", pixels.FORMATS)
def test_every_format_is_known_by_its_content(format):
    data = saved(Image.new("RGB", (32, 16), (200, 30, 40)), format)
    assert pixels.check(data) == pixels.ImageInfo(format, 32, 16)
    assert colour(data) == pytest.approx((200, 30, 40), abs=4)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF"])
def test_a_rotated_photo_comes_out_upright_and_without_metadata(format):
    image = Image.new("RGB", (64, 32), "white")
    image.paste("black", (0, 0, 32, 32))
    exif = Image.Exif()
    exif[0x0112], exif[0x0131] = 6, "the-model"
    data = saved(image, format, exif=exif)
    upright = pixels.decode(data)
    assert upright.size == (32, 64) == (pixels.check(data).width, pixels.check(data).height)
    assert upright.getpixel((16, 5))[0] < 10 < 240 < upright.getpixel((16, 60))[0]
    assert b"the-model" not in saved(upright, "PNG") + saved(upright, "TIFF")


def test_sixteen_bit_grey_is_scaled_not_clipped():
    assert colour(saved(Image.new("I;16", (4, 4), 30_000))) == (117, 117, 117)


def test_cmyk_becomes_rgb():
    data = saved(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG")
    assert colour(data) == pytest.approx((255, 0, 0), abs=3)


def test_transparency_is_laid_over_white():
    assert colour(saved(Image.new("RGBA", (4, 4), (0, 0, 0, 128)))) == (127, 127, 127)
    assert colour(saved(Image.new("P", (4, 4), 0), transparency=0)) == (255, 255, 255)


def test_a_colour_profile_is_applied_and_a_broken_one_ignored():
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = profile.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ")
    red = Image.new("RGB", (4, 4), (255, 0, 0))
    assert colour(saved(red, icc_profile=swapped)) == pytest.approx((0, 0, 255), abs=2)
    assert colour(saved(red, icc_profile=b"nonsense")) == (255, 0, 0)


@pytest.mark.parametrize("format", pixels.FORMATS)
def test_a_truncated_image_is_refused(format):
    data = saved(Image.effect_noise((128, 128), 60).convert("RGB"), format)
    with pytest.raises(pixels.BadImage, match="truncated"):
        pixels.check(data[: len(data) // 2])


@pytest.mark.parametrize("data", [b"", b"<html>", b"%!PS-Adobe-3.0 EPSF-3.0\n"])
def test_a_file_that_is_no_image_is_refused(data):
    with pytest.raises(pixels.BadImage, match="not an image"):
        pixels.check(data)


def test_too_many_pixels_are_refused_from_the_header_alone():
    data = bytearray(saved(Image.new("RGB", (1, 1)), "BMP"))
    data[18:26] = struct.pack("<ii", 12_000, limits.PIXELS // 12_000 + 1)
    with pytest.raises(pixels.BadImage, match="pixels, the limit"):
        pixels.check(bytes(data))
