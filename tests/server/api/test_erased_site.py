"""Access after `transom erase`."""

from tests.server.api.helpers import get_items, save_settings
from transom.server.db.base import open_database
from transom.server.db.erase import erase_site


def erase_and_recreate_shop(api):
    admin = api.create_client()
    for site in ("shop", "library"):
        save_settings(admin, site)
    with open_database(api.target, write=True) as database:
        erase_site(database, "shop")
    save_settings(admin, "shop")


def test_erase_removes_site_from_tokens(api):
    sign = api.create_client("sign", ("shop",))
    viewer = api.create_client("viewer", ("library", "shop"))
    erase_and_recreate_shop(api)
    assert sign.get("/api/v1/sign").status_code == 401
    assert [item["site"] for item in get_items(viewer, "sites")] == ["library"]


def test_erase_ends_session_of_deleted_user_even_if_id_is_reused(api):
    deleted_user = api.create_user("manager", sites=("shop",))
    client = api.log_in("manager")
    erase_and_recreate_shop(api)
    assert api.create_user("owner").id == deleted_user.id
    assert client.get("/api/v1/sites").status_code == 401
