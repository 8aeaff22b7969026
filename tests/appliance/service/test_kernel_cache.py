import pytest

from transom.appliance.service.kernel_cache import KernelCache


@pytest.mark.parametrize(("content", "is_kept"), [(b"code", True), (b"", False), (b"c0de", False)])
def test_compiled_code_is_kept_only_if_it_matches_checksum(tmp_path, content, is_kept):
    cache = KernelCache(tmp_path)
    compiled_path = tmp_path / "numba" / "background" / "kernel.1.nbc"
    compiled_path.parent.mkdir(parents=True)
    compiled_path.write_bytes(b"code")
    cache.save_checksum()
    compiled_path.write_bytes(content)
    KernelCache(tmp_path)
    assert compiled_path.exists() == is_kept
