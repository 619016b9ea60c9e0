import pytest


@pytest.fixture(autouse=True)
def cold_cache(tmp_path, monkeypatch):
    """No test finds another's timings."""
    monkeypatch.setenv("TILEC_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("TILEC_PROGRESS", raising=False)
    return tmp_path / "cache"
