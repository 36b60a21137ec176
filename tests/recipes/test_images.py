"""Reading pictures, and the images recipe through the command line."""

import io
import json
import shutil
import subprocess
import sys
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from sklearn.datasets import load_digits

from dcss import DCSS, InputError
from dcss_datasets.images.reader import read_images
from dcss_recipes.images import ImageRecipe
from helpers import QUICK, QUICK_FLAGS, accuracy, drawn_shapes, read_assignments

GREY, TRUTH = drawn_shapes(30)
RED, WHITE = [255, 0, 0], [255, 255, 255]


@pytest.fixture
def album(tmp_path):
    for number, picture in enumerate(GREY):
        path = tmp_path / "album" / f"roll {number // 10}" / f"{number:02}.{'JPG' if number % 2 else 'png'}"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture).resize((32 + number, 32 + number)).save(
            path, "JPEG" if number % 2 else "PNG"
        )
    return tmp_path / "album"


def viewed(tmp_path, picture, name, **options):
    picture.save(tmp_path / name, **options)
    return np.asarray(read_images(tmp_path / name).items.rgb(0)).astype(int)


@pytest.mark.parametrize(("white", "middle"), [(65535, 32896), (4095, 2056)])
def test_deep_grey_is_rescaled(tmp_path, white, middle):
    picture = Image.fromarray(np.array([[0, middle, white]], np.uint16))
    assert viewed(tmp_path, picture, "deep.png")[0, :, 0].tolist() == [0, 128, 255]


def test_exif_rotation(tmp_path):
    picture, exif = Image.fromarray(np.uint8([[RED, WHITE]])), Image.Exif()
    exif[0x0112] = 6
    assert viewed(tmp_path, picture, "turned.png", exif=exif).tolist() == [[RED], [WHITE]]


def test_cmyk_palette_and_alpha(tmp_path):
    red = Image.new("RGB", (8, 8), "red")
    np.testing.assert_allclose(viewed(tmp_path, red.convert("CMYK"), "print.jpg")[0, 0], RED, atol=3)
    assert viewed(tmp_path, red.convert("P"), "palette.gif")[0, 0].tolist() == RED
    half_clear = Image.fromarray(np.uint8([[[255, 0, 0, 255], [0, 0, 0, 0]]]))
    assert viewed(tmp_path, half_clear, "alpha.png").tolist() == [[RED, WHITE]]


