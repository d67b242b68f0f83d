"""Which placement earns money: counts showings, records clicks, and credits purchases to the last click."""
