"""The HTTP API and the graph browser. docs/http.md and docs/browser.md describe them."""
