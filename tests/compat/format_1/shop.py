"""A module of the user's project."""


def taxed(amount):
    return amount * 1.5


def discounted(amount: float) -> dict:
    return {"discounted": amount - 1}
