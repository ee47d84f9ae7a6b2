"""Trees, forests, support vector machines and other models that are judged by their predictions."""
