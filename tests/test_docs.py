import re
from pathlib import Path

import pytest

from dcss import registry
from dcss.settings import Settings

ROOT = Path(__file__).parents[1]


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8")


def test_the_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(re.search(r"```python\n(.*?)```", page("python"), re.DOTALL)[1], names)
    assert len(set(names["model"].labels_)) == 10


@pytest.mark.parametrize("recipe", registry.names("recipe"))
def test_every_setting_is_documented(recipe):
    text = page("settings") + page(recipe)
    assert [
        key for key in Settings.names() + registry.get("recipe", recipe).names() if f"`{key}`" not in text
    ] == []
