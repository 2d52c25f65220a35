"""One reader for each kind of file, and for data in memory. Each gives a `Table`."""
