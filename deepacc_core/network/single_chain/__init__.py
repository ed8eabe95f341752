"""What sets the networks of weights formats 1 to 3 apart; the corrector is of their kind too.

They read one chain at a time and nothing around it, and some of their features span all of it.
"""
