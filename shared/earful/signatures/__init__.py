"""From comments to signatures: words in order, spelling corrected, with no model involved."""
