from tests.server.api.helpers import get_items, save_settings

JUNE_10 = {"from": "2026-06-10", "to": "2026-06-10"}


def test_import_preview_stores_nothing_and_undo_removes_rows(api):
    client = api.create_client()
    save_settings(client, capacity=1)
    path = "/api/v1/imports?kind=history&site=shop"
    content = "date,in,out\n2026-06-10,40,38\n"
    assert client.post(f"{path}&preview=true", content=content).json()["row_count"] == 1
    assert get_items(client, "counts", **JUNE_10)[0]["imported_entered"] is None
    import_id = client.post(path, content=content).json()["id"]
    assert get_items(client, "counts", **JUNE_10)[0]["imported_entered"] == 40
    assert client.delete(f"/api/v1/imports/{import_id}").status_code == 204
    assert get_items(client, "counts", **JUNE_10)[0]["imported_entered"] is None


def test_site_admin_cannot_undo_import_that_includes_another_site(api):
    client = api.create_client()
    save_settings(client, "shop", capacity=1)
    save_settings(client, "library", capacity=1)
    content = "site,date,in,out\nshop,2026-06-10,4,3\nlibrary,2026-06-10,5,5\n"
    import_id = client.post("/api/v1/imports?kind=history", content=content).json()["id"]
    assert api.create_client("admin", ("shop",)).delete(f"/api/v1/imports/{import_id}").status_code == 403


def test_upload_limit_is_32_mebibytes(api):
    client = api.create_client()
    path = "/api/v1/imports?kind=history"
    assert client.post(path, content=b"\0" * 2 * 2**20).status_code == 422
    assert client.post(path, content=b"\0" * (32 * 2**20 + 1)).status_code == 413
