"""Dated series: alignment, windows, and logs of events."""

import numpy as np
import pandas as pd
import pytest

from dcss import DCSS, InputError
from dcss_recipes.timeseries import TimeSeries
from helpers import accuracy, recipe_of


def read(table, **options):
    dataset = TimeSeries(**options).read(table)
    return dict(zip(dataset.ids, dataset.items.values, strict=True)), dataset


def meter(name, start, hours, zone=None):
    """Its reading is the hour on the local clock."""
    time = pd.date_range(start, periods=hours, freq="h", tz=zone)
    return pd.DataFrame({"meter_id": name, "time": time, "kwh": time.hour + 0.5})


def test_series_that_start_at_other_hours_and_weeks_come_into_step():
    starts = ["2026-01-05 00:00", "2026-01-05 08:00", "2026-03-11 17:00"]
    found, _ = read(pd.concat(meter(start, start, 24 * 14) for start in starts))
    assert all(values[:, 0].tolist() == found[starts[1]][:, 0].tolist() for values in found.values())
    assert [
        values[0, 0] for values in read(pd.concat(meter(s, s, 48) for s in starts), align="start")[0].values()
    ] == [0.5, 8.5, 17.5]


def test_seasons_decide_and_hold_for_later_years(rng):
    def sales(first_year, count):
        months = pd.date_range(f"{first_year}-01-01", periods=40, freq="MS")
        for item in range(count):
            sold = 50 + 30 * np.cos(np.pi / 6 * (months.month - 6 * item)) + rng.normal(0, 3, 40)
            yield pd.DataFrame({"sku": f"p{item}", "date": months, "sold": sold})[rng.integers(12) :][:26]

    model = DCSS(2).fit(pd.concat(sales(2019, 40)))
    later = model.predict(pd.concat(sales(2030, 10)))
    assert accuracy(np.arange(50) % 2, np.r_[model.labels_, later]) == 100


@pytest.mark.parametrize("spelled", [False, True])
@pytest.mark.parametrize("start", ["2026-03-27 13:00", "2026-10-23 13:00"])
def test_days_begin_at_local_midnight_through_daylight_saving(start, spelled):
    table = meter("A", start, 24 * 5, "Europe/Berlin")
    found, _ = read(table.assign(time=table.time.astype(str)) if spelled else table, window="1D")
    days = pd.date_range(start[:10], periods=5)[1:]
    assert list(found) == [f"A@{day:%Y-%m-%d}" for day in days]
    assert all(values[:, 0].tolist() == [hour + 0.5 for hour in range(24)] for values in found.values())


def test_times_in_utc_can_be_read_on_a_local_clock():
    table = meter("A", "2026-07-01", 72, "Asia/Tokyo")
    found, _ = read(table.assign(time=table.time.dt.tz_convert("UTC")), window="1D", timezone="Asia/Tokyo")
    assert found["A@2026-07-01"][0, 0] == 0.5
    with pytest.raises(InputError, match="not a time zone"):
        read(table, timezone="Tokio")


@pytest.mark.parametrize(
    ("window", "first", "steps"),
    [
        ("1W", "A@2026-01-12", 168),
        ("6h", "A@2026-01-08T06:00", 6),
        ("1M", "A@2026-02-01", 672),
        (24, "A@19", 24),
    ],
)
def test_where_windows_begin(window, first, steps):
    found, _ = read(meter("A", "2026-01-08 05:00", 24 * 60).iloc[: 24 * 60], window=window)
    name = next(name for name in found if name != "A@2026-01-01")
    assert (name, len(found[name])) == (first, steps)


def test_two_columns_of_several_years_are_one_recording(tmp_path, rng):
    time = pd.date_range("2023-01-01", "2025-01-01", freq="h", inclusive="left")
    time = time.insert(7000, time[7000])
    use = (time.hour == np.where(time.day_of_week < 5, 8, 15)) * 9 + rng.integers(2, size=len(time))
    pd.DataFrame({"Date": time.strftime("%d/%m/%Y %H:%M"), "kWh": use}).to_csv(
        tmp_path / "a.csv", index=False
    )
    model = DCSS(2).fit(tmp_path / "a.csv")
    assert model.ids_[40] == "0@2023-02-10"
    assert accuracy(time.normalize().unique().day_of_week < 5, model.labels_) == 100
    names = [card.name for card in model.report().cards]
    assert names == ["Mon-Fri, peak at 08:00", "Sat-Sun, peak at 15:00"]


