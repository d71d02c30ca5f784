"""What is asked: instrument versions, the scoring engine, the library and the prompt analyser."""
