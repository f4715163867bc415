"""Tasks and gates, the answers to them, the work service, and the tokens that say who a caller is."""
