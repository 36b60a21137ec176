"""Pretrained extractors against their own libraries, and checkpoints against their source models."""

import os
from argparse import Namespace

import numpy as np
import pytest
import safetensors.torch
import timm
import torch
import torchvision
import transformers
from PIL import Image
from torchvision.transforms import v2

import dcss
from dcss import InputError
from dcss.contracts import Context
from dcss.features import fit_steps
from dcss_datasets.images.reader import read_images
from dcss_encoders import hub
from dcss_encoders.vision.extractors import HuggingFace
from dcss_recipes.images import extractor
from helpers import QUICK, accuracy, drawn_shapes

COLOUR, TRUTH = drawn_shapes(12, colours=True)
PICTURES = [Image.fromarray(picture) for picture in COLOUR[:2]]
IMAGENET = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


@pytest.fixture(autouse=True)
def own_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("DCSS_CACHE", str(tmp_path / "cache"))
    torch.manual_seed(0)


def features(choice, **told):
    step = extractor(str(choice))
    vars(step).update(told)
    context = Context(torch.device("cpu"), "float32")
    return fit_steps([step], read_images(PICTURES).items, context, [])


def assert_same(found, network, prepare):
    with torch.no_grad():
        expected = network.eval()(torch.stack([prepare(picture) for picture in PICTURES]))
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)


def preparation(side=224, statistics=IMAGENET):
    steps = [v2.Resize(256), v2.CenterCrop(224)] if side == 224 else []
    return v2.Compose([*steps, v2.PILToTensor(), v2.ToDtype(torch.float32, True), v2.Normalize(*statistics)])


def headless(name):
    network = torchvision.models.get_model(name)
    network.fc = torch.nn.Identity()
    network(torch.rand(2, 3, 64, 64))  # so that the running statistics matter
    return network


def prefixed(prefix, network):
    return {prefix + key: value for key, value in network.state_dict().items()}


def test_photographs_go_through_dinov2_and_a_second_fit_reuses_the_features(monkeypatch, tmp_path):
    model = dcss.DCSS(3, settings=QUICK).fit(COLOUR)
    assert "Took features from facebook/dinov2-small." in model.notes_
    assert accuracy(TRUTH, model.labels_) == 100
    model.save(tmp_path / "model")
    monkeypatch.delattr(HuggingFace, "load")
    np.testing.assert_array_equal(dcss.DCSS(3, settings=QUICK).fit(COLOUR).embedding_, model.embedding_)
    np.testing.assert_array_equal(dcss.load(tmp_path / "model").predict(COLOUR[::-1]), model.labels_[::-1])


def test_a_hugging_face_model_by_name():
    name = "facebook/dinov2-small"
    batch = transformers.AutoImageProcessor.from_pretrained(name)(PICTURES, return_tensors="pt")
    expected = transformers.AutoModel.from_pretrained(name)(**batch).pooler_output.detach()
    np.testing.assert_allclose(features(name), expected, atol=1e-3)


def test_a_classifier_in_a_folder_does_not_get_a_random_pooler(tmp_path):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    classifier = transformers.ViTForImageClassification(transformers.ViTConfig(**sizes)).eval()
    processor = transformers.ViTImageProcessor()
    for part in (classifier, processor):
        part.save_pretrained(tmp_path / "vit")
    expected = classifier.vit(**processor(PICTURES, return_tensors="pt")).last_hidden_state[:, 0].detach()
    np.testing.assert_allclose(features(tmp_path / "vit"), expected, atol=1e-4)

    model = dcss.DCSS(3, features=str(tmp_path / "vit"), settings=QUICK).fit(COLOUR)
    (tmp_path / "vit/config.json").write_text("{}")
    with pytest.raises(InputError, match="has changed since the fit"):
        model.predict(COLOUR)


def test_a_timm_model_by_name():
    network = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0)
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    assert_same(features("timm:resnet18.a1_in1k"), network, prepare)


def test_a_torchvision_model_by_name(monkeypatch):
    network, weights = torchvision.models.mobilenet_v3_small(), torchvision.models.MobileNet_V3_Small_Weights
    network(torch.rand(2, 3, 64, 64))
    monkeypatch.setattr(weights, "get_state_dict", lambda *_, **__: network.state_dict())
    found = features("torchvision:mobilenet_v3_small")
    network.classifier[-1] = torch.nn.Identity()
    assert_same(found, network, weights.DEFAULT.transforms())


