"""Every threshold of `unkmt compare`. docs/scoring.md gives the reasons."""

# Between the three seeds of each pattern in recipes/results/quick, pooled. A test holds them to it.
SEED_DEVIATIONS = {"bleu": 0.0055, "bleu_thesis": 0.0055, "rare_recall": 0.0039}
SEED_FREEDOM = 6
TEST_SET_ERROR = 0.0087  # of those runs' bleu: half its 95% interval, over 1.96

# The thesis's claims.
NEARLY_ALL_UNK = 0.9  # the share of pattern 1's UNKs that must be gone
FEWEST_UNK_TO_JUDGE = 50
ALMOST_NO_BLEU = 0.01

# Against the thesis's table: another test set, and another seed.
THESIS_BLEU = round(2 * (2 * (TEST_SET_ERROR**2 + SEED_DEVIATIONS["bleu_thesis"] ** 2)) ** 0.5, 3)
THESIS_UNK_FACTOR = 2.0

# Against our recorded run: the same test set, but another machine's rounding acts as a new seed.
RECORDED_BLEU = round(3 * 2**0.5 * SEED_DEVIATIONS["bleu"], 3)
RECORDED_UNK_FACTOR = 1.5
RECORDED_LOSS_FACTOR = 1.1

UNK_SLACK = 20  # added to either factor, as a few sentences can double a count of 7
