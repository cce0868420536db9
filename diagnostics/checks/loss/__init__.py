"""Is a trained model's loss what it should be?"""
