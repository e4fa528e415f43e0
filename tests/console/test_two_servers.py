"""Two servers on one store, with nothing to keep a browser at one of them."""

import html
import re
from contextlib import closing
from itertools import cycle

from rifflebox import Rifflebox
from rifflebox.ledger.ledger import Ledger
from rifflebox.schemas import Policy
from rifflebox.schemas.limits import KEPT_FILES
from tests.console.test_api import eventually
from tests.console.world import serving
from tests.support import everything_in, sql

FILE = {"file": ("a.csv", b"time,text\n01/02/2026,Login fails for quokka@example.com\n03/04/2026,Billed twice\n")}


def kept_in(page):
    return re.search('name="kept" value="(.*?)"', page.text)[1]


def test_sessions_notices_secrets_and_allowances_are_shared(postgres_url, clock):
    with (
        serving(postgres_url, clock, requests_a_minute=9) as one,
        serving(postgres_url, clock, requests_a_minute=9) as two,
    ):
        one.service.put_in_force("default", Policy())
        person, urls = one.person("admin"), cycle((two.url, one.url))
        person.post(f"{next(urls)}/do/watches/add", data={"csrf": person.csrf, "phrase": "battery"})
        assert ['class="notice"' in person.get(f"{next(urls)}/log").text for _ in range(2)] == [True, False]

        token = {"csrf": person.csrf, "name": "app", "role": "reader", "scopes": "default"}
        person.post(f"{next(urls)}/do/tokens/create", data=token)
        waiting = b"".join(row[0] for row in sql(postgres_url, "SELECT body FROM scratch_blocks"))
        secret = re.search('id="secret" readonly value="(.*?)"', person.get(f"{next(urls)}/tokens").text)[1]
        assert waiting and secret[-40:].encode() not in waiting
        assert secret not in person.get(f"{next(urls)}/tokens").text

        api = one.client(headers={"Authorization": f"Bearer {secret}"})
        assert [api.get(f"{next(urls)}/api/v1/status").status_code for _ in range(11)] == [200] * 9 + [429] * 2

        cookies = dict(person.cookies)
        person.post(f"{two.url}/sign-out", data={"csrf": person.csrf})
        assert one.client(cookies=cookies).get(f"{one.url}/log").status_code == 401


def test_an_upload_whose_server_falls_silent_is_finished_by_the_other_from_the_kept_file(postgres_url, clock):
    with serving(postgres_url, clock) as site:
        person = site.person("curator")
        form = {"csrf": person.csrf, "source": "survey", "dates": "day-first"}
        form["kept"] = kept_in(person.post("/upload", data=form | {"preview": "true"}, files=FILE))
        with serving(postgres_url, clock) as doomed:
            doomed.service.uploads.stop()  # as if killed: it neither reads the file nor says so
            progress = person.post(f"{doomed.url}/upload", data=form).headers["location"]
        assert "Waiting for an earlier file" in person.get(progress).text
        clock.advance(seconds=61)
        page = person.get(progress).text
        assert "The server that was reading it has stopped" in page
        again = person.get(html.unescape(re.search('href="([^"]*)">Try again', page)[1]))
        assert 'value="survey"' in again.text and kept_in(again) == form["kept"]
        progress = person.post("/upload", data=form).headers["location"]
        eventually(lambda: person.get(progress).text, lambda text: "2 rows: 2 new" in text)
        assert "no longer kept" in person.post("/upload", data=form).text
    with Rifflebox(postgres_url) as box:
        assert [each.text for each in box.events()] == ["Login fails for [email]", "Billed twice"]


def test_a_refused_file_is_kept_unreadable_for_its_own_session_for_an_hour(store, clock):
    with serving(store, clock) as site:
        person, other = site.person("curator"), site.person("admin")

        def preview(who, **form):
            return who.post("/upload", data={"csrf": who.csrf, "preview": "true", "dates": "day-first"} | form)

        def refused():
            return person.post("/upload", data={"csrf": person.csrf, "columns": "nonsense"}, files=FILE)

        assert (first := refused()).status_code == 422 and 'value="nonsense"' in first.text
        assert "2 messages" in preview(person, kept=kept_in(first)).text and "quokka" not in everything_in(store)
        assert "no longer kept" in preview(other, kept=kept_in(first)).text
        clock.advance(minutes=1)
        later = [kept_in(refused()) for _ in range(KEPT_FILES)]
        assert [preview(person, kept=each).status_code for each in (kept_in(first), later[0])] == [422, 200]
        clock.advance(hours=1)
        assert "no longer kept" in preview(person, kept=later[-1]).text


def test_reading_does_not_wait_for_a_writer_of_the_ledger(empty_site, store):
    person, api = empty_site.person("reader"), empty_site.api("curator")
    with closing(Ledger(store, create=False)) as ledger, ledger.write("default"):
        assert (person.get("/log").status_code, api.get("/status").status_code) == (200, 200)
