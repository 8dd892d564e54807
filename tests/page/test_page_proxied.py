"""A shift on PostgreSQL, through nginx with TLS, a path prefix and its own sign-in."""

import os
import shutil
import socket
import subprocess
from contextlib import contextmanager

from playwright.sync_api import expect

from page_steps import button, call, card, hold, labels, shown
from postgres_server import Postgres
from service import OPERATOR_TOKEN, Service, wait_until

CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy;
  fastcgi_temp_path other; uwsgi_temp_path other; scgi_temp_path other;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate tls.crt; ssl_certificate_key tls.key;
    location /gates/ {{
      auth_basic Forestall; auth_basic_user_file people;
      proxy_pass {upstream}/;
      proxy_set_header Authorization "Bearer {token}";
      proxy_set_header X-User $remote_user;
    }}
  }}
}}
"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def nginx(folder, port, upstream):
    certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=gates -keyout tls.key -out tls.crt"
    subprocess.run(["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True)
    (folder / "people").write_text("kim:{PLAIN}hunter2\n")
    text = CONFIGURATION.format(port=port, upstream=upstream, token=OPERATOR_TOKEN)
    (folder / "nginx.conf").write_text(text)
    program = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")
    assert program, "there is no nginx; run `scripts/install-programs`"
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            wait_until(lambda: is_listening(port))
            yield
        finally:
            server.terminate()


def test_a_shift(browser, binary, policy, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"https://gates.test:{port}/gates"
    flags = ["--public-url", address, "--operator-header", "X-User"]
    kim = {"username": "kim", "password": "hunter2"}
    with (
        Postgres() as postgres,
        Service(binary, policy, *flags, store=postgres.url) as service,
        nginx(tmp_path, port, service.url),
        browser.new_context(ignore_https_errors=True, http_credentials=kim) as context,
    ):
        call(service, "pay", "chat-1", amount=101, order="4NQLHD")
        page = context.new_page()
        page.goto(address)
        expect(page.get_by_role("banner")).to_contain_text("kim")
        expect(page.locator("[data-gate=payment_cap]")).to_contain_text("1 of 1")

        page.get_by_role("link", name="Start reviewing").click()
        decision = shown(page)
        page.keyboard.press("r")
        expect(page.get_by_text("Nothing to review")).to_be_visible()
        assert labels(service, decision)[0]["judgement"] == "right"

        page.get_by_role("link", name="Approvals").click()
        hold(service, "ann")
        button(card(page, "ann"), "Approve").click()
        expect(card(page, "ann")).to_contain_text("approved by kim")

        page.get_by_role("link", name="Log").click()
        page.get_by_role("searchbox").fill("4nqlhd")
        page.keyboard.press("Enter")
        expect(page.locator("a.session")).to_have_text(["chat-1"])
        page.locator("a.session").click()
        expect(page.get_by_role("listitem")).to_contain_text("101 is over 100.")

        with postgres.crashed():
            expect(page.get_by_role("alert")).to_contain_text("store failed")
        expect(page.get_by_role("alert")).to_be_hidden()
        service.process.kill()
        expect(page.get_by_role("alert")).to_have_text("The service cannot be reached (error 502).")
