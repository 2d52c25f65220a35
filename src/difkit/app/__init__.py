"""`difkit app`: the whole job in a browser, on this computer. It has no statistics and no reading of its own."""
