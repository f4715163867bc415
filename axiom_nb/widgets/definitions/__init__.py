"""The pages that show and edit workflows, actions and subscriptions."""
