"""The figures published in the paper's Tables 1 and 2, which need no training run."""

# Questions, dialogues, questions per dialogue, words per question, per answer and per passage, and
# the percentage unanswerable. The paper truncates SQuAD's 130,319.
TABLE_1 = {
    ("quac", "train"): (83_568, 11_567, 7.2, 6.5, 15.1, 397, 20.2),
    ("quac", "dev"): (7354, 1000, 7.4, 6.5, 12.3, 440, 20.2),
    ("quac", "test"): (7353, 1002, 7.3, 6.5, 12.3, 446, 20.2),
    ("coqa", "train"): (108_647, 7199, 15.1, 5.5, 9.3, 276, 19.0),
    ("coqa", "dev"): (7983, 500, 16.0, 5.5, 9.2, 266, 13.2),
    ("squad2", "train"): (130_319, 19_035, 6.8, 9.9, 3.2, 117, 33.4),
    ("squad2", "dev"): (11_873, 1204, 9.9, 10.1, 3.2, 127, 50.1),
}

# F1, HEQ-Q and HEQ-D on QuAC's hidden test set.
TABLE_2 = {
    "BiDAF++": (50.2, 43.3, 2.2),
    "BiDAF++ w/ 2-context": (60.1, 54.8, 4.0),
    "BERT+HAE": (62.4, 57.8, 5.1),
    "FlowQA": (64.1, 59.6, 5.8),
    "GraphFlow": (64.9, 60.3, 5.1),
    "BERT w/ 2-context": (64.9, 60.2, 6.1),
    "HAM": (65.4, 61.8, 6.7),
    "zhiboBERT": (67.0, 63.5, 8.6),
    "ConvBERT": (68.0, 63.5, 9.1),
    "BertMT": (68.9, 65.2, 8.9),
    "Context-Aware-BERT": (69.6, 65.7, 8.1),
    "BERT-FlowDelta": (67.8, 63.6, 12.1),
    "CAT-BERT": (71.4, 68.1, 10.0),
}
