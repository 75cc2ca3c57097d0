"""The papers: datasets, scoring, recipes, training, exporting, experiments and reports."""
