import pytest

from dcss import DCSS, InputError
from dcss.settings import Settings, from_file_and_flags, resolve


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"m": 1}, "m must be above 1"),
        ({"zeta": 0.66}, "zeta must be above 2/3"),
        ({"zeta": 1.0}, "zeta must be"),
        ({"zeta": 0.7, "gamma": 0.5}, "gamma must be above 0 and below zeta² = 0.49"),
        ({"alpha": -0.1}, "alpha must be at least 0"),
        ({"alpha": float("nan")}, "alpha must be a number"),
        ({"t1": 0}, "t1 must be above 0"),
        ({"t2": 1.5}, "t2 must be a whole number"),
        ({"batch_size": 1}, "batch_size must be at least 2"),
        ({"phase1_epochs": True}, "must be a whole number"),
        ({"phase1_lr": 0}, "phase1_lr must be above 0"),
        ({"pair_reduction": "mean"}, "must be 'sum' or 'count'"),
        ({"neighbours": 0}, "start must be 'kmeans'"),
    ],
)
def test_rules(values, message):
    with pytest.raises(InputError, match=message):
        Settings(**values)


@pytest.mark.parametrize(("key", "meant"), [("alfa", "alpha"), ("encoder.widht", "encoder.width")])
def test_unknown_keys(blobs, key, meant):
    with pytest.raises(InputError, match=f"Did you mean '{meant}'"):
        DCSS(3, settings={key: 1}).fit(blobs[0])


def test_each_layer_overrides_the_one_before(tmp_path):
    config = tmp_path / "settings.toml"
    config.write_text("t1 = 4\nt2 = 9\n[encoder]\nwidth = 8\n")
    chosen = from_file_and_flags(config, ["t2=7", "start=kmeans", "max_train_items=none"])
    assert chosen.pop("encoder.width") == 8
    settings = resolve({"m": 1.6, "t1": 3}, "default", chosen)
    assert (settings.zeta, settings.m, settings.t1, settings.t2) == (0.8, 1.6, 4, 7)
    assert (settings.start, settings.max_train_items) == ("kmeans", None)
    assert resolve({"m": 1.6}, "paper", {}).m == 1.5
