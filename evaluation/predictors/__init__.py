"""Predicts how hard a prompt or a query is (PQPP: Poesina et al., 2025)."""
