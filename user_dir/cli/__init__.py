"""One file a verb: parse, call, print. Heavy imports wait until the verb runs."""
