import json

import pytest

import dcss
from helpers import QUICK


@pytest.fixture(scope="module")
def model(blobs):
    return dcss.DCSS(3, settings=QUICK).fit(blobs[0])


def edit_manifest(folder, change):
    manifest = json.loads((folder / "manifest.json").read_text())
    change(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


def truncate(path):
    path.write_bytes(path.read_bytes()[:-40])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: truncate(folder / "weights.safetensors"), "truncated or edited"),
        (lambda folder: truncate(folder / "manifest.json"), "is damaged"),
        (lambda folder: (folder / "weights.safetensors").unlink(), "has no weights.safetensors"),
        (lambda folder: edit_manifest(folder, lambda m: m["settings"].update(m=2)), "truncated or edited"),
        (lambda folder: edit_manifest(folder, lambda m: m.update(format=99)), "format 99, from a later dcss"),
    ],
)
def test_a_damaged_model_is_refused(model, tmp_path, damage, message):
    model.save(tmp_path)
    damage(tmp_path)
    with pytest.raises(dcss.InputError, match=message):
        dcss.load(tmp_path)


def test_saving_replaces_a_model_but_not_another_programs_manifest(model, tmp_path):
    model.save(tmp_path)
    model.save(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["manifest.json", "weights.safetensors"]
    (tmp_path / "manifest.json").write_text('{"name": "my app"}')
    with pytest.raises(dcss.InputError, match="not written by dcss"):
        model.save(tmp_path)
    assert (tmp_path / "manifest.json").read_text() == '{"name": "my app"}'
