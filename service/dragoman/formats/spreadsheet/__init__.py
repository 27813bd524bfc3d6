"""What XLSX and ODS share: finding the texts that formulas rely on, and translating all others consistently."""
