"""Chromium, a TLS proxy that takes turns between two servers on PostgreSQL, and a provider."""

import re
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from rifflebox import Rifflebox
from rifflebox.console.server import bound
from tests.console.provider import issuing
from tests.console.test_api import eventually
from tests.console.world import serving

pytestmark = pytest.mark.browser
expect.set_options(timeout=60_000)
MANUAL = Path(__file__).parents[2] / "docs" / "platform" / "server.md"
_AROUND = "daemon off; master_process off; pid nginx.pid; events {{}} http {{ access_log off; {} {} }}"
_CERTIFICATE = """openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1
    -keyout feedback.key -out feedback.crt"""


@contextmanager
def proxying(folder, reserved, servers):
    """nginx, with the settings that the manual gives. It takes over the port that `reserved` has kept from others."""
    port = reserved.getsockname()[1]
    if not (program := shutil.which("nginx") or shutil.which("nginx", path="/usr/sbin")):
        pytest.skip("needs `nginx`")
    subprocess.run(_CERTIFICATE.split(), cwd=folder, check=True, capture_output=True)
    settings = re.search("```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]
    places = dict(zip(("10.0.0.1:8470", "10.0.0.2:8470"), (urlsplit(each).netloc for each in servers), strict=True))
    for theirs, ours in (places | {"listen 443": f"listen 127.0.0.1:{port}", "/etc/ssl/": f"{folder}/"}).items():
        assert theirs in settings
        settings = settings.replace(theirs, ours)
    spools = " ".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / "nginx.conf").write_text(_AROUND.format(spools, settings))

    def is_listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    reserved.close()
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as nginx:
        try:
            eventually(is_listening, bool)
            yield
        finally:
            nginx.terminate()


def test_a_person_signs_in_behind_the_proxy_and_uploads_a_file_that_was_chosen_once(
    postgres_url, browser, tmp_path, csv_file
):
    forged = {"X-Forwarded-Host": "example.com", "X-Forwarded-Proto": "http", "Forwarded": "host=example.com"}
    with (
        bound(":0") as reserved,
        issuing() as issuer,
        serving(postgres_url, url=(url := f"https://127.0.0.1:{reserved.getsockname()[1]}")) as one,
        serving(postgres_url, url=url) as two,
        proxying(tmp_path, reserved, (one.url, two.url)),
        browser.new_context(ignore_https_errors=True, extra_http_headers=forged) as context,
    ):
        one.app.state.site.provider = two.app.state.site.provider = issuer.client(url)
        issuer.knows("ann", "product"), issuer.knows("bo", "chess")
        # The provider's page would fetch its styles from the internet.
        context.route(lambda to: not to.startswith((url, issuer.url)), lambda route: route.abort())
        page = context.new_page()
        page.set_default_timeout(60_000)

        def press(name):
            with page.expect_navigation():
                page.get_by_role("button", name=name, exact=True).click()

        def sign_in(sub):
            page.get_by_role("link", name="Sign in with your work account").click()
            page.get_by_placeholder("sub").fill(sub)
            press("Authorize")

        page.goto(f"{url}/upload?scope=default")
        sign_in("bo")
        expect(page.get_by_role("alert")).to_contain_text("bo@example.com is in no group")
        sign_in("ann")
        assert page.url == f"{url}/upload?scope=default"
        assert [(it["secure"], it["httpOnly"], it["sameSite"]) for it in context.cookies(url)] == [(True, True, "Lax")]

        rows = [{"time": "01/02/2026", "text": "Login fails"}, {"time": "03/04/2026", "text": "Billed twice"}]
        page.locator("[name=file]").set_input_files(csv_file(rows))
        page.locator("[name=source]").fill("survey")
        press("Upload")
        page.get_by_role("link", name="Try again").click()
        page.get_by_label("Dates").select_option("day-first")
        press("Preview first")
        expect(page.get_by_text("2 messages")).to_be_visible()
        press("Upload")
        expect(page.get_by_text("feedback.csv: 2 rows: 2 new.")).to_be_visible()

        page.locator(".menu summary").get_by_text("ann@example.com").click()
        press("Sign out")
        assert (page.url, context.cookies(url)) == (f"{url}/sign-in", [])
    with Rifflebox(postgres_url) as box:
        assert {each.source for each in box.events()} == {"survey"}
