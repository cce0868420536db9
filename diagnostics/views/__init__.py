"""How results look. Each number, sentence and chart is defined once, for every front end."""
