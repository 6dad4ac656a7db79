"""Answers queries and assertions, and solves rules as they are needed."""
