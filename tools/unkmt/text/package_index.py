"""Fetching one file of a package from wherever the user's pip is set to look."""

import ast
import logging
import os
import ssl
import subprocess
import sys
from pathlib import Path
from typing import Any, cast

from unearth import PackageFinder
from unearth.auth import MultiDomainBasicAuth
from unearth.fetchers import Fetcher, PyPIClient

PYPI = "https://pypi.org/simple/"


def pip_settings() -> dict[str, str]:
    """The options that `pip download` takes from its files and from the environment."""
    command = [sys.executable, "-m", "pip", "config", "list"]
    environment = os.environ | {"PIP_QUIET": "0", "PIP_VERBOSE": "0", "PYTHONUTF8": "1"}
    listing = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment)
    if listing.returncode:
        raise OSError(f"`pip config list` failed: {listing.stderr.strip() or listing.stdout}")
    entries = [line.partition("=") for line in listing.stdout.splitlines()]
    return {
        key.removeprefix(section).removeprefix("default-"): setting
        for section in ("global.", "download.", ":env:.")  # the last one wins
        for key, _, value in entries
        if key.startswith(section) and (setting := ast.literal_eval(value))
    }


def download(project: str, file: Path) -> None:
    """Save the project's file of this name. `pip download` would run its setup.py."""
    settings = pip_settings()
    indexes = [settings.get("index-url", PYPI), *settings.get("extra-index-url", "").split()]
    if settings.get("no-index", "").lower() in ("1", "true", "yes", "on", "y", "t"):
        indexes = []
    links = map(os.path.expanduser, settings.get("find-links", "").split())
    places = [link for link in links if "://" in link or Path(link).exists()]
    logging.getLogger("unearth").setLevel(logging.ERROR)  # it warns of each index that lacks it
    failure: Exception = OSError("pip's package index lacks it")
    sources: list[dict[str, Any]] = [{"find_links": [place]} for place in places]
    sources += [{"index_urls": [index]} for index in indexes]
    with _client(settings) as client:
        client.auth = MultiDomainBasicAuth(index_urls=indexes)
        for source in sources:  # one by one, so that one that is down does not hide the others
            try:
                finder = PackageFinder(cast(Fetcher, client), ignore_compatibility=True, **source)
                for package in finder.find_all_packages(project, allow_yanked=True):
                    if package.link.filename == file.name:
                        _save(client, package.link.url_without_fragment, file)
                        return
            except Exception as error:  # of whichever HTTP library this unearth is built on
                failure = error
    raise OSError(failure)


def _client(settings: dict[str, str]) -> PyPIClient:
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    trust = ssl.create_default_context()
    if authority := settings.get("cert", bundle):
        path = Path(authority).expanduser()
        trust.load_verify_locations(*((None, path) if path.is_dir() else (path,)))
    if "client-cert" in settings:
        trust.load_cert_chain(Path(settings["client-cert"]).expanduser())
    proxy = settings.get("proxy")
    return PyPIClient(
        trusted_hosts=settings.get("trusted-host", "").split(),
        verify=trust,
        proxy=proxy if not proxy or "://" in proxy else f"http://{proxy}",
        timeout=float(settings.get("timeout", 15)),
        follow_redirects=True,
    )


def _save(client: PyPIClient, url: str, file: Path) -> None:
    with client.get_stream(url, headers={"Accept-Encoding": "identity"}) as response:
        if response.is_error:  # not raise_for_status, whose message has the address and its login
            raise OSError(f"the server answered {response.status_code}")
        with file.open("wb") as saved:
            saved.writelines(response.iter_raw())
