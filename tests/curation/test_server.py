from http.client import HTTPConnection
from threading import Thread
from urllib.parse import urlsplit

import pytest

from evaldrift.app.label.server import open_page
from tests.curation.pages import LOG, actions_on
from tests.drift.sundays import EVAL


@pytest.fixture
def address():
    with actions_on(eval=EVAL, prod=LOG) as actions:
        page = open_page(actions)
        Thread(target=page.server.serve_forever, args=(0.01,)).start()
        yield urlsplit(page.url)
        page.server.shutdown()


def ask(address, path, method="POST", body="null", **headers):
    connection = HTTPConnection(address.netloc)
    connection.request(method, path, body if method == "POST" else None, headers)
    return connection.getresponse()


def test_only_the_page_itself_is_answered(address, capfd):
    own, state = f"http://{address.netloc}", f"{address.path}state"
    assert address.hostname == "127.0.0.1" and len(address.path) > 30
    assert ask(address, state, Origin=own).status == 200
    page = ask(address, address.path, "GET")
    assert page.status == 200 and "default-src 'none'" in page.headers["Content-Security-Policy"]

    refused = [
        ask(address, "/", "GET"),
        ask(address, "/wrong/state", Origin=own),
        ask(address, "/%C3%A9/state", Origin=own),
        ask(address, state),
        ask(address, state, Origin="http://site.example"),
        ask(address, address.path, "GET", Host="site.example"),
    ]
    assert [response.status for response in refused] == [403] * 6
    assert ask(address, state, "GET").status == 404
    assert ask(address, f"{address.path}../server.py", "GET").status == 404
    assert ask(address, f"{address.path}answer", body="[1]", Origin=own).status == 400
    assert address.path not in "".join(capfd.readouterr())
