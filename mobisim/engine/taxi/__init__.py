"""Dispatch: requests wait, and batches of them are matched to vehicles."""
