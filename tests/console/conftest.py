import pytest

from tests.console import world
from tests.support import built_once, copy_of


@pytest.fixture(scope="session")
def world_store(tmp_path_factory):
    return built_once(tmp_path_factory, "world", world.build)


@pytest.fixture
def full(world_store, store):
    """A copy of the world, to look into beside the server."""
    with copy_of(world_store, store) as box:
        yield box


@pytest.fixture
def site(full, store):
    with world.serving(store) as served:
        yield served


@pytest.fixture
def empty_site(store):
    with world.serving(store) as served:
        yield served
