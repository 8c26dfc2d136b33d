import pytest


@pytest.fixture(scope="session")
def miniature(tmp_path_factory):
    """The root of the miniature release. Shared, so not to be changed."""
    from aftermap.benchmarks.geodisaster.miniature.assembling import write_miniature

    return write_miniature(tmp_path_factory.mktemp("miniature"))
