"""WordPiece and Unigram in NumPy, on all the words of a large batch at once. wordmodel.py is the reference."""
