"""Results as charts: plain dictionaries in Plotly's schema, so nothing here imports Plotly."""
