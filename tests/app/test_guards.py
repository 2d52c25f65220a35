"""Each guard refuses, on a real server."""

import json
import signal
import socket
import stat
import subprocess
import sys

import pytest
from werkzeug.test import Client
from werkzeug.wrappers import Response

from difkit.app.guard import Guard
from difkit.app.workspace import MOST_UPLOAD_BYTES

from support import run

SECRET_WORDING = "Wording that only the disk holds"


@pytest.fixture
def data_page(server, responses):
    _, _, path = server.send("0/open", files=[("open", "exam.csv", responses.write_csv())])
    return server.send(path, {"group": "group"})[2]


@pytest.fixture
def private_map(tmp_path):
    (tmp_path / "map.csv").write_text(f"item,text\nQ1,{SECRET_WORDING}\nQ2,\nQ3,\nQ4,\n")
    return tmp_path / "map.csv"


@pytest.mark.parametrize("path", ["/", "/0/open", "/static/app.js", "/wrong/0/open", "/%C3%A9/0/open"])
def test_only_the_link_admits(server, path):
    assert server.ask("GET", "0/open")[0] == 200
    status, text, _ = server.ask("GET", path)
    assert status == 403
    assert server.root.strip("/") not in text


def test_the_link_that_starts_the_browser_works_once():
    guard = Guard(Response("inside"), 8000)
    client, link = Client(guard), guard.single_use_link()
    first, second = (client.get(link, headers={"Host": "127.0.0.1:8000"}) for _ in range(2))
    assert first.headers["Location"] == guard.link
    assert second.status_code == 403


def test_another_host_name_is_refused(server):
    assert server.ask("GET", "0/open", headers={"Host": f"localhost:{server.port}"})[0] == 200
    assert server.ask("GET", "0/open", headers={"Host": f"elsewhere.example:{server.port}"})[0] == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"},
    ],
)
def test_another_origin_is_refused(server, headers):
    own = {"Origin": f"http://127.0.0.1:{server.port}", "Sec-Fetch-Site": "same-origin"}
    assert server.send("0/open", {"go": "open"}, headers=own)[0] == 200
    assert server.send("0/open", {"go": "open"}, headers=headers)[0] == 403


def test_another_site_may_hold_the_link_but_not_frame_it(server):
    for use, status in (("document", 200), ("iframe", 403), ("script", 403)):
        headers = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": use}
        assert server.ask("GET", "0/open", headers=headers)[0] == status


def test_pages_are_under_a_policy_and_not_cached(server):
    headers = server.ask("GET", "0/open")[2]
    assert "default-src 'none'; script-src 'self'" in headers["Content-Security-Policy"]
    assert headers["Cache-Control"] == "no-store"


@pytest.mark.parametrize("name", ["key", "item_map", "join", "item_texts", "decisions", "person_scores"])
def test_no_request_names_a_path(server, data_page, private_map, name):
    path = str(private_map)
    for fields in ({f"set.{name}": path}, *({"remedy": json.dumps({name: v})} for v in (path, [path]))):
        status, text, _ = server.send(data_page, fields)
        assert status == 400
        assert "takes a file" in text or "no setting" in text


def test_no_request_names_another_computer(server):
    assert server.send("0/sample-size", {"set.scheduler": "anything"})[:2] == (
        400,
        "The app has no setting 'scheduler'.",
    )


def test_an_uploads_name_leads_nowhere(server, responses):
    _, text, _ = server.send("0/open", files=[("open", "../../escaped.csv", responses.write_csv())])
    assert "1,000 rows" in text
    assert [len(path.relative_to(server.folder).parts) for path in server.folder.rglob("escaped.csv")] == [3]


def test_a_recipes_paths_are_asked_for_and_never_followed(server, responses, private_map, tmp_path):
    responses.write_csv(data := tmp_path / "exam.csv")
    recipe = (
        f"version = 1\n[[test]]\ndata = '{data}'\ngroup = 'group'\nitem_map = '{private_map}'\n"
        f"match_irt = true\nperson_scores = '{tmp_path / 'people.csv'}'\n"
    )
    _, text, path = server.send("0/open", files=[("open", "recipe.toml", recipe)])
    assert "The recipe needs its files" in text
    assert server.ask("GET", path.replace("/open", "/report"))[0] == 404
    own_map = "item,text\nQ1,Uploaded wording\n" + "".join(f"Q{j},\n" for j in range(2, 13))
    _, _, path = server.send(path, files=[("any", "exam.csv", data.read_text()), ("any", "map.csv", own_map)])
    _, text, _ = server.send(path, {"go": "report"})
    assert "Uploaded wording" in text
    assert SECRET_WORDING not in text
    assert not (tmp_path / "people.csv").exists()


def test_an_upload_past_the_stated_limit_is_refused_before_it_is_sent(server):
    assert "up to 2 GB" in server.ask("GET", "0/open")[1]
    assert server.ask("POST", "0/open", headers={"Content-Length": str(MOST_UPLOAD_BYTES + 1)})[0] == 413


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send these signals to one process")
@pytest.mark.parametrize("ending", ["SIGTERM", "SIGINT"])
def test_the_private_folder_goes_with_the_program(start_server, responses, ending):
    with start_server() as server:
        server.send("0/open", files=[("open", "exam.csv", responses.write_csv())])
        (private,) = server.folder.iterdir()
        assert stat.S_IMODE(private.stat().st_mode) == 0o700
        assert list(private.rglob("exam.csv"))
        server.process.send_signal(getattr(signal, ending))
        assert server.process.wait(20) == 0
        assert not list(server.folder.iterdir())


def test_a_port_in_use_is_refused(capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, message = run(capsys, "app", "--no-browser", "--port", taken.getsockname()[1])
    assert status == 2
    assert "Use a free port" in message


def test_other_commands_do_not_import_the_app():
    code = "import sys; from difkit.cli.main import main; main(['demo']); print(sorted(sys.modules))"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()[-1]
    assert "'difkit.api.analysis'" in modules
    assert not [name for name in ("'difkit.app'", "'flask'", "'waitress'") if name in modules]
