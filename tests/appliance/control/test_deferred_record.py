from transom.appliance.control.image_access import (
    DEFERRED_FILE_PREFIX,
    AccessRecord,
    read_deferred_records,
    save_deferred_record,
)


def test_record_replaces_a_symbolic_link_instead_of_its_target(tmp_path):
    record = AccessRecord()
    target_path = tmp_path / "target"
    target_path.write_text("unchanged")
    (tmp_path / f"{DEFERRED_FILE_PREFIX}{record.access_id}.json").symlink_to(target_path)
    save_deferred_record(tmp_path, record)
    assert target_path.read_text() == "unchanged"
    assert list(read_deferred_records(tmp_path).values()) == [record]
