"""A language model's tokens: their names and bytes, from any tokenizer, and labels as their ids."""
