"""Search, and translating raw text with a trained model."""
