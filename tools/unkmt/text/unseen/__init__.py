"""Words that the model has not learnt: it translates around a slot, which is then filled."""
