"""One writer for each kind of fact, which adds a load's facts to the graph and removes them again for `unload`."""