def test_other_files_are_skipped_and_listed(album, dcss_command):
    whole = (album / "roll 0/01.JPG").read_bytes()
    (album / "roll 0/00 cut.jpg").write_bytes(whole[: len(whole) * 2 // 3])
    (album / ".DS_Store").write_bytes(b"x")
    (album / "__MACOSX").mkdir()
    (album / "__MACOSX/01.JPG").write_bytes(whole)
    assert "Skipped 3 file(s)" in dcss_command("fit", album, "-k", 3, *QUICK_FLAGS).out
    found = read_assignments("out/assignments.csv")
    assert list(found.id[:2]) == ["roll 0/00.png", "roll 0/01.JPG"]
    assert accuracy(TRUTH, found.cluster) == 100
    skipped = json.loads(Path("out/run.json").read_text())["skipped"]
    assert [name.partition(" (")[0] for name in skipped] == [
        ".DS_Store",
        "__MACOSX/01.JPG",
        "roll 0/00 cut.jpg",
    ]


def test_a_bad_path_in_a_list_is_an_error(album):
    (album / "bad.png").write_text("no picture")
    with pytest.raises(InputError, match=r"bad\.png cannot be read"):
        read_images([album / "roll 0/00.png", album / "bad.png"])


def test_every_form_of_the_same_pictures_gives_the_same_result():
    model = DCSS(3, settings=QUICK).fit(GREY)
    tensor = torch.tensor(GREY)[:, None] / 255
    forms = [
        GREY[..., None].repeat(3, 3),
        tensor,
        list(tensor),
        [Image.fromarray(picture) for picture in GREY],
    ]
    for form in forms:
        np.testing.assert_allclose(model.transform(form), model.embedding_, atol=1e-2)


def test_the_fitted_range_of_values_is_kept_for_darker_pictures():
    deep = GREY.astype(np.uint16) * 16
    deep[0] //= 4
    model = DCSS(3, recipe="images", encoder="cnn", settings=QUICK).fit(deep)
    np.testing.assert_allclose(model.transform(deep[:1]), model.embedding_[:1], atol=1e-4)


@pytest.mark.parametrize("encoder", ["cnn", "resnet"])
@pytest.mark.parametrize("shape", [(5, 37, 21), (2, 3, 3)])
def test_any_size_and_number_of_channels(encoder, shape):
    pictures = torch.nn.functional.interpolate(
        torch.rand(3, shape[0], 3, 3, generator=torch.manual_seed(0)), shape[1:]
    )
    pictures = pictures[TRUTH] + 0.02 * torch.randn(30, *shape)
    assert accuracy(TRUTH, DCSS(3, encoder=encoder, settings=QUICK).fit_predict(pictures)) == 100


def test_real_digits():
    digits = load_digits()
    assert accuracy(digits.target, DCSS(10, recipe="images").fit_predict(digits.images)) > 88


def test_links_leave_the_originals_and_the_users_additions(album, dcss_command):
    before = {path: path.read_bytes() for path in album.rglob("*.*")}
    out = album / "sorted"
    fit = ["fit", album, "-o", out, "--export", "links", *QUICK_FLAGS]
    dcss_command(*fit, "-k", 4)
    (out / "clusters/0/mine.txt").write_text("mine")
    assert "Read 30 grey pictures" in dcss_command(*fit, "-k", 3, "--force").out
    links = {path.resolve(): int(path.parent.name) for path in out.glob("clusters/*/*") if path.is_symlink()}
    found = read_assignments(out / "assignments.csv")
    assert links == {album / name: cluster for name, cluster in zip(found.id, found.cluster, strict=True)}
    assert (out / "clusters/0/mine.txt").exists() and not (out / "clusters/3").exists()
    assert all(path.read_bytes() == content for path, content in before.items())


def test_copies_from_an_archive_stay_within_the_output(album, dcss_command, tmp_path):
    with zipfile.ZipFile("album.zip", "w") as archive:
        for path in album.rglob("*.*"):
            archive.writestr(f"../../{path.name}", path.read_bytes())
    assert dcss_command("fit", "album.zip", "-k", 3, "--export", "copies", *QUICK_FLAGS).status == 0
    copies = {path.name: path.read_bytes() for path in tmp_path.glob("out/clusters/*/*")}
    assert copies == {path.name: path.read_bytes() for path in album.rglob("*.*")}


def test_embed_writes_features_with_their_ids(album, dcss_command):
    for name in ("features.npy", "features.parquet"):
        assert dcss_command("embed", album, "-o", name).status == 0
    table = pd.read_parquet("features.parquet")
    np.testing.assert_array_equal(np.stack(table.features), np.load("features.npy"))
    assert list(table.id) == list(pd.read_csv("features.ids.csv").id)
    dcss_command("fit", "features.parquet", "-k", 3, *QUICK_FLAGS)
    assert list(read_assignments("out/assignments.csv").id) == list(table.id)


def photo(rng, size=(240, 180)):
    return Image.fromarray(rng.integers(256, size=(6, 8, 3), dtype=np.uint8)).resize(
        size, Image.Resampling.BICUBIC
    )


def test_the_whole_of_a_long_picture_counts():
    tall = np.zeros((600, 100, 3), np.uint8)
    tall[-40:] = 255
    images = replace(read_images([tall, tall[:130]]).items, is_whole=True)
    squares = images.squares(0, 64)
    assert [square.size for square in squares] == [(64, 64)] * 5 and len(images.squares(1, 64)) == 1
    assert np.asarray(squares[-1])[-1].min() == 255


def test_copies_are_listed(dcss_command, tmp_path, rng):
    (tmp_path / "in").mkdir()
    pictures = [photo(rng) for _ in range(12)]
    for number, picture in enumerate(pictures):
        picture.save(f"in/{number}.png")
    pictures[0].save("in/same.png")
    pictures[1].resize((100, 75)).save("in/small.jpg", quality=70)
    assert "2 picture(s) are copies" in dcss_command("fit", "in", "-k", 2, "--features", "pixels").out
    listed = (tmp_path / "out/duplicates.csv").read_text().split()
    assert listed == ["id,copy_of,kind", "same.png,0.png,exact", "small.jpg,1.png,near"]


def test_heic_and_pages(tmp_path, rng):
    shutil.copy(Path(__file__).with_name("red.heic"), tmp_path / "phone.HEIC")
    photo(rng).save(tmp_path / "scan.tiff", save_all=True, append_images=[photo(rng)])
    dataset = read_images(tmp_path)
    np.testing.assert_allclose(dataset.items.values(0).mean((0, 1)), [1, 0, 0], atol=0.05)
    assert dataset.notes == ["Read only the first page of scan.tiff."]


def test_a_huge_picture_is_shrunk_without_a_warning(tmp_path):
    Image.new("L", (12_000, 12_400), 200).save(tmp_path / "map.png")
    script = "import sys; from dcss_datasets.images.reader import read_images\n"
    script += "print(read_images(sys.argv[1]).items.rgb(0, 512).size)"
    done = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert (done.stdout.strip(), done.stderr) == ("(1091, 1128)", "")


def test_names_in_a_zip_from_macos(tmp_path):
    content = io.BytesIO()
    Image.new("L", (8, 8)).save(content, "PNG")
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        archive.writestr("cafXX.png", content.getvalue())
    (tmp_path / "photos.zip").write_bytes(
        (tmp_path / "photos.zip").read_bytes().replace(b"XX.png", "é.png".encode())
    )
    assert ImageRecipe().read(tmp_path / "photos.zip").ids == ["café.png"]
