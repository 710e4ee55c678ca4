"""Studies whose truth is known, to count how often the answer claims what is not there."""
