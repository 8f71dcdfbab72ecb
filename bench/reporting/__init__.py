"""Statistics, tables, figures, pages and the regression gate."""
