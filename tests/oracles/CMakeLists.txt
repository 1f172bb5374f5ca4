# Tests of the number formats, the bounds and the oracles against independent references.
