import pytest

from spg.registry import registry


@pytest.fixture(autouse=True)
def fresh_registry():
    """These tests add tasks and plugins, and count those that are installed."""
    registry.cache_clear()
    yield
    registry.cache_clear()
