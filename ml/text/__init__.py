"""Text and its parts: documents and spans, languages, words and sentences, and the windows that an encoder reads."""
