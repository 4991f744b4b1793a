import pytest


@pytest.fixture(autouse=True)
def no_engine(tmp_path, monkeypatch):
    """These tests never reach the user's Docker engine, nor their agent's project."""
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/no-engine")
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
