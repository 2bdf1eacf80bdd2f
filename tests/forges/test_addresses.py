import pytest

from domain.forge import Forge
from runtime.forges import locate
from tests.forges.contract import refusal_of


@pytest.mark.parametrize(
    "remote",
    [
        "https://github.com/team/shop",
        " https://me:secret@GitHub.com:443/team/shop.git/ ",
        "http://www.github.com/team/shop/pull/3?diff=split#top",
        "git@github.com:team/shop.git",
        "ssh://git@ssh.github.com:443/team/shop.git",
    ],
)
def test_every_spelling_of_a_remote_gives_the_same_repository(remote):
    url, api = "https://github.com/team/shop", "https://api.github.com"
    expected = Forge(kind="github", url=url, api=api, path="team/shop")
    assert locate(remote, None, None) == locate(remote, "github", api) == expected


@pytest.mark.parametrize(
    ("remote", "kind", "api", "site", "path", "api_path"),
    [
        ("git@gitlab.com:a/b/c.git", None, None, "https://gitlab.com", "a/b/c", "v4"),
        ("https://gitlab.com/a/b/c/-/issues/1", None, None, "https://gitlab.com", "a/b/c", "v4"),
        ("https://codeberg.org/a/b/pulls/1", None, None, "https://codeberg.org", "a/b", "v1"),
        ("git@x.test:a/b.git", "github", None, "https://x.test", "a/b", "v3"),
        ("http://[::1]:3000/a/b.git", "gitea", None, "http://[::1]:3000", "a/b", "v1"),
        ("ssh://git@x.test:2222/a/b.git", "gitea", None, "https://x.test", "a/b", "v1"),
        ("git@ssh.test:a/b", "gitea", "http://x.test:81/git/", "http://x.test:81/git", "a/b", "v1"),
        (
            "https://x.test/git/a/b/c.git",
            "gitlab",
            "https://me:secret@x.test/git/api/v4",
            "https://x.test/git",
            "a/b/c",
            "v4",
        ),
    ],
)
def test_a_forge_is_found_wherever_it_is_hosted(remote, kind, api, site, path, api_path):
    forge = locate(remote, kind, api)
    assert (forge.url, forge.api, forge.path) == (f"{site}/{path}", f"{site}/api/{api_path}", path)
    assert locate(forge.url, forge.kind, forge.api) == forge


def test_githubs_regional_cloud_has_its_api_on_another_host():
    forge = locate("acme@acme.ghe.com:team/shop.git", None, None)
    assert (forge.kind, forge.api) == ("github", "https://api.acme.ghe.com")


@pytest.mark.parametrize("host", ["git.example.com", "github.com.example.com"])
def test_an_unknown_host_needs_its_kind(host):
    refusal = refusal_of(locate, f"https://me:secret@{host}/a/b", None, None)
    assert refusal.code == "forge_kind_unknown" and "secret" not in refusal.advice


@pytest.mark.parametrize(
    ("remote", "api"),
    [
        ("", None),
        ("/srv/shop.git", None),
        ("file:///srv/a/b", None),
        ("https://me:secret@x.test/a", None),
        ("https://me:secret/more@x.test/a/b", None),
        ("https://x.test/a/..", None),
        ("https://x.test/a/b%2Fc", None),
        ("https://x.test/git/a/b.git", None),
        ("https://999.1.1.1/a/b", None),
        ("https://x.test/a/b", "git@x.test:api"),
        ("https://x.test/a/b", "https://x.test/\x7f"),
    ],
)
def test_an_address_that_names_no_repository_is_refused_and_not_repeated(remote, api):
    refusal = refusal_of(locate, remote, "gitea", api)
    assert refusal.code == "forge_address_invalid" and "secret" not in refusal.advice
