"""Clustering series."""

import numpy as np
import pandas as pd
import pytest
import torch

from dcss import DCSS, InputError, registry
from dcss_encoders.series.convolutions import winning_strengths
from dcss_encoders.series.pairs import SequenceOptions
from dcss_encoders.series.source import SeriesBatch, SeriesScale
from dcss_encoders.series.summaries import Outline, Spectrum
from dcss_recipes.profiles import band
from helpers import QUICK, QUICK_FLAGS, accuracy, read_assignments, waveforms


@pytest.mark.parametrize("encoder", [None, "cnn1d", "gru"])
def test_lengths_do_not_drive_the_clusters(encoder):
    series, truth = waveforms(120, (50, 150))
    model = DCSS(3, encoder=encoder).fit(series[:90])
    assert accuracy(truth[:90], model.labels_) == 100
    longer, longer_truth = waveforms(30, (151, 200))
    found = np.r_[model.labels_, model.predict(series[90:] + longer)]
    assert accuracy(np.r_[truth, longer_truth], found) > 95


@pytest.mark.parametrize("name", ["cnn1d", "gru"])
def test_padding_changes_nothing(name):
    pair = registry.get("encoder", name)({"channels": 2, "length": 70}, 5, SequenceOptions()).eval()
    values = torch.randn(1, 67, 2)
    padded = SeriesBatch(torch.cat([values, torch.zeros(1, 40, 2)], 1), torch.arange(107)[None] < 67)
    torch.testing.assert_close(pair(padded), pair(SeriesBatch(values, torch.ones(1, 67, dtype=torch.bool))))


@pytest.mark.parametrize("encoder", [None, "cnn1d", "gru"])
@pytest.mark.parametrize("length", [3, 37])
def test_short_prime_and_flat_series(rng, encoder, length):
    truth, ramp = np.arange(45) % 3, np.linspace(-1, 1, length)
    series = np.array([ramp, -ramp, 0 * ramp])[truth] + rng.normal(0, 0.03, (45, length))
    series[2] = 0
    assert accuracy(truth, DCSS(3, recipe="timeseries", encoder=encoder).fit_predict(series)) == 100


def test_gaps(rng):
    series, truth = waveforms()
    stack = np.stack([series, np.square(series)], 2)
    stack[::4, :5] = stack[1::4, 30:34] = stack[2::4, 10:20, 1] = stack[3, :, 1] = np.nan
    model = DCSS(3, recipe="timeseries").fit(stack)
    assert accuracy(truth, model.labels_) > 98
    assert f"Filled {np.isnan(stack).sum()} missing value(s) in 46 series." in model.notes_


@pytest.mark.parametrize("change", [lambda x: x + 20, lambda x: x * 8], ids=["level", "scale"])
def test_shape_or_level(change):
    series, shape = waveforms(90)
    changed = np.arange(90) % 2
    series = np.where(changed[:, None], change(np.array(series)), series)
    by_shape = DCSS(3, recipe="timeseries", settings={"compare": "shape"}).fit(series)
    assert accuracy(shape, by_shape.labels_) == 100
    assert any("Compared shapes alone" in note for note in by_shape.notes_)
    by_level = DCSS(2, recipe="timeseries").fit(series[shape == 0])
    assert accuracy(changed[shape == 0], by_level.labels_) == 100


def test_channels_are_matched_by_name():
    series, _ = waveforms(30)
    parts = [
        pd.DataFrame({"id": f"s{n}", "time": range(64), "a": x, "b": x**2}) for n, x in enumerate(series)
    ]
    table = pd.concat(parts)
    model = DCSS(3, settings=QUICK).fit(table)
    np.testing.assert_array_equal(
        model.transform(table[["time", "b", "a", "id"]].assign(c=1.5)), model.embedding_
    )
    assert model.predict(parts[4].drop(columns="id")).tolist() == [model.labels_[4]]
    with pytest.raises(InputError, match=r"lacks the column.*'b'"):
        model.predict(table.drop(columns="b"))


def test_the_band():
    members = [np.full((2 + number % 2, 1), float(number)) for number in range(11)]
    assert band(members)[:, :, 0].tolist() == [[1, 1], [5, 5], [9, 9]]


def test_profiles_are_in_the_original_units(dcss_command, rng):
    truth = np.arange(40) % 2
    series = 1000 + 50 * np.array([np.arange(12), -np.arange(12)])[truth] + rng.normal(size=(40, 12))
    pd.DataFrame(series).add_prefix("t").rename("{:03}".format).to_csv("meters.csv", index_label="meter")
    assert (
        "Read 40 series, 1 channel, 12 steps." in dcss_command("fit", "meters.csv", "-k", 2, *QUICK_FLAGS).out
    )
    found = read_assignments("out/assignments.csv").set_index("id").cluster
    rising = pd.read_csv("out/profiles.csv").query(f"cluster == {found['000']}")
    np.testing.assert_allclose(rising["median"], 1000 + 50 * np.arange(12), atol=1)
    assert (rising.low < rising["median"]).all() and (rising["median"] < rising.high).all()
    assert np.isclose(series, rising.typical.to_numpy()).all(1).sum() == 1


def test_a_missing_channel_is_made_up_for_by_the_others(rng):
    series, truth = waveforms(90)
    stack = np.stack([series, 3 + np.square(series), rng.normal(size=(90, 64))], 2)
    stack[::4, :, 1] = stack[1::8, :, 0] = np.nan
    assert accuracy(truth, DCSS(3, recipe="timeseries").fit_predict(stack)) == 100


def test_the_spectrum_and_the_outline():
    wave = np.tile([1.0, 0, -1, 0], 8)
    source = SeriesScale(means=np.zeros(1), spreads=np.ones(1), typical_length=32).transform(
        [wave[:, None]], None
    )
    # The band that holds a quarter of the sampling rate is the 16th frequency alone, or with the next.
    assert np.exp(Spectrum(32, np.full(1, 1e-9)).transform(source, None).max()) >= (16**2 / 32) / 2
    outline = Outline([4.0], 32).transform(source, None)[0]
    np.testing.assert_allclose(outline[32:] * 2, [1, 0, -1, 0])


def test_only_the_strongest_rival_scores_at_each_place():
    # Two rivals at four places. A win counts for the tenth of it that lies above the bar.
    answers = torch.tensor([[40.0, 0, 120, -5], [10, 10, 20, -9]])
    assert winning_strengths(answers, rivals=2).tolist() == pytest.approx([2, 0.5], rel=1e-5)


def test_one_glitch_leaves_the_other_series_as_they_are():
    series, truth = waveforms(90, (60, 61))
    series[0] = np.array(series[0])
    series[0][7] = 1e12
    model = DCSS(3, recipe="timeseries").fit(series)
    assert accuracy(truth[1:], model.labels_[1:]) == 100
    assert model.predict(series[:1]).tolist() == [model.labels_[0]]
