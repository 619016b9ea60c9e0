import pytest

from tilec import deploy


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return request.param


@pytest.fixture
def targets(device):
    return ["x86-64-v2"] if device == "cpu" else ["sm_75", "sm_90a"]


@pytest.fixture
def load(tmp_path):
    def load(build):
        build.save(tmp_path / "kernels.tilec")
        return deploy.load(tmp_path / "kernels.tilec")

    return load
