"""What training and loading give: vectors, language models and task models."""
