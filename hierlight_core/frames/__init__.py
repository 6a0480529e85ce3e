"""Where frames come from, how their pixels are encoded, and how results are drawn on them."""
