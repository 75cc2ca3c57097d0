"""The systems of Li and Zhang's SQuAD 2.0 poster: BiDAF, and three extensions of BERT."""
