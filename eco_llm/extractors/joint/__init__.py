"""The joint model: one encoder pass gives segments and arguments."""
