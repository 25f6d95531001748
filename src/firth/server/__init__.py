"""Models over HTTP: a JSON API, OpenAI's protocol for embeddings, and a page to look at them in."""
