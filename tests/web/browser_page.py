"""What the graph browser's tests drive it with: steps on the page, a slow network and a reverse proxy."""

import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlencode

import networkx as nx
from playwright.sync_api import expect

CYTOSCAPE = "document.getElementById('graph')._cyreg.cy"
# The server's real answers reach the page late. They come even if it has cancelled them, as one on its way would.
DELAY_ANSWERS = """
window.delays = {};
window.unanswered = 0;
const realFetch = fetch;
window.fetch = async (url, options) => {
  const delay = Object.entries(delays).find(([part]) => url.includes(part))?.[1];
  if (delay === undefined) return realFetch(url, options);
  unanswered++;
  const response = await realFetch(url, { ...options, signal: null });
  await new Promise((resolve) => setTimeout(resolve, delay));
  unanswered--;
  return response;
};
"""
READ_DOWNLOAD = """button => new Promise((resolve) => {
  HTMLAnchorElement.prototype.click = () => {};
  URL.createObjectURL = (blob) => resolve(blob.text());
  button.click();
})"""


class BrowserPage:
    """A Playwright page with the graph browser's own steps. It has the page's other methods too."""

    def __init__(self, page, address):
        self.page, self.address = page, str(address).rstrip("/") + "/"
        page.add_init_script(DELAY_ANSWERS)

    def __getattr__(self, name):
        return getattr(self.page, name)

    def visit(self, **route):
        """Open a link, and wait until its view is shown."""
        if self.page.url.startswith(self.address):
            change = "hash => new Promise(done => { onhashchange = () => done(); location.hash = hash; })"
            self.page.evaluate(change, urlencode(route, doseq=True))
        else:
            self.page.goto(f"{self.address}#{urlencode(route, doseq=True)}")
        self.settle()

    def settle(self):
        """Wait until the view is shown, and every delayed answer has come."""
        while not self.page.evaluate("document.body.ariaBusy === 'false' && !unanswered"):
            self.page.wait_for_timeout(20)

    def delay(self, milliseconds):
        """From now on, hold back the answers whose URLs contain a key of this mapping."""
        self.page.evaluate("given => { delays = given }", milliseconds)

    def route_values(self, name):
        return parse_qs(self.page.evaluate("location.hash.slice(1)")).get(name, [])

    def region(self, name):
        return self.page.get_by_role("region", name=name)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def names(self, region):
        """The names in one of the panel's lists."""
        return self.region(region).locator(".name")

    def search(self, text, expected):
        """Type in the search box, and check the names of the matches."""
        self.page.get_by_role("combobox").fill(text)
        expect(self.page.locator("#matches .name")).to_have_text(expected)

    def graph(self, expression, argument=None):
        """Evaluate JavaScript in which `cy` is the picture and `argument` is the value given."""
        return self.page.evaluate(f"argument => {{ const cy = {CYTOSCAPE}; return {expression}; }}", argument)

    def drawn(self, selector="node"):
        return set(self.graph("cy.$(argument).map(element => element.id())", selector))

    def positions(self):
        return self.graph("Object.fromEntries(cy.nodes().map(node => [node.id(), node.position()]))")

    def click_node(self, key):
        self.page.locator("#graph").click(position=self.graph("cy.$id(argument).renderedPosition()", key))

    def save_graphml(self):
        """Press the button, and return the graph in the file."""
        button = self.page.get_by_role("button", name="GraphML")
        if self.page.context.browser.browser_type.name == "chromium":
            with self.page.expect_download() as download:
                button.click()
            return nx.read_graphml(download.value.path(), force_multigraph=True)
        # Playwright does not report Firefox's downloads, so there the file is read as the page hands it over.
        return nx.parse_graphml(button.evaluate(READ_DOWNLOAD), force_multigraph=True)


@contextmanager
def reverse_proxy(client, prefix):
    """Serve `client`'s server under a path on loopback, with the Host header rewritten as nginx does by default."""

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            assert self.path.startswith(prefix)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {name: value for name, value in self.headers.items() if name.lower() != "host"}
            answer = client.request(self.command, self.path.removeprefix(prefix), headers=headers, content=body)
            self.send_response_only(answer.status_code)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.content)

        do_GET = do_POST = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}/"
        finally:
            server.shutdown()
