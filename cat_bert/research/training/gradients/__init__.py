"""Three ways to compute a batch's gradient. They agree, and differ in what they are fast on."""
