"""String transduction: pronunciation, inflection, transliteration and normalisation."""
