"""Documents: each format finds the passages to translate, and splices their translations into its source."""
