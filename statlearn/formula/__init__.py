"""Formula text and data in; a Blueprint and a Design out."""
