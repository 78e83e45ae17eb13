import shutil
from concurrent.futures import ThreadPoolExecutor

from evaldrift.models import DEFAULT_MODEL, cache
from evaldrift.models.cache import DiskCache
from evaldrift.models.encoder import ModelEncoder
from evaldrift.models.hub import model_folder


def test_a_corrupt_file_is_a_miss_and_is_rebuilt(tmp_path):
    (tmp_path / "c").write_bytes(b"not a database" * 100)
    disk = DiskCache(tmp_path / "c")
    assert disk.get(["a"]) == {}
    disk.put({"a": b"1"})
    assert disk.get(["a", "b"]) == {"a": b"1"}


def test_a_changed_value_is_a_miss(tmp_path):
    disk = DiskCache(tmp_path / "c")
    disk.put({"a": b"the value", "b": b"another"})
    (tmp_path / "c").write_bytes((tmp_path / "c").read_bytes().replace(b"the value", b"bit-flips"))
    assert disk.get(["a", "b"]) == {"b": b"another"}


def test_an_unwritable_cache_is_a_miss(tmp_path):
    (tmp_path / "file").touch()
    disk = DiskCache(tmp_path / "file/c")
    disk.put({"a": b"1"})
    assert disk.get(["a"]) == {}


def test_runs_can_write_at_once(tmp_path):
    batches = [{f"{run}-{n}": bytes(1536) for n in range(300)} for run in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda batch: DiskCache(tmp_path / "c").put(batch), batches))
    assert all(DiskCache(tmp_path / "c").get(batch) == batch for batch in batches)


def test_the_oldest_entries_make_room(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "MAX_ENTRIES", 2)
    disk = DiskCache(tmp_path / "c")
    disk.put({"a": b"1", "b": b"2", "c": b"3"})
    assert list(disk.get("abc")) == ["b", "c"]


def test_a_changed_model_is_not_served_from_the_cache(tmp_path):
    folder, disk = tmp_path / "model", DiskCache(tmp_path / "c")
    shutil.copytree(model_folder(DEFAULT_MODEL), folder)

    def embedded():
        batches = []
        ModelEncoder(str(folder), disk, lambda done, _: batches.append(done)).encode(
            ["a", "b", "a"]
        )
        return sum(batches)

    assert [embedded(), embedded()] == [2, 0]
    (folder / "config.json").write_text((folder / "config.json").read_text() + "\n")
    assert embedded() == 2
