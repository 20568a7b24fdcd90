"""What a call does with a compiled state: encoding, decoding, streaming, chunks and chat."""
