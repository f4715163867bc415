"""Local servers that stand in for GitHub and for a model, so that tutorials and tests run offline."""
