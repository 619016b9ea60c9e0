import pytest


@pytest.fixture(params=["tilelang", "cutile", "triton"])
def language(request):
    return request.param


@pytest.fixture
def exact(default_settings, monkeypatch):
    """Keeps threads and stages as they are written."""
    monkeypatch.setenv("TILEC_SCHEDULE", "exact")
