"""What ranking models and matchers share: fitting, declared fields and saving."""
