"""The script that shows placements in a shop's pages, and an example storefront that uses it."""
