"""The sections of a report. Each module converts rows to the blocks of a document."""