HEAD = torch.zeros(2, 2)
LAYOUTS = {
    "moco v2": lambda own, other: {
        "epoch": 200,
        "args": Namespace(lr=0.03),
        "state_dict": prefixed("module.encoder_k.", other)
        | prefixed("module.encoder_q.", own)
        | {"module.encoder_q.fc.0.weight": HEAD, "module.queue": HEAD},
    },
    "moco v3": lambda own, other: {
        "state_dict": prefixed("module.momentum_encoder.", other) | prefixed("module.base_encoder.", own)
    },
    "lightly": lambda own, other: {
        "state_dict": prefixed("key_backbone.", other)
        | prefixed("backbone.", own)
        | {"projection_head.w": HEAD}
    },
    "lightly's examples": lambda own, _: prefixed(
        "backbone.", torch.nn.Sequential(*list(own.children())[:-1])
    ),
    "older solo-learn": lambda own, other: {
        "state_dict": prefixed("momentum_encoder.", other) | prefixed("encoder.", own),
        "best": np.float64(0.9),
    },
    "vissl, converted": lambda own, _: {
        "model_state_dict": prefixed("_feature_blocks.", own),
        "step": np.int32(3),
    },
    "vissl": lambda own, _: {
        "classy_state_dict": {
            "base_model": {"model": {"trunk": prefixed("_feature_blocks.", own), "heads": {}}}
        }
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_resnet_layouts(tmp_path, layout):
    network = headless("resnet18")
    torch.save(LAYOUTS[layout](network, headless("resnet18")), tmp_path / "checkpoint.pth.tar")
    assert_same(features(tmp_path / "checkpoint.pth.tar"), network, preparation())


@pytest.mark.parametrize(
    ("trained_as", "padding", "pool", "side", "statistics"),
    [
        ("scan-cifar10", 1, None, 32, ([0.4914, 0.4822, 0.4465], [0.2023, 0.1994, 0.2010])),
        ("scan-stl10", 1, torch.nn.MaxPool2d(2, 2, 1), 96, IMAGENET),
        ("solo-cifar10", 2, None, 32, ([0.4914, 0.4822, 0.4465], [0.2470, 0.2435, 0.2616])),
    ],
)
def test_a_small_stem_is_asked_about(tmp_path, trained_as, padding, pool, side, statistics):
    network = headless("resnet18")
    network.conv1, network.maxpool = (
        torch.nn.Conv2d(3, 64, 3, 1, padding, bias=False),
        pool or torch.nn.Identity(),
    )
    name = "shortcut" if "scan" in trained_as else "downsample"
    state = {key.replace("downsample", name): value for key, value in prefixed("backbone.", network).items()}
    torch.save(state | {"contrastive_head.0.weight": HEAD}, tmp_path / "small.pth")
    with pytest.raises(InputError, match=f"Set trained_as to one of: .*{trained_as}"):
        features(tmp_path / "small.pth")
    prepare = v2.Compose([v2.Resize(side), preparation(side, statistics)])
    assert_same(features(f"simclr:{tmp_path / 'small.pth'}", trained_as=trained_as), network, prepare)


def test_another_small_vit_is_asked_about(tmp_path):
    network = timm.create_model("vit_small_patch16_224", num_classes=0)
    for block in network.blocks:
        block.attn.qkv.weight.data *= 4
    torch.save({"state_dict": prefixed("backbone.", network)}, tmp_path / "vit.ckpt")
    with pytest.raises(InputError, match="vit-6-heads"):
        dcss.DCSS(3, features=str(tmp_path / "vit.ckpt")).fit(COLOUR)
    assert_same(features(tmp_path / "vit.ckpt", trained_as="vit-6-heads"), network, preparation())


TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
TOWERS = {"vision_config": TINY, "text_config": TINY | {"vocab_size": 50_000}}
# The model, its configuration, its processor, and how its publisher reads it.
PUBLISHED = {
    "mae": ("ViTMAEModel", TINY, "ViT", lambda model, batch: model(**batch).last_hidden_state[:, 0]),
    "i-jepa": ("IJepaModel", TINY, "ViT", lambda model, batch: model(**batch).last_hidden_state.mean(1)),
    "clip": (
        "CLIPModel",
        TOWERS,
        "CLIP",
        lambda model, batch: model.get_image_features(**batch).pooler_output,
    ),
    "clip's tower": (
        "CLIPVisionModelWithProjection",
        TINY,
        "CLIP",
        lambda model, batch: model(**batch).image_embeds,
    ),
    "naflex": (
        "Siglip2Model",
        TOWERS,
        "Siglip2",
        lambda model, batch: model.get_image_features(**batch).pooler_output,
    ),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_hugging_face_models_are_read_as_published(tmp_path, name):
    kind, sizes, family, read = PUBLISHED[name]
    kind, processor = getattr(transformers, kind), getattr(transformers, f"{family}ImageProcessor")()
    model = kind(kind.config_class(**sizes)).eval()
    for part in (model, processor):
        part.save_pretrained(tmp_path / "model")
    model.config.mask_ratio = 0.0
    expected = read(model, processor(PICTURES, return_tensors="pt")).detach()
    np.testing.assert_allclose(features(tmp_path / "model"), expected, atol=1e-4)


@pytest.mark.parametrize(
    "options", [{"do_center_crop": False}, {"do_center_crop": False, "do_resize": False}]
)
def test_a_processor_that_does_not_crop(tmp_path, options):
    for part in (
        transformers.Dinov2Model(transformers.Dinov2Config(**TINY)),
        transformers.BitImageProcessor(**options),
    ):
        part.save_pretrained(tmp_path / "model")
    pictures = [Image.fromarray(picture).resize((40 + 9 * n, 50)) for n, picture in enumerate(COLOUR)]
    assert (
        accuracy(TRUTH, dcss.DCSS(3, features=str(tmp_path / "model"), settings=QUICK).fit_predict(pictures))
        > 80
    )


def test_the_small_vit_of_moco_v3_has_twelve_heads(tmp_path):
    network = timm.create_model("vit_small_patch16_224", num_heads=12, num_classes=0)
    for block in network.blocks:
        block.attn.qkv.weight.data *= 4  # sharp attention, so that the number of heads shows
    state = prefixed("module.base_encoder.", network) | {"module.base_encoder.head.0.weight": HEAD}
    torch.save({"state_dict": state}, tmp_path / "vit.pth")
    assert_same(features(f"moco:{tmp_path / 'vit.pth'}"), network, preparation())


@pytest.mark.parametrize("name", ["simclr", "moco"])
def test_the_layouts_of_the_published_weights(monkeypatch, tmp_path, name):
    monkeypatch.setattr(hub, "download", lambda _, file, revision=None: tmp_path / file)
    if name == "simclr":
        network, statistics = headless("resnet50"), ([0.0] * 3, [1.0] * 3)
        torch.save({"state_dict": network.state_dict() | {"fc.weight": HEAD}}, tmp_path / "resnet50-1x.pth")
    else:
        network, statistics = timm.create_model("vit_base_patch16_224", num_classes=0), IMAGENET
        safetensors.torch.save_file(network.state_dict(), tmp_path / "model.safetensors")
    assert_same(features(name), network, preparation(224, statistics))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda key: f"other.{key}", "no ResNet or ViT in a known layout"),
        (lambda key: None if key == "layer2.0.conv1.weight" else key, "layer2.0.conv1.weight"),
        (lambda key: None if key.startswith("layer4.1") else key, "lacks blocks"),
        (lambda key: None if key.startswith("layer4") else key, "lacks blocks"),
    ],
)
def test_a_checkpoint_that_does_not_match_is_refused(tmp_path, change, message):
    state = headless("resnet18").state_dict()
    torch.save({change(key): value for key, value in state.items() if change(key)}, tmp_path / "part.pt")
    with pytest.raises(InputError, match=message):
        features(tmp_path / "part.pt")


def test_pickled_code_is_not_run(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    torch.save({"state_dict": MakesAFolder()}, tmp_path / "code.pt")
    with pytest.raises(InputError, match="runs no pickled code"):
        features(tmp_path / "code.pt")
    assert not (tmp_path / "made").exists()
