"""The comment database: routed comments, labels and bundles, encrypted for each organisation."""
