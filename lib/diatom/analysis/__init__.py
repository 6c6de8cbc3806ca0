"""From a corpus and a fitted model to DataFrames. Nothing here draws, or needs a notebook."""
