import pytest


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file of the given name, and returns its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
