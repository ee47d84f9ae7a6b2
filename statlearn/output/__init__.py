"""Plain tables and arrays in; text, HTML and plots out."""
