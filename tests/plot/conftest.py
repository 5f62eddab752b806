import matplotlib.pyplot as plt
import pytest

from nlk.plot import output, sliders


@pytest.fixture
def displayed_bundles(monkeypatch):
    """The MIME bundles that have been displayed."""
    bundles = []
    for module in output, sliders:
        monkeypatch.setattr(module, "display", lambda bundle, raw: bundles.append(bundle))
    return bundles


@pytest.fixture(autouse=True)
def headless_backend():
    plt.switch_backend("agg")
    yield
    plt.close("all")