def test_parts_of_the_date_and_constants_are_no_channels():
    table = pd.concat(
        [meter("A", "2026-01-01", 60).assign(floor=3), meter("B", "2026-01-01", 60).assign(floor=4)]
    )
    table = table.assign(month=table.time.dt.month, hour=table.time.dt.hour, volts=np.arange(120) % 7)
    assert read(table)[1].items.channels == ["kwh", "volts"]
    by_parts = table.assign(year=2026, day=table.time.dt.day).drop(columns="time")
    np.testing.assert_array_equal(read(by_parts)[0]["B"], read(table)[0]["B"])


LOG = pd.DataFrame(
    [
        (1, "ann", "2026-01-01", 2, 5.0),
        (1, "ann", "2026-01-01", 1, 1.5),
        (2, "bob", "2026-01-03", 1, 7.0),
        (3, "ann", "2026-01-10", 3, 1.0),
        (4, "", "2026-01-11", 1, 9.0),
        (5, "cy", "2026-01-12", 1, 2.0),
        (6, "ann", "2026-01-12", 1, 4.0),
    ],
    columns=["order_id", "customer_id", "date", "quantity", "unit_price"],
)


def test_a_log_has_an_item_for_each_account_and_invents_no_spending():
    found, dataset = read(LOG)
    assert recipe_of(LOG) is TimeSeries and list(found) == ["ann", "bob", "cy"]
    assert found["ann"][:, 0].tolist() == [11.5, *[0] * 8, 3, 0, 4]
    assert dataset.items.activity.values.tolist() == [[0, 3, 11, 18.5], [9, 1, 0, 7], [0, 1, 0, 2]]
    assert read(LOG[["customer_id", "date"]])[0]["bob"].sum() == 1


def test_a_day_without_sales_is_zero_but_a_missing_reading_is_bridged():
    days = pd.to_datetime([f"2026-01-0{day}" for day in (1, 2, 3, 5, 6)])
    table = pd.DataFrame({"shop_id": "a", "date": days, "sales": [1, 2, 3, 5, 6], "heat": [1, 2, 3, 5, 6]})
    assert read(table)[0]["a"][3].tolist() == [0, 4]


def test_irregular_readings_are_no_events(rng):
    days = pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(300, size=60), "D")
    table = pd.DataFrame({"patient_id": np.arange(60) % 5, "date": days, "glucose": rng.normal(100, 5, 60)})
    assert min(values.min() for values in read(table)[0].values()) > 80


def test_accounts_are_described_by_their_habits(rng):
    rows = [
        (f"c{number}", pd.Timestamp("2026-01-01") + pd.Timedelta(days=day), rng.lognormal(3, 0.3))
        for number in range(90)
        for day in rng.integers(*[(0, 360, 20), (0, 60, 5), (300, 360, 1)][number % 3])
    ]
    log = pd.DataFrame(rows, columns=["client", "day", "amount"])
    model = DCSS(3, recipe="timeseries").fit(log)
    assert accuracy(np.arange(90) % 3, model.labels_) == 100
    assert "high days since last event" in model.report().cards[model.labels_[1]].summary
    assert model.predict(log[log.client == "c1"]).tolist() == [model.labels_[1]]


def test_a_spreadsheets_day_numbers_are_dates():
    serials = LOG.assign(date=(pd.to_datetime(LOG.date) - pd.Timestamp("1899-12-30")).dt.days)
    np.testing.assert_array_equal(read(serials)[0]["ann"], read(LOG)[0]["ann"])


def test_a_log_is_known_by_a_spreadsheets_numbers_for_days(rng):
    log = pd.DataFrame(
        {"customer_id": rng.integers(12, size=60), "date": 46_000 + rng.integers(300, size=60)}
    )
    assert TimeSeries.recognises(log.assign(amount=rng.gamma(2, 50, 60)))


def test_a_meter_that_counts_up_unevenly_stays_a_channel(rng):
    hours = pd.date_range("2026-01-05", periods=80, freq="h")
    meter = {"meter_id": ["a"] * 40 + ["b"] * 40, "time": hours, "total": rng.integers(1, 3, 80).cumsum()}
    assert TimeSeries().read(pd.DataFrame(meter).assign(heat=rng.random(80))).items.values[0].shape[1] == 2
