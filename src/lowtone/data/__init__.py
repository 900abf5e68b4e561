"""Tables, corpora, splits and the feature cache."""
