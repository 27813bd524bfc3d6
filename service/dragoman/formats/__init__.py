"""Document formats. Each finds the passages to translate, and splices their translations into the source."""
