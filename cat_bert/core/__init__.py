"""What both wings stand on: dialogues, tokenizers, the model, its runtimes and stored forms."""
